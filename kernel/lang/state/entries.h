/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A map of any kind, as an application sees it. In the module, bottom halves are off. */
#ifndef _PFQ_LANG_STATE_ENTRIES_H
#define _PFQ_LANG_STATE_ENTRIES_H

#include "lang/state/map.h"

/* Fills in what never changes, and zeroes the rest. */
void pfq_map_describe(const struct pfq_map *map, struct pfq_map_stats *stats);

static inline bool pfq_map_can_be_set(const struct pfq_map *map)
{
	return map->spec.kind == PFQ_MAP_KIND_FLOW || map->spec.kind == PFQ_MAP_KIND_WINDOW;
}

/* As pfq_map_update(). @operand is 0 for a look-up, and unless the map can be set. */
u64 pfq_map_update_key(const struct pfq_map *map, const struct pfq_map_key *key,
		       enum pfq_map_op op, u64 operand, u64 now);

/* For a distinct map. Returns the count. */
u64 pfq_map_read_registers(const struct pfq_map *map, const struct pfq_map_key *key,
			   u8 registers[PFQ_REGISTERS], u64 now);

/* Cells are numbered from 0. */
static inline u32 pfq_map_nr_cells(const struct pfq_map *map)
{
	return 2 * map->half * PFQ_MAP_WAYS;
}

/* This one takes no lock, and may be called in any context. */
bool pfq_map_is_live(const struct pfq_map *map, u32 cell, u64 now);

/* False if that cell has no entry. */
bool pfq_map_read(const struct pfq_map *map, u32 cell, u64 now, struct pfq_map_entry *entry);

#endif
