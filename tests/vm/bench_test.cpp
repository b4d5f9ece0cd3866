// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The benchmark for real NICs, on an emulated one. Its figures are not judged.
#include "fixtures.hpp"

using testing::ContainsRegex;

namespace {

std::string bench(const std::string &arguments)
{
	return "REPORT=" + (scratch() / "report").string() + " " PFQ_TOP "/tests/bench/hardware " +
	       arguments;
}

void free_the_ports()
{
	sh("nic virtio_net stock && ip address flush dev virtio_net");
}

TEST(Bench, ReportsWhatThePortCanDoAndLeavesItAsItWas)
{
	const std::string settings =
		"ethtool -k virtio_net; ethtool -g virtio_net; ip link show virtio_net; "
		"cat /sys/class/net/virtio_net/threaded";

	free_the_ports();

	const std::string before = sh(settings);
	const auto [status, out, err] = run("ONLY='^PFQ.*/60|Rate: PFQ tap' SECONDS_EACH=0.05 " +
					    bench("virtio_net virtio_net-far 5000 200"));
	const std::string report = read_file(scratch() / "report");

	EXPECT_EQ(status, 0) << err;
	EXPECT_THAT(out, ContainsRegex("by frame size.*PFQ tap, steer_flow +[0-9]+ .*by queues"));
	EXPECT_THAT(
		report,
		ContainsRegex("Kernel +Linux 6.*CPU .*IFACE +PCI ID 0x1af4.*driver virtio_net"));
	EXPECT_THAT(report, ContainsRegex("PFQ driver, steer_flow [^\n]*IFACE [^\n]*pfq-omatic"));
	EXPECT_THAT(report, ContainsRegex(has_xdp_path() ? "PFQ xdp, steer_flow +[0-9]+" :
							   "PFQ xdp, steer_flow [^\n]*BTF"));
	EXPECT_THAT(report,
		    ContainsRegex("by queues and workers +1 *\nPFQ tap, steer_flow +[1-9]"));
	EXPECT_THAT(report, testing::Not(ContainsRegex("virtio_net-far|02:00:00|0000:00")));
	EXPECT_EQ(sh(settings), before);
}

TEST(Bench, FailsIfNoRowIsChosenOrASettingIsBad)
{
	const std::pair<std::string, std::string> cases[] = {
		{ "ONLY=pfq-typo ", "no row's name matches 'pfq-typo'" },
		{ "QUEUES=1,2 ", "QUEUES is a list" },
		{ "QUEUES='1 64' ", "can have at most 1" },
		{ "SECONDS_EACH=0 ", "SECONDS_EACH is a number above 0" },
	};

	free_the_ports();
	for (const auto &[setting, message] : cases) {
		const Result result = run(setting + bench("virtio_net virtio_net-far"));

		EXPECT_EQ(result.status, 1);
		EXPECT_THAT(result.err, HasSubstr(message));
	}
}

TEST(Bench, RefusesAPortThatIsInUseOrIsNoNic)
{
	sh("nic virtio_net stock && ip address add 10.9.0.1/24 dev virtio_net");
	EXPECT_THAT(run(bench("virtio_net virtio_net-far")).err, HasSubstr("has an address"));
	sh("ip address flush dev virtio_net");
	EXPECT_THAT(run(bench("virtio_net lo")).err, HasSubstr("'lo' is not a NIC"));
	EXPECT_THAT(run(bench("virtio_net virtio_net")).err, HasSubstr("two different ports"));
}

} // namespace
