// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Plain tcpdump, with no PFQ under it, as the witness of what reaches a device.
#pragma once

#include <csignal>

#include "fixtures.hpp"

class Sniffer {
public:
	explicit Sniffer(const std::string &device)
		: file_(scratch() / (device + ".pcap")),
		  tcpdump_("exec tcpdump -Z root -Q in -B 32768 -U -i " + device + " -w - >" +
			   file_)
	{
		tcpdump_.await_err("listening on");
	}

	// Waits for that many frames of that total size, and returns all that came.
	std::vector<Bytes> stop_after(std::size_t count, std::size_t bytes)
	{
		constexpr std::size_t file_header = 24, frame_header = 16;

		eventually([&] {
			return std::filesystem::file_size(file_) >=
			       file_header + frame_header * count + bytes;
		});
		EXPECT_THAT(tcpdump_.stop(SIGTERM).err, HasSubstr("\n0 packets dropped by kernel"));
		return read_capture(file_);
	}

	std::vector<Bytes> stop_after(const std::vector<Bytes> &expected)
	{
		return stop_after(expected.size(), total_size(expected));
	}

	static std::size_t total_size(const std::vector<Bytes> &all)
	{
		std::size_t size = 0;

		for (const Bytes &frame : all)
			size += frame.size();
		return size;
	}

private:
	std::string file_;
	Process tcpdump_;
};

inline testing::AssertionResult same_frames(const std::vector<Bytes> &seen,
					    const std::vector<Bytes> &expected)
{
	const auto [got, wanted] = std::ranges::mismatch(seen, expected);

	if (got == seen.end() && wanted == expected.end())
		return testing::AssertionSuccess();
	if (got == seen.end() || wanted == expected.end())
		return testing::AssertionFailure()
		       << seen.size() << " frames came of " << expected.size() << '\n'
		       << sh("tcpdump -c 5 -entr " +
			     write_capture("extra.pcap", { got, seen.end() }));
	return testing::AssertionFailure()
	       << "frame " << got - seen.begin() << " was the first and came as the second:\n"
	       << sh("tcpdump -entxx -r " + write_capture("differing.pcap", { *wanted, *got }) +
		     " | grep -A3 '^[0-9a-f]'");
}

// Numbered frames of many sizes in 23 flows, some with one VLAN tag and some with two.
inline std::vector<Bytes> varied_frames(std::uint32_t count)
{
	using namespace frames;
	std::vector<Bytes> all(count);

	for (std::uint32_t i = 0; i < count; i++) {
		const unsigned flow = i % 23;
		const Layer packet = ip("10.0.0.1", "10.0.0.2",
					udp(1000 + flow, 9, payload(18 + i * 131 % 1451, i)));

		all[i] = ether(flow == 0 ? vlan(0xa000 | 100, packet) :
			       flow == 1 ? vlan(7, vlan(0, packet), 0x88a8) :
					   packet);
	}
	return all;
}

// By the source port of varied_frames(), which the tags move.
inline std::map<unsigned, std::vector<Bytes>> by_flow(const std::vector<Bytes> &all)
{
	std::map<unsigned, std::vector<Bytes>> flows;

	for (const Bytes &frame : all)
		flows[frame.at(12) == 8 ? frame.at(35) : frame.at(12) << 8].push_back(frame);
	return flows;
}
