// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The benchmark for real NICs, on an emulated one. Its figures are not judged.
#include "fixtures.hpp"

using testing::ContainsRegex;

namespace {

const std::string bench = PFQ_TOP "/tests/bench/hardware ";

TEST(Bench, MeasuresWhatThePortCanDoAndLeavesItAsItWas)
{
	const std::string settings = "ethtool -k virtio_net; ip link show virtio_net; "
				     "cat /sys/class/net/virtio_net/threaded";

	sh("nic virtio_net stock");

	const std::string before = sh(settings);
	const auto [status, report, err] =
		run("ONLY=PFQ " + bench + "virtio_net virtio_net-far 5000 200");

	EXPECT_EQ(status, 0) << err;
	EXPECT_THAT(report, ContainsRegex("PFQ tap, steer_flow( +[0-9]+){3}"));
	EXPECT_THAT(report, ContainsRegex("PFQ driver, steer_flow [^\n]*pfq-omatic"));
	EXPECT_THAT(report, ContainsRegex(has_xdp_path() ? "PFQ xdp, steer_flow( +[0-9]+){3}" :
							   "PFQ xdp, steer_flow [^\n]*BTF"));
	EXPECT_EQ(sh(settings), before);
}

TEST(Bench, FailsIfNoRowIsChosen)
{
	sh("nic virtio_net stock");

	const Result result = run("ONLY=pfq-typo " + bench + "virtio_net virtio_net-far");

	EXPECT_EQ(result.status, 1);
	EXPECT_THAT(result.err, HasSubstr("no row's name matches 'pfq-typo'"));
}

TEST(Bench, RefusesAPortThatIsInUseOrIsNoNic)
{
	sh("nic virtio_net stock && ip address add 10.9.0.1/24 dev virtio_net");
	EXPECT_THAT(run(bench + "virtio_net virtio_net-far").err, HasSubstr("has an address"));
	sh("ip address flush dev virtio_net");
	EXPECT_THAT(run(bench + "virtio_net lo").err, HasSubstr("'lo' is not a NIC"));
	EXPECT_THAT(run(bench + "virtio_net virtio_net").err, HasSubstr("two different ports"));
}

} // namespace
