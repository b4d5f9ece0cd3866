// SPDX-License-Identifier: GPL-2.0-only OR MIT
// One thread's meter. It takes a batch in three passes, so that the table's cache misses overlap.
#pragma once

#include <pfq/pfq.hpp>

#include <atomic>

#include "flows/datagrams.hpp"
#include "flows/flow_table.hpp"

extern "C" {
#include "lang/packet/parse.h"
}

class FlowMeter {
public:
	struct Settings {
		std::uint64_t idle_ns, active_ns;
		std::size_t capacity;
		pfq_tunnel_ports tunnel_ports;
	};

	// Any thread may read these.
	struct Counts {
		std::atomic<std::uint64_t> not_ip = 0, records = 0, evicted = 0, flows = 0;
	};

	FlowMeter(const Settings &settings, std::vector<std::unique_ptr<FlowListener>> listeners);

	void add(const pfq::batch &batch, std::uint64_t now_ns);

	// Ends every flow.
	void close();

	[[nodiscard]] const Counts &counts() const { return counts_; }

private:
	void meter(std::size_t count);
	void count(const MeteredPacket &packet);
	Flow &make_flow(const MeteredPacket &packet);
	void renew(Flow &flow, const MeteredPacket &packet);
	void end(const Flow &flow, EndReason reason);
	void expire(std::size_t most);

	const Settings settings_;
	const std::vector<std::unique_ptr<FlowListener>> listeners_;
	std::vector<FlowListener *> packet_listeners_;
	FlowTable table_;
	Datagrams datagrams_;
	std::uint64_t now_ns_ = 0;
	Counts counts_;

	std::array<pfq_desc, PFQ_BATCH_MAX> descs_{};
	std::array<MeteredPacket, PFQ_BATCH_MAX> packets_{};
};
