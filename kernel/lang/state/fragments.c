// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * All CPUs share the cache with no lock, since a NIC may hash a first fragment
 * by its ports and the rest by their addresses. An entry torn between two
 * writers fails its check, and so reads as absent and never as wrong.
 */
#include "lang/state/fragments.h"

u64 pfq_fragment_datagram(const struct pfq_key *key, const struct pfq_headers *h, u32 user)
{
	return pfq_hash(key, pfq_addr_word(key, h, PFQ_SRC), pfq_addr_word(key, h, PFQ_DST),
			(u64)user << 32 | h->fragment_id);
}

static bool holds(const struct pfq_fragment *entry, u64 datagram, u64 *value)
{
	*value = READ_ONCE(entry->value);
	return (READ_ONCE(entry->check) ^ *value) == datagram;
}

static void store(struct pfq_fragment *entry, u64 check, u64 value)
{
	WRITE_ONCE(entry->value, value);
	WRITE_ONCE(entry->check, check);
}

/* A set is kept newest first, so the oldest datagram is the one that falls out. */
void pfq_fragments_remember(struct pfq_fragments *cache, u64 datagram, u64 value)
{
	struct pfq_fragment *set = cache->set[datagram % PFQ_FRAGMENT_SETS];
	unsigned int way = 0;
	u64 old;

	while (way < PFQ_FRAGMENT_WAYS - 1 && !holds(&set[way], datagram, &old))
		way++;
	for (; way > 0; way--)
		store(&set[way], READ_ONCE(set[way - 1].check), READ_ONCE(set[way - 1].value));
	store(&set[0], datagram ^ value, value);
}

bool pfq_fragments_recall(const struct pfq_fragments *cache, u64 datagram, u64 *value)
{
	const struct pfq_fragment *set = cache->set[datagram % PFQ_FRAGMENT_SETS];
	unsigned int way;

	for (way = 0; way < PFQ_FRAGMENT_WAYS; way++)
		if (holds(&set[way], datagram, value))
			return true;
	return false;
}
