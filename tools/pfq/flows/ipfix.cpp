// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "flows/ipfix.hpp"

#include <ctime>

namespace {

constexpr unsigned version = 10, template_set = 2, first_template = 256, templates = 4;
constexpr std::uint64_t ns_per_ms = 1'000'000;
constexpr std::size_t set_header = 4, longest_record = 80;

// IANA's information elements.
enum Element : std::uint16_t {
	octet_delta_count = 1,
	packet_delta_count = 2,
	protocol_identifier = 4,
	tcp_control_bits = 6,
	source_transport_port = 7,
	source_ipv4_address = 8,
	destination_transport_port = 11,
	destination_ipv4_address = 12,
	source_ipv6_address = 27,
	destination_ipv6_address = 28,
	icmp_type_code_ipv4 = 32,
	vlan_id = 58,
	flow_end_reason = 136,
	icmp_type_code_ipv6 = 139,
	flow_start_milliseconds = 152,
	flow_end_milliseconds = 153,
};

// Collectors keep ICMP's type where they keep a port, so a template has one or the other.
unsigned template_of(const FlowKey &key)
{
	return first_template + (key.is_ip6 ? 1 : 0) + (key.is_icmp() ? 2 : 0);
}

// This is both the template and the record. Only an IPv6 address has a @high word.
template <typename Visit>
void for_each_field(const OneWayRecord &record, Visit visit)
{
	const FlowKey &key = record.key;
	const auto number = [&](Element element, std::size_t size, std::uint64_t value) {
		visit(element, size, Address{ 0, value });
	};

	number(flow_start_milliseconds, 8, record.first_ns / ns_per_ms);
	number(flow_end_milliseconds, 8, record.last_ns / ns_per_ms);
	number(octet_delta_count, 8, record.bytes);
	number(packet_delta_count, 8, record.packets);
	visit(key.is_ip6 ? source_ipv6_address : source_ipv4_address, key.is_ip6 ? 16 : 4,
	      key.addresses[0]);
	visit(key.is_ip6 ? destination_ipv6_address : destination_ipv4_address, key.is_ip6 ? 16 : 4,
	      key.addresses[1]);
	if (key.is_icmp()) {
		number(key.is_ip6 ? icmp_type_code_ipv6 : icmp_type_code_ipv4, 2,
		       key.ports[0] << 8 | (key.is_one_way ? key.ports[1] : 0));
	} else {
		number(source_transport_port, 2, key.ports[0]);
		number(destination_transport_port, 2, key.ports[1]);
		number(tcp_control_bits, 2, record.tcp_flags);
	}
	number(protocol_identifier, 1, key.protocol);
	number(flow_end_reason, 1, static_cast<std::uint8_t>(record.reason));
	number(vlan_id, 2, record.vlan);
}

} // namespace

void split_flow(const Flow &flow, EndReason reason, std::vector<OneWayRecord> &records)
{
	for (const unsigned side : { flow.initiator + 0U, 1U - flow.initiator }) {
		if (flow.sides[side].packets == 0)
			continue;
		records.push_back({ flow.key, flow.first_ns, flow.last_ns, flow.sides[side].packets,
				    flow.sides[side].bytes, flow.vlan, flow.tcp_flags[side],
				    reason });
		if (side == 1)
			records.back().key.swap_sides();
	}
}

void IpfixEncoder::put(std::uint64_t value, std::size_t size)
{
	const std::uint64_t big_endian = htobe64(value << (64 - 8 * size));

	std::memcpy(&message_[size_], &big_endian, sizeof(big_endian));
	size_ += size;
}

// Of the message or the set that began there.
void IpfixEncoder::put_length(std::size_t start)
{
	message_[start + 2] = (size_ - start) >> 8;
	message_[start + 3] = size_ - start;
}

void IpfixEncoder::put_templates()
{
	const std::size_t start = size_;

	put(template_set << 16, set_header);
	for (unsigned i = 0; i < templates; i++) {
		const bool is_ip6 = i % 2 != 0;
		const std::uint8_t icmp = is_ip6 ? PFQ_IP_ICMP6 : PFQ_IP_ICMP;
		const OneWayRecord model{ .key = { .protocol = i >= 2 ? icmp : std::uint8_t{ 0 },
						   .is_ip6 = is_ip6 },
					  .reason = EndReason::idle };
		unsigned fields = 0;

		for_each_field(model, [&](Element, std::size_t, Address) { fields++; });
		put(template_of(model.key) << 16 | fields, 4);
		for_each_field(model, [&](Element element, std::size_t size, Address) {
			put(element << 16 | size, 4);
		});
	}
	put_length(start);
}

void IpfixEncoder::put_record(const OneWayRecord &record)
{
	for_each_field(record, [&](Element, std::size_t size, Address value) {
		if (size > sizeof(value.low))
			put(value.high, sizeof(value.high));
		put(value.low, std::min(size, sizeof(value.low)));
	});
}

std::size_t IpfixEncoder::encode(std::span<const OneWayRecord> records, std::size_t room,
				 bool with_templates)
{
	std::size_t count = 0;
	const auto one_more_fits = [&] {
		return count < records.size() && size_ + set_header + longest_record <= room;
	};

	size_ = 0;
	put(version << 16, 4);
	put(std::time(nullptr), 4);
	put(sequence_, 4);
	put(domain_, 4);
	if (with_templates)
		put_templates();
	while (one_more_fits()) {
		const unsigned id = template_of(records[count].key);
		const std::size_t start = size_;

		put(id << 16, set_header);
		do
			put_record(records[count++]);
		while (one_more_fits() && template_of(records[count].key) == id);
		put_length(start);
	}
	put_length(0);
	sequence_ += count;
	return count;
}
