// SPDX-License-Identifier: GPL-2.0-only OR MIT
// long-trace FILE PACKETS FLOWS SIZE: writes two-way TCP and UDP flows between scattered addresses,
// with their packets in random order, 10 microseconds apart. SIZE is that of every frame, or 0 for
// 64, 594 and 1,514 bytes in the ratio 7:4:1. Host 192.0.2.7 talks in ten spells, for 1% of the
// time.
#include <iostream>
#include <random>

#include "frames.hpp"
#include "util/pcap_file.hpp"

namespace {

constexpr std::uint64_t start_ns = 1'700'000'000'000'000'000, gap_ns = 10'000;
constexpr std::uint32_t rare_host = 0xc0000207;
constexpr std::size_t ip_at = 14, transport_at = 34, tcp_header = 20;

struct Flow {
	std::array<std::uint32_t, 2> addresses, sequences;
	std::array<std::uint16_t, 2> ports;
	bool is_tcp;
};

void put(Bytes &frame, std::size_t at, std::uint32_t value, unsigned size)
{
	for (; size > 0; value >>= 8)
		frame[at + --size] = value;
}

std::vector<Flow> make_flows(std::size_t count, std::mt19937 &random)
{
	std::vector<std::uint32_t> servers(count / 10 + 1);
	std::vector<Flow> flows(count);

	std::ranges::generate(servers, [&] { return 0x20000000 + random() % 0x40000000; });
	for (Flow &flow : flows) {
		flow.is_tcp = random() % 5 != 0;
		flow.addresses = { static_cast<std::uint32_t>(0x0a000000 + random() % 0x1000000),
				   servers[random() % servers.size()] };
		flow.ports = { static_cast<std::uint16_t>(32768 + random() % 4000 * 7),
			       std::array<std::uint16_t, 4>{ 443, 80, 22, 123 }[random() % 4] };
	}
	return flows;
}

void write_trace(const std::string &path, std::uint64_t packets, std::size_t count,
		 std::size_t fixed_size)
{
	using namespace frames;
	std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed)
	std::vector<Flow> flows = make_flows(count, random);
	std::array<Bytes, 2> models{ ether(ip("0.0.0.0", "0.0.0.0", udp(0, 0, payload(1500)))),
				     ether(ip("0.0.0.0", "0.0.0.0", tcp(0, 0, payload(1500)))) };
	PcapWriter writer(path, max_file_snaplen);

	for (std::uint64_t n = 0; n < packets; n++) {
		Flow &flow = flows[n < count ? n : random() % count];
		const unsigned from = n < count ? 0 : random() % 2, twelfth = random() % 12;
		const std::uint32_t size = fixed_size != 0 ? fixed_size :
					   twelfth < 7	   ? 64 :
					   twelfth < 11	   ? 594 :
							     1514;
		const bool is_rare = n * 1000 / packets % 100 == 50 && n % 20 == 0;
		Bytes &frame = models[flow.is_tcp ? 1 : 0];

		put(frame, ip_at + 2, size - ip_at, 2);
		put(frame, ip_at + 12, is_rare ? rare_host : flow.addresses[from], 4);
		put(frame, ip_at + 16, flow.addresses[1 - from], 4);
		put(frame, transport_at, flow.ports[from] << 16 | flow.ports[1 - from], 4);
		put(frame, transport_at + 4,
		    flow.is_tcp ? flow.sequences[from] : (size - transport_at) << 16, 4);
		flow.sequences[from] += size - transport_at - tcp_header;
		writer.write({ std::span(frame).first(size), size, start_ns + n * gap_ns });
	}
	writer.flush();
}

} // namespace

int main(int argc, char **argv)
try {
	if (argc != 5)
		return 2;
	write_trace(argv[1], std::stoull(argv[2]), std::stoull(argv[3]), std::stoull(argv[4]));
	return 0;
} catch (const std::exception &error) {
	std::cerr << error.what() << '\n';
	return 1;
}
