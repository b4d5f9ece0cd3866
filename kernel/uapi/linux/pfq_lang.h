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

#define PFQ_MAX_INSNS		32768
#define PFQ_MAX_DATA		(16U << 20)
#define PFQ_MAX_TEXT		(8U << 20)
#define PFQ_MAX_ARGS		4
#define PFQ_MAX_ENTERS		1024	/* uses of `inner` and `shift`, the dearest instructions */
#define PFQ_MAX_IMPORTS		64
#define PFQ_MAX_DESTINATIONS	32	/* devices that one program forwards to */
#define PFQ_MAX_MAPS		32
#define PFQ_MAX_DEDUPS		8	/* each reads the whole packet */
#define PFQ_MAX_NAME_TESTS	8	/* uses of `has_server_name`, which may do so too */
#define PFQ_MAX_SETS		32
#define PFQ_MAX_KEPT		8	/* left operands that wait for their right ones */
#define PFQ_MAX_MAP_MEMORY	(2ULL << 30)	/* of all of one program's */
#define PFQ_MAX_TUNNEL_PORTS	256	/* that one program names */
#define PFQ_MAX_BPF_INSNS	32768	/* over all uses of `matches` */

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

/*
 * An argument that is a string, a list or a map is the offset of a datum in the
 * data, a multiple of 8. What follows the header depends on the type:
 *
 *   TEXT		characters, none of them a control, and a NUL
 *   NETWORK, ADDRESS	struct pfq_network
 *   MAC		6 bytes
 *   EXPRESSION		struct sock_filter[]
 *   NETWORKS		struct pfq_ranges
 *   ADDRESSES		a Bloom filter's bits, lowest first in each byte
 *   VIDS		a bit for each VLAN id, likewise
 *   PORTS		__u16s
 *   IMPORT		struct pfq_import
 *   DEVICE		struct pfq_destination
 *   DEVICES		__u32s: a bit for each one's index, then the offset of each DEVICE
 *   MAP, DISTINCT	struct pfq_map_spec, as are PLAIN_MAP and HELLO_MAP
 *   NET_SET, NAME_SET	struct pfq_set_spec
 */
struct pfq_datum {
	__u32 len;		/* of what follows */
	__u32 reserved;
};

/* An address is a number: an IPv4 one is all in @low. Bits past the prefix are ignored. */
struct pfq_network {
	__aligned_u64 high, low;
	__u32 bits;		/* 32 or 128 */
	__u32 prefix;
};

/*
 * Followed by the first and last address of each range, in ascending order: for
 * IPv4 two __u32, and then for IPv6 two pairs of __u64, high word first.
 */
struct pfq_ranges {
	__u32 nr_ip4, nr_ip6;
};

#define PFQ_PLUGIN_ARGS		3

/* A function that a plug-in must have registered, with exactly these types. */
struct pfq_import {
	char name[40];
	__u32 index;		/* below PFQ_MAX_IMPORTS, and this datum's alone */
	__u8 result;		/* enum pfq_type */
	__u8 arg[PFQ_PLUGIN_ARGS];
};

struct pfq_destination {
	char device[128];
	__u32 index;		/* below PFQ_MAX_DESTINATIONS, and this datum's alone */
	__u32 reserved;
};

/* With the key_ constants: a packet and its reply have the same key. */
#define PFQ_KEY_SYMMETRIC	0x800

#define PFQ_MAX_MAP_CAPACITY	16777216
#define PFQ_MAX_MAP_IDLE_MS	(1000ULL * 0xffffffff)

/* A map passes to the group's next program if that has one with all but @index the same. */
struct pfq_map_spec {
	char name[64];		/* of a-z, 0-9, _, ' and ., and then NULs */
	__aligned_u64 idle_ms;	/* 0 for entries that never expire; or the window */
	__u32 keys;		/* 0 for the digests of `dedup` */
	__u32 capacity;
	__u32 index;		/* this datum's alone; they count up from 0 */
	__u16 kind;		/* enum pfq_map_kind */
	__u16 counted;		/* the keys whose distinct values it counts, or 0 */
};

/* The content comes beside the program, as a struct pfq_set_content. */
struct pfq_set_spec {
	char name[64];		/* as a map's */
	__u32 kind;		/* enum pfq_set_kind */
	__u32 index;		/* this datum's alone; they count up from 0 */
	char path[4096];	/* of the file that libpfq reads, or empty; ends with a NUL */
};

/* A relation is the outcomes for which it is true. */
#define PFQ_LESS		0x1
#define PFQ_EQUAL		0x2
#define PFQ_GREATER		0x4

/* On 64 bits without a sign, wrapping round. The last two fail on a right operand of 0. */
enum pfq_operator {
	PFQ_PLUS,
	PFQ_MINUS,
	PFQ_TIMES,
	PFQ_DIVIDE,
	PFQ_MODULO,
};

enum pfq_ending {
	PFQ_ENDING_DROP,
	PFQ_ENDING_PASS,
	PFQ_ENDING_FOLLOW,	/* `enter` failed: end as the first fragment did */
};

/* What a type is made from. Types of one kind differ only in the values they allow. */
enum pfq_kind {
	PFQ_KIND_ACTION,
	PFQ_KIND_PREDICATE,
	PFQ_KIND_PROPERTY,
	PFQ_KIND_NUMBER,
	PFQ_KIND_KEYS,
	PFQ_KIND_VALUE,		/* a number or a property */
	PFQ_KIND_MAP,
	PFQ_KIND_STRING,
	PFQ_KIND_STRINGS,
	PFQ_KIND_NUMBERS,
	PFQ_KIND_DISTINCT,
	PFQ_KIND_NET_SET,
	PFQ_KIND_NAME_SET,
	PFQ_KIND_TABLE,		/* a map or a set, of any kind */
};

enum pfq_type {
	PFQ_T_NONE,
#define PFQ_TYPE(name, kind, min, max, noun) PFQ_T_##name,
#include <linux/pfq_functions.def>
	PFQ_T_COUNT
};

enum pfq_op {
#define PFQ_FUNCTION(code, name, ...) PFQ_OP_##name = (code),
#define PFQ_STEP PFQ_FUNCTION
#include <linux/pfq_functions.def>
};

#endif
