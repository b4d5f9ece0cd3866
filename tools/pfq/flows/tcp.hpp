// SPDX-License-Identifier: GPL-2.0-only OR MIT
// What a flow's record says of TCP: who began it, its handshake, its retransmissions and its end.
#pragma once

#include "flows/packet.hpp"

inline bool is_bare_syn(const MeteredPacket &packet)
{
	return packet.has_tcp && (packet.tcp_flags & (PFQ_TCP_SYN | PFQ_TCP_ACK)) == PFQ_TCP_SYN;
}

// Whether this SYN is of a new connection with the same ports. One that is never answered is not.
inline bool begins_again(const Flow &flow, const MeteredPacket &syn)
{
	if (flow.handshake == Flow::Handshake::unseen)
		return true;
	if (syn.side != flow.initiator)
		return flow.is_closed();
	return syn.sequence != flow.initial_sequence &&
	       (flow.is_closed() || flow.handshake != Flow::Handshake::syn);
}

// The round trip is from the last SYN to the ACK of its answer, so it is the same wherever the
// link is tapped.
inline void follow_handshake(Flow &flow, const MeteredPacket &packet)
{
	using enum Flow::Handshake;
	const unsigned flags = packet.tcp_flags & (PFQ_TCP_SYN | PFQ_TCP_ACK | PFQ_TCP_RST);
	const bool from_initiator = packet.side == flow.initiator;

	if (flags == PFQ_TCP_SYN && flow.handshake <= syn && from_initiator) {
		flow.handshake = syn;
		flow.handshake_ns = packet.time_ns;
		flow.initial_sequence = packet.sequence;
	} else if (flags == (PFQ_TCP_SYN | PFQ_TCP_ACK) && flow.handshake == unseen) {
		flow.handshake = untimed;
		flow.initiator = 1 - packet.side;
		flow.initial_sequence = packet.acknowledged - 1;
	} else if (flags == (PFQ_TCP_SYN | PFQ_TCP_ACK) && flow.handshake == syn &&
		   !from_initiator) {
		flow.handshake = syn_ack;
	} else if (flags == PFQ_TCP_ACK && flow.handshake == syn_ack && from_initiator) {
		flow.handshake = packet.time_ns >= flow.handshake_ns ? timed : untimed;
		flow.handshake_ns = packet.time_ns - flow.handshake_ns;
	}
}

// A retransmission takes sequence numbers that were passed already, and is no keep-alive.
inline void follow_sequence(Flow &flow, const MeteredPacket &packet)
{
	Flow::Side &side = flow.sides[packet.side];
	const bool has_control = (packet.tcp_flags & (PFQ_TCP_SYN | PFQ_TCP_FIN)) != 0;
	const std::uint32_t length = packet.payload + (has_control ? 1 : 0);
	const std::uint32_t end = packet.sequence + length;

	if (length == 0)
		return;
	// Until the handshake is over, a SYN may start the numbers elsewhere.
	if ((flow.sequenced >> packet.side & 1) == 0 ||
	    ((packet.tcp_flags & PFQ_TCP_SYN) != 0 && flow.handshake < Flow::Handshake::timed &&
	     side.next_sequence - packet.sequence > UINT16_MAX))
		side.next_sequence = packet.sequence;
	flow.sequenced |= 1 << packet.side;
	if (static_cast<std::int32_t>(packet.sequence - side.next_sequence) < 0 &&
	    (length > 1 || has_control || end != side.next_sequence))
		side.retransmissions++;
	if (static_cast<std::int32_t>(end - side.next_sequence) > 0)
		side.next_sequence = end;
}

inline void follow_tcp(Flow &flow, const MeteredPacket &packet)
{
	flow.tcp_flags[packet.side] |= packet.tcp_flags;
	if (flow.handshake < Flow::Handshake::timed)
		follow_handshake(flow, packet);
	if ((packet.tcp_flags & PFQ_TCP_RST) != 0) {
		flow.finished = 3;
		return;
	}
	flow.finished |= (packet.tcp_flags & PFQ_TCP_FIN) << packet.side;
	follow_sequence(flow, packet);
}
