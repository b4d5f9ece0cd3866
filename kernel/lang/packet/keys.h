/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The key_ constants, which name the fields of a packet that steering or a map goes by. */
#ifndef _PFQ_LANG_PACKET_KEYS_H
#define _PFQ_LANG_PACKET_KEYS_H

#include "compat/freestanding.h"

#include <linux/pfq_lang.h>

enum {
#define PFQ_CONSTANT(name, type, value, meaning) PFQ_##name = (value),
#include <linux/pfq_functions.def>
	PFQ_LINK_KEYS = PFQ_key_eth_src | PFQ_key_eth_dst | PFQ_key_eth_type | PFQ_key_vlan,
	PFQ_ADDR_KEYS = PFQ_key_ip_src | PFQ_key_ip_dst,
	PFQ_PORT_KEYS = PFQ_key_src_port | PFQ_key_dst_port,
	PFQ_ICMP_KEYS = PFQ_key_icmp_type | PFQ_key_icmp_code,
	PFQ_UPPER_KEYS = PFQ_key_ip_proto | PFQ_PORT_KEYS | PFQ_ICMP_KEYS,
};

static inline u32 pfq_keys_unpaired(u32 keys, u32 pair)
{
	return (keys & pair) == pair ? 0 : keys & pair;
}

/* The fields that keep the key from being the same in both directions. */
static inline u32 pfq_keys_one_sided(u32 keys)
{
	return pfq_keys_unpaired(keys, PFQ_key_eth_src | PFQ_key_eth_dst) |
	       pfq_keys_unpaired(keys, PFQ_ADDR_KEYS) | pfq_keys_unpaired(keys, PFQ_PORT_KEYS) |
	       (keys & PFQ_ICMP_KEYS);
}

#endif
