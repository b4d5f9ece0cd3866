/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A group as the engine sees it. Freestanding. */
#ifndef _PFQ_CORE_CONTEXT_H
#define _PFQ_CORE_CONTEXT_H

#include "core/indir.h"
#include "core/target.h"
#include "lang/ops/machine.h"

/*
 * Members with the same classes that count as one, and share by flow what each would otherwise
 * get. A team of observers is in no class's table, and gets all that the program passes.
 */
struct pfq_team {
	struct pfq_team __rcu *next;
	u64 classes;
	struct pfq_indir table;
};

struct pfq_group_context {
	u16 id;
	struct pfq_filter __rcu *filter;
	/* By member index. One is emptied a grace period after its member has left. */
	struct pfq_target __percpu *targets[PFQ_MAX_MEMBERS];
	struct pfq_indir *tables[PFQ_CLASSES];		/* kept until the group ends */
	struct pfq_team __rcu *teams;
	struct pfq_team __rcu *observers;
	u64 in_teams[PFQ_MAX_MEMBERS / 64];		/* a bit for each member index */
	struct pfq_shared shared;
};

/* One CPU's. */
struct pfq_group_counts {
	u64 dropped, unclaimed, steered;
	struct pfq_local local;
};

#endif
