// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * LRO and hardware GRO, for TCP over IPv4 with no options. Only segments that are on the cable
 * together are merged, so a test sets coalesce. Hardware GRO merges only what can be split into
 * the same frames again. LRO merges segments of any size, and reports their mean.
 */
#include "testnic.h"

#include <net/ip.h>
#include <net/tcp.h>

bool testnic_merging;
module_param_named(merging, testnic_merging, bool, 0444);
MODULE_PARM_DESC(merging, "LRO and hardware GRO (bnxt) merge, and changing them resets the link");

static bool lro_type;
module_param(lro_type, bool, 0644);
MODULE_PARM_DESC(lro_type, "LRO sets gso_type, as if its frames could be split (ixgbe, mlx5)");

#define MERGING		(NETIF_F_LRO | NETIF_F_GRO_HW)
#define MAX_LEN		60000

struct headers {
	struct ethhdr eth;
	struct iphdr ip;
	struct tcphdr tcp;
} __packed __aligned(2);

/* As bnxt's: nothing is merged for XDP, and hardware GRO goes with GRO. */
netdev_features_t testnic_fix_features(struct net_device *dev, netdev_features_t features)
{
	if (testnic_has_program())
		features &= ~MERGING;
	if (!(features & NETIF_F_GRO))
		features &= ~NETIF_F_GRO_HW;
	return features;
}

int testnic_set_features(struct net_device *dev, netdev_features_t features)
{
	if (testnic_merging && (dev->features ^ features) & MERGING)
		testnic_reset_link();
	return 0;
}

/* NULL unless it is a plain segment with data, in an skb that may be altered. */
static struct headers *headers_of(const struct sk_buff *skb)
{
	struct headers *h;

	if (!skb || skb_cloned(skb) || skb_headlen(skb) <= sizeof(*h))
		return NULL;
	h = (struct headers *)skb->data;
	if (h->eth.h_proto != htons(ETH_P_IP) || h->ip.ihl != 5 || h->ip.protocol != IPPROTO_TCP ||
	    ntohs(h->ip.tot_len) != skb->len - ETH_HLEN || h->tcp.doff != 5 || h->tcp.syn ||
	    h->tcp.fin || h->tcp.rst || h->tcp.psh)
		return NULL;
	return h;
}

static bool continues(const struct sk_buff *first, const struct sk_buff *next, unsigned int count,
		      unsigned int mss)
{
	const struct headers *a = (const struct headers *)first->data, *b = headers_of(next);
	unsigned int so_far = first->len - sizeof(*a);

	if (!b || first->len + next->len > MAX_LEN || a->ip.saddr != b->ip.saddr ||
	    a->ip.daddr != b->ip.daddr || a->tcp.source != b->tcp.source ||
	    a->tcp.dest != b->tcp.dest || ntohl(b->tcp.seq) != ntohl(a->tcp.seq) + so_far)
		return false;
	return testnic.dev->features & NETIF_F_LRO ||
	       (so_far == count * mss && next->len - sizeof(*b) <= mss &&
		ntohs(b->ip.id) == (u16)(ntohs(a->ip.id) + count));
}

/* Adds to @first the segments that follow it on the cable, and notes their size there. */
void testnic_merge(struct sk_buff *first)
{
	struct sk_buff **end = &skb_shinfo(first)->frag_list, *next;
	unsigned int count = 1, mss = first->len - sizeof(struct headers);
	struct headers *h = headers_of(first);

	if (!(testnic.dev->features & MERGING) || !h || *end)
		return;
	skb_orphan(first);
	/* Only this poll takes from the cable, so its first frame stays there. */
	for (; continues(first, skb_peek(&testnic.cable), count, mss); count++) {
		next = testnic_take_sent();
		skb_pull(next, sizeof(*h));
		first->len += next->len;
		first->data_len += next->len;
		*end = next;
		end = &next->next;
	}
	if (count == 1)
		return;
	csum_replace2(&h->ip.check, h->ip.tot_len, htons(first->len - ETH_HLEN));
	h->ip.tot_len = htons(first->len - ETH_HLEN);
	if (testnic.dev->features & NETIF_F_LRO)
		mss = DIV_ROUND_UP(first->len - sizeof(*h), count);
	skb_shinfo(first)->gso_size = mss;
	skb_shinfo(first)->gso_segs = count;
}

/* After eth_type_trans(). */
void testnic_describe_merged(struct sk_buff *skb, const struct sk_buff *sent)
{
	bool lro = testnic.dev->features & NETIF_F_LRO;

	if (!pskb_may_pull(skb, sizeof(struct headers) - ETH_HLEN))
		return;
	skb_shinfo(skb)->gso_size = skb_shinfo(sent)->gso_size;
	skb_shinfo(skb)->gso_type = lro && !lro_type ? 0 : SKB_GSO_TCPV4;
	skb->ip_summed = CHECKSUM_UNNECESSARY;
	if (lro)
		return;
	skb_reset_network_header(skb);
	skb_set_transport_header(skb, sizeof(struct iphdr));
	tcp_hdr(skb)->check = ~tcp_v4_check(skb->len - sizeof(struct iphdr), ip_hdr(skb)->saddr,
					    ip_hdr(skb)->daddr, 0);
	skb->csum_start = skb_transport_header(skb) - skb->head;
	skb->csum_offset = offsetof(struct tcphdr, check);
	skb->ip_summed = CHECKSUM_PARTIAL;
	skb_shinfo(skb)->gso_segs = skb_shinfo(sent)->gso_segs;
}
