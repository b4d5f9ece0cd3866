// SPDX-License-Identifier: GPL-2.0-only OR MIT
// What is foreseen of a plain frame must be what the interpreter does to it.
#include <gtest/gtest.h>

#include <random>

#include "engine/offline_group.hpp"
#include "frames.hpp"

using namespace frames;

namespace {

class Programs {
public:
	std::string action(unsigned depth)
	{
		switch (depth == 0 ? 0 : random_() % 4) {
		case 1:
			return action(depth - 1) + " >-> " + action(depth - 1);
		case 2:
			return "conditional (" + predicate() + ") (" + action(depth - 1) + ") (" +
			       action(depth - 1) + ")";
		case 3:
			return "when (" + predicate() + " || not (" + predicate() + ")) (" +
			       action(depth - 1) + ")";
		default:
			return one_of({ "steer_flow", "steer_flow", "unit", "drop", "ip", "udp",
					"port 53", "no_frag", "mark 3" });
		}
	}

private:
	std::string one_of(const std::vector<std::string> &all)
	{
		return all[random_() % all.size()];
	}

	std::string predicate()
	{
		return one_of({ "is_ip",
				"is_ip6",
				"is_arp",
				"is_tcp",
				"is_udp",
				"is_sctp",
				"is_icmp",
				"is_icmp6",
				"is_flow",
				"has_vlan",
				"is_frag",
				"is_first_frag",
				"is_more_frag",
				"is_l3_proto 0x800",
				"is_l3_proto 0x806",
				"is_l4_proto 6",
				"is_l4_proto 1",
				"has_port 53",
				"has_port 0",
				"has_src_port 53",
				"has_dst_port 53",
				"has_dst_port 13568" });
	}

	std::mt19937 random_{ 1 };
};

std::vector<Bytes> plain_frames()
{
	std::vector<Bytes> all;

	for (const unsigned from : { 0, 53, 13568 }) // the last is 53 with its bytes swapped
		for (const unsigned to : { 0, 53, 13568 })
			for (const Layer &transport : { tcp(from, to), udp(from, to) })
				all.push_back(ether(ip("10.0.0.1", "10.0.0.2", transport)));
	return all;
}

auto fields_of(const pfq_verdict &v)
{
	return std::tuple(v.labels.mark, v.labels.state, v.labels.hash, v.labels.group,
			  v.labels.class_id, v.other, v.not_snap, v.route, v.to_host,
			  v.destinations);
}

TEST(Shortcut, AgreesWithTheInterpreter)
{
	Programs programs;
	unsigned foreseen = 0;

	for (int i = 0; i < 1000; i++) {
		const std::string text = programs.action(3);
		OfflineGroup group(text, 1);
		OfflineGroup interpreted("inc 0 >-> " + text, 1);

		foreseen += group.program().shortcut.outcome[0][0] != PFQ_UNKNOWN ? 1 : 0;
		for (const Bytes &frame : plain_frames()) {
			const OfflineGroup::Outcome got = group.run(frame);
			const OfflineGroup::Outcome expected = interpreted.run(frame);

			ASSERT_EQ(got.passed, expected.passed) << text;
			if (got.passed) {
				ASSERT_EQ(fields_of(got.verdict), fields_of(expected.verdict))
					<< text;
			}
		}
		ASSERT_EQ(interpreted.counters().counters[0], plain_frames().size());
	}
	EXPECT_GT(foreseen, 500U);
}

TEST(Shortcut, AFrameIsPlainOnlyIfItsIpLengthTakesInThePorts)
{
	Bytes frame = plain_frames().front();

	for (unsigned length = 0; length <= UINT16_MAX; length++) {
		frame[16] = length >> 8;
		frame[17] = length;
		ASSERT_EQ(pfq_is_plain(frame.data(), frame.size()), length >= 24) << length;
	}
}

TEST(Shortcut, CoversTheUsualWaysToSteerEverything)
{
	for (const char *text :
	     { "steer_flow", "ip >-> steer_flow", "flow >-> no_frag >-> steer_flow" })
		EXPECT_EQ(OfflineGroup(text, 1).program().shortcut.always, PFQ_STEERS_FLOW) << text;
	EXPECT_EQ(OfflineGroup("udp >-> steer_flow", 1).program().shortcut.always, PFQ_UNKNOWN);
}

} // namespace
