// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "lang/state/entries.h"

#include "lang/state/distinct.h"
#include "lang/state/window.h"

void pfq_map_describe(const struct pfq_map *map, struct pfq_map_stats *stats)
{
	*stats = (struct pfq_map_stats) {
		.idle_ms = map->spec.idle_ms,
		.keys = map->spec.keys,
		.capacity = map->spec.capacity,
		.memory = pfq_map_size(&map->spec),
		.kind = map->spec.kind,
		.counted = map->spec.counted,
	};
	memcpy(stats->name, map->spec.name, sizeof(stats->name));
}

static void make_request(const struct pfq_map *map, const struct pfq_map_key *key,
			 struct pfq_map_request *r)
{
	r->guess = NULL;
	pfq_flow_import(&r->flow, key);
	pfq_flow_reduce(&r->flow, &map->mask, map->symmetric);
	pfq_map_locate(map, r);
}

u64 pfq_map_update_key(const struct pfq_map *map, const struct pfq_map_key *key,
		       enum pfq_map_op op, u64 operand, u64 now)
{
	struct pfq_map_request r = { .value = &operand };

	make_request(map, key, &r);
	if (map->spec.kind != PFQ_MAP_KIND_WINDOW)
		return pfq_map_update(map, &r, op, operand, now);
	pfq_window_update_all(map, &r, &r + 1, op, NULL, now);
	return operand;
}

u64 pfq_map_read_registers(const struct pfq_map *map, const struct pfq_map_key *key,
			   u8 registers[PFQ_REGISTERS], u64 now)
{
	struct pfq_map_request r;

	make_request(map, key, &r);
	return pfq_distinct_get(map, &r, registers, now);
}

static struct pfq_way slot_of(const struct pfq_map *map, u32 cell)
{
	return (struct pfq_way){ &map->left[cell / PFQ_MAP_WAYS], cell % PFQ_MAP_WAYS };
}

bool pfq_map_is_live(const struct pfq_map *map, u32 cell, u64 now)
{
	struct pfq_way slot = slot_of(map, cell);
	u64 deadline = READ_ONCE(slot.bucket->deadline[slot.way]);

	return deadline > now && deadline != PFQ_MAP_UNUSABLE;
}

bool pfq_map_read(const struct pfq_map *map, u32 cell, u64 now, struct pfq_map_entry *entry)
{
	struct pfq_way slot = slot_of(map, cell);
	struct pfq_cell *own = &slot.bucket->cell[slot.way];
	struct pfq_flow flow = { 0 };
	u64 deadline, value;

	if (!pfq_map_is_live(map, cell, now))
		return false;
	pfq_bucket_lock(slot.bucket);
	if (map->spec.kind == PFQ_MAP_KIND_WINDOW)
		pfq_window_advance(map, pfq_map_extra(map, slot), &own->value, now);
	deadline = slot.bucket->deadline[slot.way];
	flow.addrs = own->addrs;
	flow.upper = own->upper;
	value = own->value;
	if (flow.upper & PFQ_FLOW_WIDE)
		memcpy(flow.more, pfq_map_more(map, slot), map->more_words * sizeof(u64));
	pfq_bucket_unlock(slot.bucket);
	if (deadline <= now || !value)
		return false;

	pfq_flow_export(&flow, &entry->key);
	entry->value = value;
	entry->cursor = cell + 1;
	entry->age_ms = (now - min(now, deadline - map->lifetime)) / PFQ_NS_PER_MS;
	return true;
}
