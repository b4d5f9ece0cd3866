/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Compiled pfq-lang.
 *
 * A program is struct pfq_code, then its instructions, its data and its source
 * text, with nothing between them. It runs from instruction 0. An instruction
 * calls one function of <linux/pfq_functions.def>, which succeeds or fails, and
 * names where to go in each case: a later instruction, or one of the two exits.
 * Sequence, choice and logic are nothing but these jumps, so a program ends
 * after at most one step for each instruction.
 */
#ifndef _UAPI_LINUX_PFQ_LANG_H
#define _UAPI_LINUX_PFQ_LANG_H

#include <linux/types.h>

#define PFQ_MAX_INSNS		16384
#define PFQ_MAX_DATA		(16U << 20)
#define PFQ_MAX_TEXT		(8U << 20)
#define PFQ_MAX_ARGS		4

#define PFQ_EXIT_PASS		0xfffe
#define PFQ_EXIT_DROP		0xffff

struct pfq_code {
	__u32 nr_insns;
	__u32 data_len;		/* a multiple of 8 */
	__u32 text_len;		/* only for people to read */
	__u32 reserved[5];
};

struct pfq_insn {
	__u16 op;		/* enum pfq_op */
	__u16 on_true;
	__u16 on_false;
	__u16 reserved;
	__u32 arg[PFQ_MAX_ARGS];	/* the function's arguments in order, then zeros */
};

enum pfq_type {
	PFQ_T_NONE,
#define PFQ_TYPE(name, kind, min, max, noun) PFQ_T_##name,
#include <linux/pfq_functions.def>
	PFQ_T_COUNT
};

enum pfq_op {
#define PFQ_FUNCTION(code, name, ...) PFQ_OP_##name = (code),
#include <linux/pfq_functions.def>
};

#endif
