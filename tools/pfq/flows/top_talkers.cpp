// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "flows/top_talkers.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <iomanip>
#include <sstream>

#include "util/text.hpp"

namespace {

constexpr std::uint64_t handover_period = ns_per_second / 10;

std::string protocol_text(const FlowKey &key)
{
	if (key.is_icmp())
		return "icmp";
	if (key.protocol == PFQ_IP_TCP || key.protocol == PFQ_IP_UDP)
		return key.protocol == PFQ_IP_TCP ? "tcp" : "udp";
	return key.protocol == PFQ_IP_SCTP ? "sctp" : "ip-" + std::to_string(key.protocol);
}

std::string end_text(const FlowKey &key, unsigned side)
{
	std::string address = address_text(key.addresses[side], key.is_ip6);

	if (!key.has_ports || key.is_icmp())
		return address;
	return (key.is_ip6 ? '[' + address + ']' : address) + ':' + std::to_string(key.ports[side]);
}

std::string megabits(double bytes)
{
	std::ostringstream text;

	text << std::fixed << std::setprecision(3) << bytes * 8e-6;
	return text.str();
}

} // namespace

TopTalkers::Usage &TopTalkers::Stretch::of(const FlowKey &key)
{
	return flows.size() < most_flows || flows.contains(key) ? flows[key] : unranked;
}

class TopTalkers::Feed final : public FlowListener {
public:
	explicit Feed(TopTalkers &top) : top_(top) {}

	[[nodiscard]] bool wants_packets() const override { return true; }

	void counted(const MeteredPacket &packet, bool /*is_flows_first*/) override
	{
		Usage &usage = own_.of(packet.key);

		usage.packets++;
		usage.bytes += packet.bytes;
		own_.first_ns = std::min(own_.first_ns, packet.time_ns);
		own_.last_ns = std::max(own_.last_ns, packet.time_ns);
	}

	void advance(std::uint64_t now_ns) override
	{
		if (now_ns - handed_ns_ < handover_period)
			return;
		handed_ns_ = now_ns;
		close();
	}

	void close() override
	{
		const std::scoped_lock guard(top_.lock_);
		Stretch &all = top_.stretch_;
		const auto add = [](Usage &to, const Usage &more) {
			to.packets += more.packets;
			to.bytes += more.bytes;
		};

		for (const auto &[key, usage] : own_.flows)
			add(all.of(key), usage);
		add(all.unranked, std::exchange(own_.unranked, {}));
		all.first_ns = std::min(all.first_ns, std::exchange(own_.first_ns, UINT64_MAX));
		all.last_ns = std::max(all.last_ns, std::exchange(own_.last_ns, 0));
		own_.flows.erase(own_.flows.begin(), own_.flows.end());
	}

private:
	TopTalkers &top_;
	Stretch own_;
	std::uint64_t handed_ns_ = 0;
};

std::unique_ptr<FlowListener> TopTalkers::listener()
{
	return std::make_unique<Feed>(*this);
}

std::vector<Line> TopTalkers::take(std::size_t rows, std::optional<double> seconds)
{
	std::unique_lock guard(lock_);
	Stretch stretch = std::exchange(stretch_, {});

	guard.unlock();

	const double length = seconds.value_or(std::max(
		static_cast<double>(stretch.last_ns - std::min(stretch.first_ns, stretch.last_ns)) /
			ns_per_second,
		1.0));
	const auto rates = [&](const Usage &usage) {
		return Cells{ megabits(static_cast<double>(usage.bytes) / length),
			      std::to_string(std::llround(
				      std::ceil(static_cast<double>(usage.packets) / length))),
			      std::to_string(usage.flows) };
	};
	Usages hosts, ports;
	Usage total = stretch.unranked;
	std::vector<Line> lines(1);
	const auto add_table = [&](const char *heading, const Usages &usages,
				   const std::function<std::string(const FlowKey &)> &name) {
		std::vector<std::pair<FlowKey, Usage>> largest(std::min(rows, usages.size()));
		std::vector<Cells> table{ { heading, "Mbit/s", "Packets/s", "Flows" } };

		std::partial_sort_copy(usages.begin(), usages.end(), largest.begin(), largest.end(),
				       [](const auto &a, const auto &b) {
					       return a.second.bytes > b.second.bytes;
				       });
		for (const auto &[key, usage] : largest) {
			table.push_back(rates(usage));
			table.back().insert(table.back().begin(), name(key));
		}
		lines.emplace_back();
		for (Line::Style style = Line::Style::heading;
		     const std::string &text : aligned(table))
			lines.push_back({ text, std::exchange(style, Line::Style::plain) });
	};

	for (auto &[key, usage] : stretch.flows) {
		const bool has_service = key.has_ports && !key.is_icmp();
		const auto host = [&](Address address) {
			return &hosts[{ .addresses = { address }, .is_ip6 = key.is_ip6 }];
		};

		usage.flows = 1;
		for (Usage *sum :
		     { &total, host(key.addresses[0]),
		       key.addresses[0] != key.addresses[1] ? host(key.addresses[1]) : nullptr,
		       &ports[{ .ports = { has_service ? std::ranges::min(key.ports) :
							 std::uint16_t{ 0 } },
				.protocol = key.protocol,
				.is_ip6 = key.protocol == PFQ_IP_ICMP6,
				.has_ports = has_service }] })
			if (sum != nullptr)
				*sum = { sum->packets + usage.packets, sum->bytes + usage.bytes,
					 sum->flows + 1 };
	}
	lines[0].text = rates(total)[0] + " Mbit/s and " + rates(total)[1] + " packets/s in " +
			std::to_string(total.flows) + " flows" +
			(stretch.unranked.packets != 0 ? " and more, which are not ranked" : "");
	add_table("Host", hosts,
		  [](const FlowKey &key) { return address_text(key.addresses[0], key.is_ip6); });
	add_table("Port", ports, [](const FlowKey &key) {
		return protocol_text(key) +
		       (key.has_ports ? '/' + std::to_string(key.ports[0]) : "");
	});
	add_table("Conversation", stretch.flows, [](const FlowKey &key) {
		return protocol_text(key) + ' ' + end_text(key, 0) + " - " + end_text(key, 1);
	});
	return lines;
}
