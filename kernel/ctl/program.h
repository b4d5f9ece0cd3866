/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_CTL_PROGRAM_H
#define _PFQ_CTL_PROGRAM_H

#include "core/group.h"
#include "lang/verify.h"

/* NULL for a length of 0. @sets is as in struct pfq_req_program. */
struct pfq_program *pfq_program_load(const struct pfq_socket *socket, u64 address, u32 len,
				     u64 sets, struct pfq_error *err);

/* For its instructions, when it is to run. Either program may be NULL. */
int pfq_program_charge(struct pfq_program *program, const struct pfq_program *replaced,
		       const struct file *payer, struct pfq_error *err);

/* Finds the devices that it forwards to. If this succeeds, the program must be installed. */
int pfq_program_connect(struct pfq_program *program, struct net *net,
			struct pfq_tally __percpu *tallies, struct pfq_error *err);

/* Under the configuration lock, unless it was never connected. */
void pfq_program_free(struct pfq_program *program);

void pfq_program_install(struct pfq_program __rcu **place, struct pfq_program *program);

/* Copies what fits in @room, and returns the whole length. */
u32 pfq_program_copy_text(const struct pfq_program *program, char *to, u32 room);

#endif
