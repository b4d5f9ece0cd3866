/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_CTL_SETS_H
#define _PFQ_CTL_SETS_H

#include "core/socket.h"
#include "lang/ops/program.h"

/* Copies a list in and indexes it, which takes too long for any lock. Or an ERR_PTR. */
struct pfq_set *pfq_set_create(const struct pfq_socket *socket, const struct pfq_set_content *list,
			       struct pfq_error *err);

/* No CPU may be able to meet a set when its last reference goes. */
void pfq_set_put(struct pfq_set *set);

/* Gives a program that is not yet running the contents at @lists, unless that is 0. */
int pfq_sets_load(struct pfq_verified *program, const struct pfq_socket *socket, u64 lists,
		  struct pfq_error *err);

/* Fails if it has not been given them. */
int pfq_sets_check(const struct pfq_verified *program, struct pfq_error *err);

/* Once no CPU can be running the program. */
void pfq_sets_unlink(struct pfq_verified *program);

/* The rest need the configuration mutex, and @running may be NULL. */

/* Takes over each set of @running that began as its own did, with the changes since. */
void pfq_sets_inherit(struct pfq_verified *program, const struct pfq_verified *running,
		      bool has_egress);

/* Takes a reference to the set that the request is for. Or an ERR_PTR. */
struct pfq_set *pfq_sets_get(const struct pfq_verified *running, const struct pfq_req_set *request,
			     struct pfq_error *err);

/* Exchanges that set and *@set. Packets can meet the old one for a grace period. */
int pfq_sets_exchange(struct pfq_verified *running, const struct pfq_req_set *request,
		      struct pfq_set **set, struct pfq_error *err);

int pfq_sets_get_stats(const struct pfq_verified *running, u32 index, struct pfq_set_stats *stats,
		       struct pfq_error *err);

#endif
