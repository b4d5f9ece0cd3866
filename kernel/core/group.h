/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_CORE_GROUP_H
#define _PFQ_CORE_GROUP_H

#include "core/context.h"
#include "core/socket.h"

struct pfq_program {
	struct pfq_verified verified;
	struct pfq_egress *egress[PFQ_MAX_DESTINATIONS];	/* once it is connected */
	struct pfq_code *code;
	struct pfq_charge charge;
	struct pfq_retired retired;
};

static inline bool pfq_program_uses_host(const struct pfq_program *program)
{
	return program && program->verified.uses_host;
}

static inline bool pfq_program_forwards(const struct pfq_program *program)
{
	return program && program->verified.forwards;
}

struct pfq_group_cpu {
	struct pfq_group_counts counts;
	u64 to_host, queue_full;
	struct pfq_tally forwarding;
};

#define PFQ_KNOWN_PROGRAMS	16

/* Who last had a member index. */
struct pfq_vacancy {
	u64 worker;
	pid_t process;
	u32 departure;		/* counts up from 1 in its group; 0 if there has been nobody */
};

struct pfq_group {
	/* What the packet path reads. */
	struct pfq_program __rcu *program;
	struct pfq_group_cpu __percpu *cpu;
	u16 id;
	enum pfq_direction direction;
	enum pfq_host host;
	bool paused;
	bool lapsed;		/* it would be exclusive or forward, but no member may let it */
	struct pfq_group_context context;
	int senders[PFQ_MAX_MEMBERS];	/* each member's pfq_iif_sent_by() */
	unsigned int indices_used;	/* no later member index ever was */

	struct net *net;		/* held by the members */
	enum pfq_policy policy;
	enum pfq_ingress ingress;
	u64 key;
	kuid_t owner;
	bool by_admin;			/* one created it */
	struct pid *creator;
	struct list_head members;
	unsigned int nr_members;
	unsigned int nr_clocks[PFQ_TIME_SPREAD + 1];	/* members, by their timestamp mode */
	struct pfq_vacancy vacancies[PFQ_MAX_MEMBERS];
	u32 departures;
	u32 resumer;			/* the id of a socket with which the pause ends, or 0 */
	u64 serial;			/* no other group has had it */
	u64 abandoned;
	u64 known_programs[PFQ_KNOWN_PROGRAMS];	/* that joiners have named, the latest first */
	struct list_head bindings;
	unsigned int nr_bindings;
	struct list_head links;
	struct pfq_charge charge, table_charges[PFQ_CLASSES];
	struct pfq_retired retired;
};

#endif
