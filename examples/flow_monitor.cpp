// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Counts a device's conversations until SIGINT or SIGTERM: pfq-flows DEVICE THREADS
//
// The kernel keeps both directions of a flow on one socket, so each thread has a socket and a
// table of its own, and nothing needs a lock.
#include <arpa/inet.h>
#include <pfq/pfq.hpp>

#include <array>
#include <csignal>
#include <cstdio>
#include <future>
#include <map>
#include <optional>
#include <vector>

namespace {

struct Endpoint {
	std::array<std::uint8_t, 16> address{};
	unsigned port = 0;

	auto operator<=>(const Endpoint &) const = default;
};

struct Flow {
	int family = AF_INET;
	unsigned protocol = 0;
	Endpoint low, high;

	auto operator<=>(const Flow &) const = default;
};

struct Counts {
	unsigned long packets = 0, bytes = 0;
};

struct Table {
	std::map<Flow, Counts> flows;
	Counts all;
};

unsigned word_at(std::span<const std::uint8_t> bytes, std::size_t at)
{
	return at + 2 <= bytes.size() ? bytes[at] * 256U + bytes[at + 1] : 0;
}

// TCP and UDP straight over IP, under any VLAN tags. A real monitor would go further.
std::optional<Flow> flow_of(std::span<const std::uint8_t> frame)
{
	std::size_t type = 12;

	while (word_at(frame, type) == 0x8100 || word_at(frame, type) == 0x88a8)
		type += 4;

	const bool v6 = word_at(frame, type) == 0x86dd;
	if ((!v6 && word_at(frame, type) != 0x0800) || frame.size() < type + (v6 ? 42 : 22))
		return std::nullopt;

	const auto ip = frame.subspan(type + 2);
	const std::size_t size = v6 ? 16 : 4, source = v6 ? 8 : 12,
			  ports = v6 ? 40 : (ip[0] & 15U) * 4;
	Flow flow{ v6 ? AF_INET6 : AF_INET,
		   ip[v6 ? 6 : 9],
		   { {}, word_at(ip, ports) },
		   { {}, word_at(ip, ports + 2) } };

	if ((flow.protocol != IPPROTO_TCP && flow.protocol != IPPROTO_UDP) ||
	    (!v6 && (word_at(ip, 6) & 0x1fff) != 0))
		return std::nullopt;
	std::ranges::copy(ip.subspan(source, size), flow.low.address.begin());
	std::ranges::copy(ip.subspan(source + size, size), flow.high.address.begin());
	if (flow.high < flow.low)
		std::swap(flow.low, flow.high);
	return flow;
}

// Reads until wake() has been called and the queue is empty.
Table count_flows(pfq::socket &socket)
{
	Table table;

	for (auto timeout = pfq::forever;;) {
		const pfq::batch batch = socket.read(timeout);

		if (batch.empty() && timeout != pfq::forever)
			return table;
		if (batch.empty())
			timeout = {};
		for (const pfq::packet packet : batch) {
			table.all = { table.all.packets + 1, table.all.bytes + packet.wire_size() };
			if (const auto flow = flow_of(packet)) {
				table.flows[*flow].packets++;
				table.flows[*flow].bytes += packet.wire_size();
			}
		}
	}
}

std::string text_of(int family, const Endpoint &end)
{
	std::array<char, INET6_ADDRSTRLEN> address{};

	inet_ntop(family, end.address.data(), address.data(), address.size());
	return address.data() + ("." + std::to_string(end.port));
}

void print_largest(std::size_t thread, const Table &table)
{
	std::vector<std::pair<Flow, Counts>> largest(std::min<std::size_t>(table.flows.size(), 4));

	std::partial_sort_copy(
		table.flows.begin(), table.flows.end(), largest.begin(), largest.end(),
		[](const auto &a, const auto &b) { return a.second.bytes > b.second.bytes; });
	for (const auto &[flow, counts] : largest)
		std::printf("%6zu  %s  %21s <-> %-21s %8lu %10lu\n", thread,
			    flow.protocol == IPPROTO_TCP ? "tcp" : "udp",
			    text_of(flow.family, flow.low).c_str(),
			    text_of(flow.family, flow.high).c_str(), counts.packets, counts.bytes);
}

void print(const std::vector<Table> &tables, const std::vector<pfq::socket> &sockets)
{
	std::printf("thread  %-52s %8s %10s\n", "largest conversations", "packets", "bytes");
	for (std::size_t i = 0; i < tables.size(); i++)
		print_largest(i, tables[i]);
	std::printf("\nthread  conversations    packets        bytes     lost\n");
	for (std::size_t i = 0; i < tables.size(); i++)
		std::printf("%6zu %14zu %10lu %12lu %8llu\n", i, tables[i].flows.size(),
			    tables[i].all.packets, tables[i].all.bytes, sockets[i].stats().lost);
}

void monitor(const std::string &device, std::size_t threads, const sigset_t &stop)
{
	const pfq::join_options options{ .program = "steer_flow", .direction = PFQ_DIRECTION_BOTH };
	std::vector<std::future<Table>> workers(threads);
	std::vector<Table> tables(threads);
	std::vector<pfq::socket> sockets;
	int group = pfq::any_group;

	for (std::size_t i = 0; i < threads; i++)
		group = sockets.emplace_back(pfq::open_options{ .snaplen = 128 })
				.join(group, options);
	sockets.at(0).bind(group, device, PFQ_JOIN_PROMISC);
	for (std::size_t i = 0; i < threads; i++)
		workers[i] = std::async(std::launch::async, count_flows, std::ref(sockets[i]));

	sigwaitinfo(&stop, nullptr);
	pfq_unbind(sockets[0].get(), group, device.c_str()); // fails only if the device has gone
	for (const pfq::socket &socket : sockets)
		socket.wake();
	std::ranges::transform(workers, tables.begin(), &std::future<Table>::get);

	const pfq_group_stats stats = sockets[0].group_stats(group);

	print(tables, sockets);
	std::printf("\nseen %llu, steered %llu\n", stats.seen, stats.steered);
}

} // namespace

int main(int argc, char **argv)
{
	const unsigned long threads = argc == 3 ? std::strtoul(argv[2], nullptr, 10) : 0;
	sigset_t stop{};

	if (threads < 1 || threads > PFQ_MAX_MEMBERS) {
		std::fprintf(stderr, "Usage: %s DEVICE THREADS\n", argv[0]);
		return 2;
	}
	sigaddset(&stop, SIGINT);
	sigaddset(&stop, SIGTERM);
	pthread_sigmask(SIG_BLOCK, &stop, nullptr);
	try {
		monitor(argv[1], threads, stop);
	} catch (const std::exception &error) {
		std::fprintf(stderr, "%s\n", error.what());
		return 1;
	}
}
