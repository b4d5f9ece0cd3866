/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_LANG_STEERING_H
#define _PFQ_LANG_STEERING_H

#include "function.h"

static inline bool steer(struct pfq_machine *m, u64 hash)
{
	m->verdict.route = PFQ_ROUTE_HASH;
	m->verdict.labels.hash = hash;
	return true;
}

static u64 hash_macs(struct pfq_machine *m, const struct pfq_key *key, const struct pfq_headers *h)
{
	const u8 *macs = h->has & PFQ_HAS_LINK ? pfq_parser_peek(&m->parser, h->link, 12) : NULL;

	return macs ? pfq_hash_pair(key, pfq_load48(macs), pfq_load48(macs + 6), 0) : 0;
}

static u64 hash_addrs(struct pfq_machine *m, const struct pfq_key *key, const struct pfq_headers *h)
{
	if (!(h->has & PFQ_HAS_ADDRS))
		return hash_macs(m, key, h);
	return pfq_hash_pair(key, pfq_addr_word(key, h, &h->src), pfq_addr_word(key, h, &h->dst),
			     0);
}

static __always_inline u64 hash_flow(struct pfq_machine *m, const struct pfq_key *key,
				     const struct pfq_headers *h)
{
	if (unlikely(!(h->has & PFQ_HAS_PORTS)))
		return hash_addrs(m, key, h);
	return pfq_hash_flow(key, pfq_addr_word(key, h, &h->src), pfq_addr_word(key, h, &h->dst),
			     h->sport, h->dport, h->proto);
}

static noinline u64 hash_fragment(struct pfq_machine *m, const struct pfq_context *context,
				  const struct pfq_headers *h)
{
	struct pfq_shared *shared = context->shared;
	u64 datagram = pfq_fragment_datagram(&shared->key, h, 0);
	u64 hash;

	if (h->has & PFQ_FIRST_FRAGMENT) {
		hash = hash_flow(m, &shared->key, h);
		pfq_fragments_remember(&shared->fragments, datagram, hash);
	} else if (!pfq_fragments_recall(&shared->fragments, datagram, &hash)) {
		hash = hash_addrs(m, &shared->key, h);
		WRITE_ONCE(context->local->stray_fragments, context->local->stray_fragments + 1);
	}
	return hash;
}

PFQ_DEFINE(steer_flow)
{
	const struct pfq_headers *h = pfq_headers(m);

	if (unlikely(h->has & PFQ_FRAGMENT))
		return steer(m, hash_fragment(m, context, h));
	return steer(m, hash_flow(m, &context->shared->key, h));
}

PFQ_DEFINE(steer_ip)
{
	return steer(m, hash_addrs(m, &context->shared->key, pfq_headers(m)));
}

#endif
