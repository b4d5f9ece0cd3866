// SPDX-License-Identifier: GPL-2.0-only OR MIT
// pfq lang run --explain: one packet's way through the parser and the program.
#include "cmd/lang/explain.hpp"

#include <arpa/inet.h>
#include <netinet/ether.h>

#include <algorithm>
#include <iomanip>
#include <iostream>
#include <span>
#include <sstream>

#include "model/fallbacks.hpp"

namespace {

struct Name {
	unsigned number;
	std::string_view text;
};

#define ROW(number, function, name) { number, name },
constexpr Name link_names[]{ { PFQ_ETH_MPLS, "MPLS" },
			     { PFQ_ETH_MPLS_MULTICAST, "MPLS" },
			     PFQ_LINK_ENCAPS };
constexpr Name ip_tunnel_names[]{ PFQ_IP_TUNNELS };
#undef ROW
#define ROW(constant, function, from_too, name) { PFQ_##constant, name },
constexpr Name udp_tunnel_names[]{ PFQ_UDP_TUNNELS };
#undef ROW

constexpr Name function_names[]{
#define PFQ_FUNCTION(code, name, ...) { code, #name },
#define PFQ_STEP PFQ_FUNCTION
#include <linux/pfq_functions.def>
};

std::string_view name_of(unsigned number, std::span<const Name> names)
{
	const auto found = std::ranges::find(names, number, &Name::number);

	return found == names.end() ? "" : found->text;
}

std::ostream &line_at(std::size_t offset)
{
	return std::cout << std::setw(7) << offset << "  ";
}

std::string endpoint(const pfq_headers &h, pfq_side side)
{
	std::array<char, INET6_ADDRSTRLEN> text{};

	if (h.ethertype == PFQ_ETH_IP4)
		inet_ntop(AF_INET, &h.addrs.ip4[side], text.data(), text.size());
	else
		inet_ntop(AF_INET6, h.addrs.ip6[side], text.data(), text.size());
	return text.data() + ((h.has & PFQ_HAS_PORTS) != 0 ?
				      " port " + std::to_string(pfq_port_of(&h, side)) :
				      "");
}

void print_packet(const pfq_headers &h)
{
	if ((h.has & PFQ_HAS_ADDRS) == 0) {
		line_at(h.network) << cause_name(h.ethertype) << ", where the parser stops\n";
		return;
	}
	line_at(h.network) << cause_name(h.ethertype) << " from " << endpoint(h, PFQ_SRC) << " to "
			   << endpoint(h, PFQ_DST) << ", "
			   << ((h.has & PFQ_HAS_PROTO) != 0 ?
				       cause_name(PFQ_BY_PROTOCOL | h.proto) :
				       "with extension headers that are cut short");
	if ((h.has & PFQ_FRAGMENT) != 0)
		std::cout << ((h.has & PFQ_FIRST_FRAGMENT) != 0 ? ", first" : ", later")
			  << " fragment";
	std::cout << '\n';
}

void print_links(pfq_desc &d, pfq_payload at, std::size_t network)
{
	for (; at.type != 0 && at.offset < network; at = pfq_look_through(&d, at)) {
		const unsigned type = pfq_encap_of(ntohs(at.type));
		const std::string_view name = name_of(type, link_names);
		const u8 *macs = nullptr;

		if (name.empty())
			return;
		line_at(at.offset) << name;
		if (type == PFQ_ETH_BRIDGED && pfq_peek(&d, at.offset, 2UL * ETH_ALEN, &macs)) {
			std::cout << " from "
				  << ether_ntoa(
					     reinterpret_cast<const ether_addr *>(macs + ETH_ALEN));
			std::cout << " to "
				  << ether_ntoa(reinterpret_cast<const ether_addr *>(macs));
		}
		std::cout << '\n';
	}
}

// The parser keeps only where each layer's IP header is, so this finds the way there again.
pfq_payload print_tunnel(pfq_desc &d, const pfq_headers &h, const pfq_tunnel_ports *ports)
{
	const pfq_headers &inside = (&h)[1];
	unsigned tunnel = 0;

	if (h.proto != PFQ_IP_UDP) {
		line_at(h.transport) << name_of(h.proto, ip_tunnel_names) << '\n';
		return pfq_ip_payload(&d, &h);
	}

	const pfq_payload payload = pfq_udp_payload(&d, &h, ports, &tunnel);

	line_at(h.transport + 8) << name_of(tunnel, udp_tunnel_names) << '\n';
	if (payload.type != 0 || inside.link == h.link)
		return payload;
	return pfq_payload_raw(inside.link, htons(PFQ_ETH_BRIDGED));
}

void print_layers(const pfq_frame &frame, const pfq_tunnel_ports *ports)
{
	pfq_payload at = pfq_payload_raw(0, htons(PFQ_ETH_BRIDGED));
	pfq_desc d{ .frame = frame };
	pfq_parsed parsed{};
	pfq_headers quoted{};

	pfq_parse_outer(&d, 1, &parsed);
	pfq_parse_tunnels(&d, &parsed, ports);
	if (d.layers[0].has == 0) {
		std::cout << "\nIt is too short for an Ethernet header.\n";
		return;
	}

	const pfq_headers *last = parsed.tunnels != 0 ? d.innermost : d.layers;

	for (const pfq_headers *h = d.layers; h <= last; h++) {
		std::cout << "\nLayer " << h - d.layers << ", by offset:\n";
		print_links(d, at, h->network);
		print_packet(*h);
		if (h < last)
			at = print_tunnel(d, *h, ports);
	}
	if (pfq_parse_quoted(&d, last, &quoted)) {
		std::cout << "\nThe error quotes this, whose flow steer_flow goes by:\n";
		print_packet(quoted);
	}
}

std::string describe(const pfq_insn &insn, bool succeeded)
{
	std::string name(name_of(insn.op, function_names));

	if (name.ends_with('_'))
		name.pop_back();
	if (insn.op == PFQ_OP_enter)
		return std::string(insn.arg[1] == 1 ? "shift" : "inner") +
		       (succeeded ? "" : ": as for the first fragment of its datagram");
	if (insn.op == PFQ_OP_leave)
		return "back to the layer before";
	if (insn.op == PFQ_OP_compute || insn.op == PFQ_OP_compute_kept)
		return succeeded ? "the arithmetic" : "the arithmetic: divides by 0";
	if (insn.op == PFQ_OP_count_packets || insn.op == PFQ_OP_count_bytes)
		name.replace(0, name.find('_'), "first");
	if (insn.op == PFQ_OP_test_server_name)
		name = "has_server_name";
	if (insn.op >= PFQ_OP_compare && insn.op <= PFQ_OP_test_all && insn.op != PFQ_OP_keep)
		return succeeded ? "the comparison: true" : "the comparison: false";
	switch (pfq_op_signature(insn.op)->result) {
	case PFQ_T_PREDICATE:
		return name + (succeeded ? ": true" : ": false");
	case PFQ_T_PROPERTY:
		return name + (succeeded ? "" : ": missing");
	default:
		return name + (succeeded ? "" : ": drops");
	}
}

std::string route_of(const pfq_verdict &verdict)
{
	std::ostringstream text;

	switch (verdict.route) {
	case PFQ_ROUTE_NONE:
		return "is not steered";
	case PFQ_ROUTE_ALL:
		return "is broadcast";
	case PFQ_ROUTE_NTH:
		return "is steered by the number " + std::to_string(verdict.other);
	case PFQ_ROUTE_TURN:
		return "is steered in turn";
	default:
		text << "is steered by the hash " << std::showbase << std::hex
		     << verdict.labels.hash;
		if (verdict.route == PFQ_ROUTE_DOUBLE)
			text << " and the hash " << verdict.other;
		return text.str();
	}
}

void print_outcome(const OfflineGroup::Outcome &outcome)
{
	const char *separator = outcome.members.size() == 1 ? "socket " : "sockets ";

	if (outcome.to_host)
		std::cout << "The host gets it.\n";
	if (!outcome.passed) {
		std::cout << "The program drops it.\n";
		return;
	}
	std::cout << "It " << route_of(outcome.verdict) << " in class "
		  << +outcome.verdict.labels.class_id << ", and goes to "
		  << (outcome.members.empty() ? "no socket" : "");
	for (const unsigned member : outcome.members)
		std::cout << std::exchange(separator, ", ") << member;
	std::cout << ".\n";
}

} // namespace

void explain_frame(OfflineGroup &group, const pfq_frame &frame)
{
	const pfq_verified &program = group.program();
	const pfq_local before = group.counters();
	std::vector<pfq_work> steps(program.nr_insns);
	OfflineEngine engine;
	pfq_machine &machine = engine.get()->machine;

	machine.trace = steps.data();

	const OfflineGroup::Outcome outcome = group.run(engine, { &frame, 1 }).front();

	print_layers(frame, pfq_ports_of(&program));
	std::cout << "\nFunctions, in the order that it met them:\n";
	for (const pfq_work &step : std::span(steps.data(), machine.trace))
		std::cout << "  " << describe(program.insns[step.pc], step.packets != 0) << '\n';
	std::cout << '\n';
	if (group.counters().stray_fragments != before.stray_fragments)
		std::cout << "The first fragment of its datagram has not been seen.\n";
	if (group.counters().fallbacks.total != before.fallbacks.total)
		std::cout << "It lacks what steering was to go by, and falls back to its address "
			     "pair or, with no IP, to its MAC pair.\n";
	print_outcome(outcome);
}
