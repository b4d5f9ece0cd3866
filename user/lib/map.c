// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <errno.h>

#include "engine/flat_frame.h"
#include "error.h"
#include "lang/ops/table.h"
#include "lang/packet/parse.h"
#include "lang/state/flow.h"
#include "socket.h"

static int request(const struct pfq_socket *socket, int group, const char *map,
		   enum pfq_map_action action, const struct pfq_map_entry *entries, size_t count,
		   uint64_t cursor, const void *registers)
{
	struct pfq_req_map access = {
		.group = group,
		.action = action,
		.entries = (uintptr_t)entries,
		.cursor = cursor,
		.count = pfq_saturate(count),
		.registers = (uintptr_t)registers,
	};

	if (strlen(map) >= sizeof(access.name))
		return pfq_fail(ENOENT, "no map has a name of over %zu characters",
				sizeof(access.name) - 1);
	memcpy(access.name, map, strlen(map));
	return PFQ_REQUEST(socket, PFQ_IOC_MAP, access);
}

int pfq_map_lookup(const struct pfq_socket *socket, int group, const char *map,
		   struct pfq_map_entry *entries, size_t count)
{
	return request(socket, group, map, PFQ_MAP_LOOKUP, entries, count, 0, NULL);
}

int pfq_map_registers(const struct pfq_socket *socket, int group, const char *map,
		      struct pfq_map_entry *entries, size_t count, uint8_t *registers)
{
	return request(socket, group, map, PFQ_MAP_LOOKUP, entries, count, 0, registers);
}

int pfq_map_set(struct pfq_socket *socket, int group, const char *map,
		const struct pfq_map_entry *entries, size_t count)
{
	return request(socket, group, map, PFQ_MAP_SET, entries, count, 0, NULL);
}

int pfq_map_delete(struct pfq_socket *socket, int group, const char *map,
		   struct pfq_map_entry *entries, size_t count)
{
	return request(socket, group, map, PFQ_MAP_DELETE, entries, count, 0, NULL);
}

int pfq_map_walk(const struct pfq_socket *socket, int group, const char *map, uint64_t *cursor,
		 struct pfq_map_entry *entries, size_t count)
{
	const int found = request(socket, group, map, PFQ_MAP_WALK, entries,
				  min(count, PFQ_MAX_MAP_BATCH), *cursor, NULL);

	if (found > 0)
		*cursor = entries[found - 1].cursor;
	return found;
}

int pfq_get_map_stats(const struct pfq_socket *socket, int group, unsigned int index,
		      struct pfq_map_stats *stats, size_t size)
{
	return pfq_request_nth_stats(socket, PFQ_IOC_MAP_STATS, group, index, stats, size);
}

int pfq_frame_key(const void *frame, size_t len, unsigned int flags, struct pfq_map_key *key)
{
	struct pfq_desc desc = { .frame = pfq_flat_frame(frame, pfq_saturate(len),
							 pfq_saturate(len)) };
	struct pfq_flow flow;

	if (flags & ~PFQ_FRAME_INNER)
		return pfq_fail(EINVAL, "there is a flag that this libpfq does not know");

	const struct pfq_headers *h = pfq_parse_one(&desc, flags & PFQ_FRAME_INNER);
	const bool whole = pfq_flow_parse(&flow, &desc, h, (uint32_t)pfq_types[PFQ_T_KEYS].max);

	pfq_flow_export(&flow, key);
	if (whole && !(h->has & PFQ_LATER_FRAGMENT))
		return 0;
	return pfq_fail(ENODATA, "the frame is not IP, is cut short or is a later fragment");
}
