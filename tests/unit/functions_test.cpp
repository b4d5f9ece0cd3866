// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <gtest/gtest.h>

#include "engine/offline_group.hpp"
#include "frames.hpp"

using namespace frames;

namespace {

const Layer web4 = ip("10.0.0.1", "10.0.0.2", tcp(1024, 80));
const Layer dns6 = ip("fd00::1", "fd00::2", extension(0, extension(60, udp(53, 1024))));

TEST(Functions, FiltersHaveATrueAndAFalseCase)
{
	const std::tuple<const char *, Layer, Layer> cases[] = {
		{ "ip", vlan(1, vlan(2, web4), 0x88a8), dns6 },
		{ "ip6", pppoe(dns6), web4 },
		{ "tcp", mpls(1, mpls(2, web4)), dns6 },
		{ "udp", vntag(dns6), web4 },
		{ "port 80", web4, dns6 },
		{ "port 53", dns6,
		  fragments("10.0.0.1", "10.0.0.2", udp(53, 53, Bytes(99, 0)), 1, 8)[1] },
		{ "filter (is_ip xor is_udp xor has_port 53)", web4, dns6 },
	};

	for (const auto &[program, passes, dropped] : cases) {
		EXPECT_TRUE(OfflineGroup(program, 1).run(ether(passes)).passed) << program;
		EXPECT_FALSE(OfflineGroup(program, 1).run(ether(dropped)).passed) << program;
	}
}

TEST(Functions, SteeringIsSymmetricAndTheSameOnEveryWayThroughTheEngine)
{
	const auto hash = [](const char *program, const Layer &packet) {
		return OfflineGroup(program, 1).run(ether(packet)).verdict.labels.hash;
	};
	const Layer reply = ip("10.0.0.2", "10.0.0.1", tcp(80, 1024), { .option_words = 2 });
	const Layer other = ip("10.0.0.1", "10.0.0.2", tcp(1025, 80));

	EXPECT_EQ(hash("steer_flow", web4), hash("ip >-> steer_flow", web4));
	EXPECT_EQ(hash("steer_flow", web4), hash("steer_flow", vlan(7, reply)));
	EXPECT_NE(hash("steer_flow", web4), hash("steer_flow", other));
	EXPECT_EQ(hash("steer_ip", reply), hash("steer_ip", other));
}

} // namespace
