// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The functions that read and change a program's own maps. */
#include "lang/ops/requests.h"
#include "lang/state/distinct.h"
#include "lang/state/window.h"

static u64 change(struct pfq_machine *m, const struct pfq_insn *insn, u64 packets,
		  enum pfq_map_op op, bool by_number)
{
	const struct pfq_map *map = pfq_map_of(m, insn, 0);
	u64 number = pfq_wide(&insn->arg[1]), keyed = packets;
	struct pfq_map_request *end = pfq_make_requests(m, map, &keyed);
	const u64 *operand = by_number ? &number : NULL;

	if (map->spec.kind == PFQ_MAP_KIND_WINDOW)
		pfq_window_update_all(map, m->requests, end, op, operand, m->now);
	else
		pfq_map_update_all(map, m->requests, end, op, operand, m->now);
	return packets;
}

/* get_fstate has no operand, so change() adds 0, which renews the entry. */
PFQ_DEFINE_BATCH(get_fstate)
{
	return change(m, insn, packets, PFQ_MAP_OP_ADD, true);
}

PFQ_DEFINE_BATCH(add_number)
{
	return change(m, insn, packets, PFQ_MAP_OP_ADD, true);
}

PFQ_DEFINE_BATCH(set_number)
{
	return change(m, insn, packets, PFQ_MAP_OP_SET, true);
}

PFQ_DEFINE_BATCH(add_value)
{
	return change(m, insn, packets, PFQ_MAP_OP_ADD, false);
}

PFQ_DEFINE_BATCH(set_value)
{
	return change(m, insn, packets, PFQ_MAP_OP_SET, false);
}

/* It leaves the count, as get_distinct would. A packet that lacks the value adds nothing. */
PFQ_DEFINE_BATCH(add_distinct)
{
	const struct pfq_map *map = pfq_map_of(m, insn, 0);
	u32 keys = map->spec.counted, tested = pfq_tuple_test(keys);
	struct pfq_map_request *r = m->requests;
	u64 keyed = packets, now = m->now;
	struct pfq_desc *descs = m->descs;
	struct pfq_flow counted;
	size_t i;

	pfq_map_guess_all(r, pfq_make_requests(m, map, &keyed));
	pfq_for_each_packet(i, keyed) {
		struct pfq_desc *d = &descs[i];

		if (likely(pfq_make_key(m, d, keys, &map->counted, tested, &counted)))
			d->value = pfq_distinct_add(map, r, &counted, now);
		else
			d->value = pfq_distinct_get(map, r, NULL, now);
		r++;
	}
	return packets;
}

PFQ_DEFINE_BATCH(get_distinct)
{
	const struct pfq_map *map = pfq_map_of(m, insn, 0);
	struct pfq_map_request *r = m->requests, *end;
	u64 keyed = packets;

	end = pfq_make_requests(m, map, &keyed);
	for (pfq_map_guess_all(r, end); r < end; r++)
		*r->value = pfq_distinct_get(map, r, NULL, m->now);
	return packets;
}
