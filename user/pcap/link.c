// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "link.h"

#include <arpa/inet.h>
#include <linux/if_arp.h>
#include <linux/sockios.h>
#include <pcap/sll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "device.h"
#include "lang/packet/bpf.h"
#include "lib/filter.h"
#include "text.h"

#define TAG_LEN 4
#define NS_PER_S 1000000000U

/* As libpcap chooses for the devices of servers. It captures the others cooked too, or not at all.
 */
static int type_for(const char *device)
{
	if (strcmp(device, "any") == 0)
		return DLT_LINUX_SLL;
	switch (device_type(device)) {
	case ARPHRD_ETHER:
	case ARPHRD_LOOPBACK:
		return DLT_EN10MB;
	case ARPHRD_NONE:
	case ARPHRD_TUNNEL:
	case ARPHRD_SIT:
		return DLT_RAW;
	case ARPHRD_NETLINK:
		return DLT_NETLINK;
	default:
		return DLT_LINUX_SLL;
	}
}

void link_init(struct link *link)
{
	*link = (struct link){ .type = DLT_EN10MB, .asker = -1 };
}

/* Devices of different types have only the cooked ones in common. */
void link_add_device(struct link *link, const char *device)
{
	const int type = type_for(device);

	link->type = link->nr_offered && type != link->type ? DLT_LINUX_SLL : type;
	link->offered[0] = link->type;
	link->nr_offered = 1;
	if (link->type == DLT_LINUX_SLL)
		link->offered[link->nr_offered++] = DLT_LINUX_SLL2;
	if (link->type == DLT_EN10MB && device_type(device) == ARPHRD_ETHER)
		link->offered[link->nr_offered++] = DLT_DOCSIS;
}

void link_add_group(struct link *link, int group)
{
	FILE *sources = fopen("/proc/thread-self/net/pfq/sources", "re");
	char row[256], id[16], device[IFNAMSIZ];

	while (sources && fgets(row, sizeof(row), sources))
		if (sscanf(row, "%15[0-9] %15[^/ ]", id, device) == 2 &&
		    strtol(id, NULL, 10) == group)
			link_add_device(link, device);
	if (sources)
		fclose(sources);
}

/* The socket is made now, since the reader may later be in another namespace or in a jail. */
int link_open(struct link *link)
{
	if (!link->nr_offered)
		link->offered[link->nr_offered++] = link->type;
	if (link_is_ethernet(link))
		return 0;
	link->asker = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	return link->asker < 0 ? pfq_fail(errno, "cannot open a socket: %s", strerror(errno)) : 0;
}

void link_close(struct link *link)
{
	if (link->asker >= 0)
		close(link->asker);
	link_init(link);
}

/* An address can change, so it is asked for once a second. A device that has gone keeps its last.
 */
static const struct sockaddr *address_of(struct link *link, const struct pfq_packet *packet)
{
	struct link_device *device = &link->devices[packet->ifindex % LINK_DEVICES];
	const time_t now = (time_t)(packet->time_ns / NS_PER_S);

	if (device->ifindex != packet->ifindex)
		device->address =
			(struct sockaddr){ packet->flags & PFQ_PACKET_COOKED ? ARPHRD_NONE :
									       ARPHRD_ETHER };
	else if (device->asked == now)
		return &device->address;

	struct ifreq request = { .ifr_ifindex = (int)packet->ifindex };

	device->ifindex = packet->ifindex;
	device->asked = now;
	if (ioctl(link->asker, SIOCGIFNAME, &request) == 0 &&
	    ioctl(link->asker, SIOCGIFHWADDR, &request) == 0)
		device->address = request.ifr_hwaddr;
	return &device->address;
}

static uint32_t header_len(const struct link *link)
{
	return link->type == DLT_RAW	    ? 0 :
	       link->type == DLT_LINUX_SLL2 ? SLL2_HDR_LEN :
					      SLL_HDR_LEN;
}

static void write_header(const struct link *link, const struct sll2_header *full, u_char *to)
{
	struct sll_header older = { .sll_pkttype = htons(full->sll2_pkttype),
				    .sll_hatype = full->sll2_hatype,
				    .sll_halen = htons(full->sll2_halen),
				    .sll_protocol = full->sll2_protocol };

	memcpy(older.sll_addr, full->sll2_addr, SLL_ADDRLEN);
	memcpy(to, link->type == DLT_LINUX_SLL2 ? (const void *)full : &older, header_len(link));
}

/* A header that is longer than Ethernet's runs into the record's labels, which nobody reads here.
 */
static void cook(struct link *link, const struct pfq_packet *packet, struct view *view)
{
	const struct sockaddr *own = address_of(link, packet);
	struct pfq_flat_owner owner = { view->bytes, view->arrival };
	struct pfq_desc desc;

	owner.arrival.for_host =
		owner.arrival.cooked || memcmp(view->bytes, own->sa_data, ETH_ALEN) == 0;
	desc.frame = pfq_flat_frame(view->bytes, view->caplen, view->len);
	desc.frame.owner = &owner;

	struct sll2_header header = {
		.sll2_protocol = htons(pfq_bpf_ancillary(&desc, PFQ_AD_PROTOCOL)),
		.sll2_if_index = htonl(packet->ifindex),
		.sll2_hatype = htons(own->sa_family),
		.sll2_pkttype = pfq_bpf_ancillary(&desc, PFQ_AD_PKTTYPE),
		.sll2_halen = owner.arrival.cooked ? 0 : ETH_ALEN,
	};

	memcpy(header.sll2_addr, view->bytes + ETH_ALEN, header.sll2_halen);
	view->tag = pfq_bpf_ancillary(&desc, PFQ_AD_VLAN_TPID) << 16 |
		    pfq_bpf_ancillary(&desc, PFQ_AD_VLAN_TAG);

	const uint32_t removed = min(view->caplen, ETH_HLEN + (view->tag ? TAG_LEN : 0U));

	view->bytes = view->bytes + removed - header_len(link);
	view->caplen += header_len(link) - removed;
	view->len -= removed; /* a filter's `len` is without the header */
	write_header(link, &header, view->bytes);
}

struct view link_view(struct link *link, const struct pfq_packet *packet)
{
	struct view view = {
		.bytes = (u_char *)pfq_packet_data(packet),
		.caplen = packet->caplen,
		.len = packet->len,
		.arrival = { .ifindex = packet->ifindex,
			     .outgoing = packet->flags & PFQ_PACKET_OUTGOING,
			     .cooked = packet->flags & PFQ_PACKET_COOKED },
	};

	if (!link_is_ethernet(link))
		cook(link, packet, &view);
	return view;
}

/* Of the cooked types, only the older has a place for the tag. */
void link_finish(const struct link *link, struct view *view)
{
	const uint32_t tag = htonl(view->tag);
	const size_t place = offsetof(struct sll_header, sll_protocol);

	if (link_is_ethernet(link))
		return;
	view->len += header_len(link);
	if (!tag || link->type != DLT_LINUX_SLL)
		return;
	view->bytes = memmove(view->bytes - TAG_LEN, view->bytes, place);
	memcpy(view->bytes + place, &tag, TAG_LEN);
	view->caplen += TAG_LEN;
	view->len += TAG_LEN;
}

/* The ancillary load that gives the same as this load from a cooked header, or -1. */
static int ancillary_for(const struct link *link, const struct bpf_insn *insn)
{
	static const struct {
		uint32_t header_len, size, offset;
		int ancillary;
	} fields[] = {
		{ SLL_HDR_LEN, BPF_H, offsetof(struct sll_header, sll_pkttype), PFQ_AD_PKTTYPE },
		{ SLL_HDR_LEN, BPF_H, offsetof(struct sll_header, sll_protocol), PFQ_AD_PROTOCOL },
		{ SLL2_HDR_LEN, BPF_H, offsetof(struct sll2_header, sll2_protocol),
		  PFQ_AD_PROTOCOL },
		{ SLL2_HDR_LEN, BPF_W, offsetof(struct sll2_header, sll2_if_index),
		  PFQ_AD_IFINDEX },
		{ SLL2_HDR_LEN, BPF_B, offsetof(struct sll2_header, sll2_pkttype), PFQ_AD_PKTTYPE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (fields[i].header_len == header_len(link) && fields[i].offset == insn->k &&
		    insn->code == (BPF_LD | BPF_ABS | fields[i].size))
			return fields[i].ancillary;
	return -1;
}

bool link_translate(const struct link *link, struct bpf_insn *insn)
{
	const bool loads = BPF_CLASS(insn->code) == BPF_LD || BPF_CLASS(insn->code) == BPF_LDX;
	const unsigned int mode = BPF_MODE(insn->code);

	if (link_is_ethernet(link))
		return true;
	if (insn->code == (BPF_RET | BPF_K) && insn->k && insn->k < UINT32_MAX - LINK_OVERHEAD)
		insn->k += LINK_OVERHEAD;
	if (!loads || mode == BPF_IMM || mode == BPF_MEM || insn->k >= PFQ_AD_OFF)
		return true;
	if (mode == BPF_LEN)
		return false;
	if (insn->k >= header_len(link)) {
		insn->k += ETH_HLEN - header_len(link);
		return true;
	}

	const int ancillary = ancillary_for(link, insn);

	insn->k = PFQ_AD_OFF + (uint32_t)ancillary;
	return ancillary >= 0;
}
