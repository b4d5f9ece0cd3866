// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * All CPUs share the cache with no lock, since a NIC may hash a first fragment
 * by its ports and the rest by their addresses. An entry torn between two
 * writers fails its check, and so reads as absent and never as wrong.
 */
#include "lang/state/fragments.h"

static bool holds(const struct pfq_fragment *entry, u64 datagram, struct pfq_fragment *copy)
{
	copy->value = READ_ONCE(entry->value);
	copy->time = READ_ONCE(entry->time);
	return (READ_ONCE(entry->check) ^ copy->value ^ copy->time) == datagram;
}

static void store(struct pfq_fragment *entry, u64 check, u64 value, u64 time)
{
	WRITE_ONCE(entry->value, value);
	WRITE_ONCE(entry->time, time);
	WRITE_ONCE(entry->check, check);
}

/* A set is kept newest first, so the oldest datagram is the one that falls out. */
void pfq_fragments_remember(struct pfq_fragments *cache, u64 datagram, u64 value, u64 now)
{
	struct pfq_fragment *set = cache->set[datagram % PFQ_FRAGMENT_SETS], old;
	unsigned int way = 0;

	while (way < PFQ_FRAGMENT_WAYS - 1 && !holds(&set[way], datagram, &old))
		way++;
	for (; way > 0; way--)
		store(&set[way], READ_ONCE(set[way - 1].check), READ_ONCE(set[way - 1].value),
		      READ_ONCE(set[way - 1].time));
	store(&set[0], datagram ^ value ^ now, value, now);
}

/* An entry can be from the future: by a little on another CPU, and by any amount in a file. */
bool pfq_fragments_recall(const struct pfq_fragments *cache, u64 datagram, u64 *value, u64 now,
			  u64 lifetime)
{
	const struct pfq_fragment *set = cache->set[datagram % PFQ_FRAGMENT_SETS];
	struct pfq_fragment found;
	unsigned int way;

	for (way = 0; way < PFQ_FRAGMENT_WAYS; way++) {
		if (holds(&set[way], datagram, &found)) {
			*value = found.value;
			return now - found.time + lifetime < 2 * lifetime;
		}
	}
	return false;
}
