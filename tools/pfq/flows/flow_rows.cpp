// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "flows/flow_rows.hpp"

void add_flow_row(Rows &rows, const Flow &flow, EndReason reason)
{
	const FlowKey &key = flow.key;
	const unsigned src = flow.initiator, dst = 1 - src;
	const bool is_tcp = key.protocol == PFQ_IP_TCP;

	rows.time("start", flow.first_ns);
	rows.time("end", flow.last_ns);
	rows.number("protocol", key.protocol);
	rows.word("src", address_text(key.addresses[src], key.is_ip6));
	rows.word("dst", address_text(key.addresses[dst], key.is_ip6));
	rows.number("src_port", key.ports[src]);
	rows.number("dst_port", key.ports[dst]);
	rows.number("packets", flow.sides[src].packets);
	rows.number("bytes", flow.sides[src].bytes);
	rows.number("reverse_packets", flow.sides[dst].packets);
	rows.number("reverse_bytes", flow.sides[dst].bytes);
	rows.number("tcp_flags", flow.tcp_flags[src]);
	rows.number("reverse_tcp_flags", flow.tcp_flags[dst]);
	rows.number("vlan", flow.vlan);
	rows.word("end_reason", name_of(reason));
	rows.word("community_id", community_id(key));
	rows.decimal("rtt", static_cast<double>(flow.handshake_ns) / ns_per_second, 9,
		     flow.handshake == Flow::Handshake::timed);
	rows.number("retransmissions", flow.sides[src].retransmissions, is_tcp);
	rows.number("reverse_retransmissions", flow.sides[dst].retransmissions, is_tcp);
	rows.end_row();
}

void FlowPrinter::ended(const Flow &flow, EndReason reason)
{
	add_flow_row(rows_, flow, reason);
	if (rows_.lines().size() >= Input::chunk)
		output_.write(rows_);
}
