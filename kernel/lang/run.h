/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_LANG_RUN_H
#define _PFQ_LANG_RUN_H

#include "lang/ops/machine.h"

/* Gives each packet of a batch the verdict and the layer with which it starts in a group. */
static inline void pfq_start_verdicts(struct pfq_desc *d, unsigned int count, u16 group)
{
	const union pfq_labels labels = { { .group = group } };
	const struct pfq_desc *end = d + count;
	u64 word = labels.words[1];

	/* Or the compiler would store each of its fields by itself. */
	OPTIMIZER_HIDE_VAR(word);
	do {
		d->verdict.labels.words[0] = 0;
		d->verdict.labels.words[1] = word;
		d->verdict.other = 0;
		d->verdict.route = PFQ_ROUTE_NONE;
		d->verdict.snap = U32_MAX;
		d->value = 0;
		d->h = d->layers;
	} while (++d < end);
}

/**
 * pfq_run() - run the machine's program on its batch
 * @m: the machine, whose batch has been parsed as deep as the program needs
 * @packets: the mask of the packets, whose verdicts have been started
 *
 * Each packet gets the verdict that it would get if the packets ran one after another.
 *
 * Context: Bottom halves are off.
 * Return: The mask of the packets that pass.
 */
u64 pfq_run(struct pfq_machine *m, u64 packets);

/* Runs one instruction, and returns the packets for which it succeeded. */
u64 pfq_step(struct pfq_machine *m, const struct pfq_insn *insn, u64 packets);

#endif
