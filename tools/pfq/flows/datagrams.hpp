// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Finds the flow of a later fragment: that of its datagram's first, which may be inside a tunnel.
#pragma once

#include <deque>
#include <functional>
#include <unordered_map>

#include "flows/packet.hpp"

class Datagrams {
public:
	using Count = std::function<void(const MeteredPacket &)>;

	// Every fragment goes to @count once. One whose first never comes has a flow with no ports.
	explicit Datagrams(Count count) : count_(std::move(count)) {}

	// @last is the packet's last layer of IP.
	void add(const MeteredPacket &packet, const pfq_desc &desc, const pfq_headers &last);

	// Gives up on the fragments that have waited long enough by then.
	void expire(std::uint64_t now_ns);

private:
	struct First {
		FlowKey flow;
		std::uint8_t side;
		bool is_tunnel;
		std::uint64_t time_ns;
	};

	struct Later {
		MeteredPacket packet;
		std::uint32_t payload;
	};

	void remember(const FlowKey &datagram, const First &first);
	void wait(const FlowKey &datagram, const Later &later);
	void give_up_oldest();
	static MeteredPacket follow(const Later &later, const First &first);

	Count count_;
	std::unordered_map<FlowKey, First, FlowHash> firsts_;
	std::deque<FlowKey> first_order_;
	std::unordered_map<FlowKey, std::vector<Later>, FlowHash> waiting_;
	std::deque<std::pair<FlowKey, std::uint64_t>> waiting_order_; // an item for each fragment
};
