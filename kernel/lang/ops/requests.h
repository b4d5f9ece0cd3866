/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A function that uses a map first makes a request for every packet, and then runs them. */
#ifndef _PFQ_LANG_OPS_REQUESTS_H
#define _PFQ_LANG_OPS_REQUESTS_H

#include "lang/ops/machine.h"

/* As pfq_make_key(), for any packet. */
bool pfq_parse_key(struct pfq_machine *m, struct pfq_desc *d, u32 keys,
		   const struct pfq_flow *mask, struct pfq_flow *flow);

/* With ports and no fragment, the 5-tuple is all that a key without link fields needs. */
static __always_inline u32 pfq_tuple_test(u32 keys)
{
	u32 tested = keys & PFQ_LINK_KEYS ? 0 : PFQ_WHOLE_WITH_PORTS;

	/* Or the compiler would look at the keys again for each packet. */
	OPTIMIZER_HIDE_VAR(tested);
	return tested;
}

/* Makes the packet's key, or fails if it lacks a field. @tested is pfq_tuple_test()'s result. */
static __always_inline bool pfq_make_key(struct pfq_machine *m, struct pfq_desc *d, u32 keys,
					 const struct pfq_flow *mask, u32 tested,
					 struct pfq_flow *flow)
{
	if (unlikely(!(d->h->has & tested)))
		return pfq_parse_key(m, d, keys, mask, flow);
	pfq_flow_of_tuple(flow, d->h, mask, keys & PFQ_KEY_SYMMETRIC);
	return true;
}

/**
 * pfq_make_requests() - fill the machine's requests, one for each packet that has the map's key
 * @m: the machine
 * @map: the map
 * @packets: their mask. A packet with no key is taken out of it, and gets the value 0
 *
 * Each request's @value is its packet's.
 *
 * Context: Bottom halves are off.
 * Return: The end of the requests.
 */
struct pfq_map_request *pfq_make_requests(struct pfq_machine *m, const struct pfq_map *map,
					  u64 *packets);

#endif
