// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "util/link_type.hpp"

#include <linux/if_ether.h>
#include <linux/ppp_defs.h>
#include <pcap/sll.h>

#include <boost/endian/conversion.hpp>

#include <algorithm>
#include <array>

using boost::endian::load_big_u16;

namespace {

// A link header's size, and the EtherType of what follows it.
struct LinkHeader {
	std::size_t size;
	std::uint16_t ethertype;
};

// The reserved EtherType stands for a protocol that has none, and for a header that is cut short.
constexpr std::uint16_t no_ethertype = 0xffff;
constexpr std::uint16_t ethertype_ppp = 0x880b, ethertype_jumbo_llc = 0x8870;

// The few numbers that are not the same in files as in Linux's libpcap.
constexpr unsigned linktype_raw = 101, openbsd_dlt_raw = 14;
constexpr unsigned linktype_atm_rfc1483 = 100, linktype_atm_clip = 106;

LinkHeader raw_ip(const FileFrame &packet)
{
	switch (packet.bytes.empty() ? 0 : packet.bytes[0] >> 4) {
	case 4:
		return { 0, ETH_P_IP };
	case 6:
		return { 0, ETH_P_IPV6 };
	default:
		return { 0, no_ethertype };
	}
}

// The address family is in the byte order of the machine that captured, and has its numbering.
LinkHeader loopback(const FileFrame &packet)
{
	constexpr std::size_t size = sizeof(std::uint32_t);

	if (packet.bytes.size() < size)
		return { size, no_ethertype };
	switch (std::min(boost::endian::load_big_u32(packet.bytes.data()),
			 boost::endian::load_little_u32(packet.bytes.data()))) {
	case 2:
		return { size, ETH_P_IP };
	case 10: // Linux
	case 24: // NetBSD, OpenBSD, BSD/OS and Npcap
	case 28: // FreeBSD and DragonFly
	case 30: // macOS
		return { size, ETH_P_IPV6 };
	default:
		return { size, no_ethertype };
	}
}

// Below 0x600 the protocol is a number of Linux's own, where Ethernet has the payload's length.
template <typename Header, std::size_t device_at, std::size_t protocol_at>
LinkHeader cooked(const FileFrame &packet)
{
	constexpr std::size_t size = sizeof(Header);
	constexpr unsigned arphrd_netlink = 824;

	if (packet.bytes.size() < size || load_big_u16(&packet.bytes[device_at]) == arphrd_netlink)
		return { size, no_ethertype };

	const std::uint16_t protocol = load_big_u16(&packet.bytes[protocol_at]);
	const std::size_t length = packet.wire_size - size;

	if (protocol >= ETH_P_802_3_MIN)
		return { size, protocol };
	if (protocol != ETH_P_802_2 && protocol != ETH_P_802_3)
		return { size, no_ethertype };
	return { size, length <= ETH_DATA_LEN ? static_cast<std::uint16_t>(length) :
						ethertype_jumbo_llc };
}

// RFC 1661: a protocol field that begins with an odd byte is compressed to that byte. PPP's own
// protocols keep the field, behind PPP's EtherType.
LinkHeader ppp_protocol(const FileFrame &packet, std::size_t at)
{
	const auto bytes = packet.bytes;
	const bool compressed = at < bytes.size() && (bytes[at] & 1) != 0;
	const std::size_t size = at + (compressed ? 1 : 2);

	if (bytes.size() < size)
		return { size, no_ethertype };
	switch (compressed ? bytes[at] : load_big_u16(&bytes[at])) {
	case PPP_IP:
		return { size, ETH_P_IP };
	case PPP_IPV6:
		return { size, ETH_P_IPV6 };
	case PPP_MPLS_UC:
		return { size, ETH_P_MPLS_UC };
	case PPP_MPLS_MC:
		return { size, ETH_P_MPLS_MC };
	default:
		return { at, ethertype_ppp };
	}
}

// The address and control bytes of RFC 1662 are optional.
template <std::size_t at>
LinkHeader ppp(const FileFrame &packet)
{
	const bool framed = packet.bytes.size() >= at + 2 && packet.bytes[at] == PPP_ALLSTATIONS &&
			    packet.bytes[at + 1] == PPP_UI;

	return ppp_protocol(packet, at + (framed ? 2 : 0));
}

// pppd's filter puts the direction in place of the address.
LinkHeader pppd(const FileFrame &packet)
{
	return ppp_protocol(packet, 2);
}

// A serial line may use Cisco's framing (RFC 1547, 4.3.1), which has an EtherType.
LinkHeader ppp_serial(const FileFrame &packet)
{
	constexpr std::uint8_t unicast = 0x0f, broadcast = 0x8f;
	const auto bytes = packet.bytes;

	if (bytes.size() < PPP_HDRLEN || (bytes[0] != unicast && bytes[0] != broadcast))
		return ppp<0>(packet);

	const std::uint16_t protocol = load_big_u16(&bytes[2]);

	return { PPP_HDRLEN, protocol >= ETH_P_802_3_MIN ? protocol : no_ethertype };
}

// RFC 2516: the code is 0 in a session, and anything else during discovery.
LinkHeader pppoe(const FileFrame &packet)
{
	if (packet.bytes.size() >= 2 && packet.bytes[1] != 0)
		return { 0, ETH_P_PPP_DISC };
	return { 0, ETH_P_PPP_SES };
}

} // namespace

struct LinkType {
	unsigned number;
	LinkHeader (*read_header)(const FileFrame &packet); // null for Ethernet
};

const LinkType *find_link_type(unsigned number)
{
	static constexpr auto types = std::to_array<LinkType>({
		{ DLT_EN10MB, nullptr },
		{ DLT_LINUX_SLL, cooked<sll_header, offsetof(sll_header, sll_hatype),
					offsetof(sll_header, sll_protocol)> },
		{ DLT_LINUX_SLL2, cooked<sll2_header, offsetof(sll2_header, sll2_hatype),
					 offsetof(sll2_header, sll2_protocol)> },
		{ DLT_RAW, raw_ip },
		{ linktype_raw, raw_ip },
		{ openbsd_dlt_raw, raw_ip },
		{ DLT_IPV4, raw_ip },
		{ DLT_IPV6, raw_ip },
		{ DLT_NULL, loopback },
		{ DLT_LOOP, loopback },
		{ DLT_PPP, ppp_serial },
		{ DLT_PPP_SERIAL, ppp_serial },
		{ DLT_PPP_WITH_DIR, ppp<1> },
		{ DLT_PPP_PPPD, pppd },
		{ DLT_PPP_ETHER, pppoe },
	});
	const auto *found = std::ranges::find(types, number, &LinkType::number);

	return found != types.end() ? found : nullptr;
}

void refuse_link_type(unsigned number)
{
	const int dlt = number == linktype_atm_rfc1483 ? DLT_ATM_RFC1483 :
			number == linktype_atm_clip    ? DLT_ATM_CLIP :
							 static_cast<int>(number);
	const char *name = pcap_datalink_val_to_name(dlt);

	throw std::runtime_error(
		"the link type is " +
		(name != nullptr ?
			 std::string(name) + " (" + pcap_datalink_val_to_description(dlt) + ")" :
			 "number " + std::to_string(number)) +
		", not Ethernet, Linux cooked, raw IP, BSD loopback or PPP");
}

// Both addresses are zero, as the module makes them for tun. A cooked header knows only the
// sender's, which alone would steer the two directions of a conversation apart.
void to_ethernet(const LinkType &type, FileFrame &packet, std::vector<std::uint8_t> &room)
{
	packet.wire_size = std::max<std::size_t>(packet.wire_size, packet.bytes.size());
	if (type.read_header == nullptr)
		return;

	const LinkHeader header = type.read_header(packet);
	const auto payload = packet.bytes.subspan(std::min(header.size, packet.bytes.size()));
	const std::size_t kept = std::min<std::size_t>(payload.size(), max_file_snaplen - ETH_HLEN);
	const std::uint64_t wire_size = packet.wire_size -
					std::min<std::uint64_t>(header.size, packet.wire_size) +
					ETH_HLEN;

	room.assign(ETH_HLEN, 0);
	boost::endian::store_big_u16(&room[offsetof(ethhdr, h_proto)], header.ethertype);
	room.insert(room.end(), payload.data(), payload.data() + kept);
	packet.bytes = room;
	packet.wire_size = std::min<std::uint64_t>(wire_size, UINT32_MAX);
}
