// SPDX-License-Identifier: GPL-2.0-only OR MIT
// How pfq-omatic swaps a running driver. tests/packages installs one through DKMS.
#include "fixtures.hpp"

using std::filesystem::exists;
using testing::ContainsRegex;

namespace {

const std::string omatic = PFQ_TOP "/tools/pfq-omatic/pfq-omatic ";

TEST(Omatic, FindsADevicesDriverAndWarnsOfTheDefaultRouteAboveIt)
{
	sh("nic virtio_net rebuilt && ip link add link virtio_net name uplink up type vlan id 7 && "
	   "ip route add default dev uplink");
	for (const char *action : { "--install", "--restore" }) {
		const Result result = run(omatic + action + " virtio_net </dev/null");

		EXPECT_EQ(result.status, 1);
		EXPECT_THAT(result.err,
			    ContainsRegex("uplink carries the default route.*nothing was changed"));
	}
	EXPECT_THAT(
		run(omatic + "--restore virtio_net-far").err,
		ContainsRegex("the driver of virtio_net-far is e1000\n.*already the stock driver"));
	EXPECT_TRUE(exists("/sys/module/pfq/holders/virtio_net"));
	sh(omatic + "--restore --yes virtio_net");
	EXPECT_FALSE(exists("/sys/module/pfq/holders/virtio_net"));
	EXPECT_EQ(sh("ip -o link show up | grep -c 02:00:00:00:03:01"), "1\n");
	sh("rmmod virtio_net");
}

TEST(Omatic, ReloadsADriverUnderItsHolderAndPutsThatBackAlsoOnFailure)
{
	if (run("modprobe --dry-run irdma").status != 0)
		GTEST_SKIP() << "this kernel has no irdma";

	const std::string rmmod =
		write_file("rmmod", "#!/bin/sh\n[ $1 != i40e ] && exec /sbin/rmmod $1");

	sh("nic i40e rebuilt && modprobe irdma && chmod +x " + rmmod);

	const Result busy = run("PATH=$(dirname " + rmmod + "):$PATH " + omatic + "--restore i40e");

	EXPECT_EQ(busy.status, 1);
	EXPECT_THAT(busy.err, ContainsRegex("and with it irdma\n.*i40e cannot be unloaded"));
	EXPECT_TRUE(exists("/sys/module/pfq/holders/i40e"));
	EXPECT_TRUE(exists("/sys/module/i40e/holders/irdma"));

	sh(omatic + "--restore i40e");
	EXPECT_FALSE(exists("/sys/module/pfq/holders/i40e"));
	EXPECT_TRUE(exists("/sys/module/i40e/holders/irdma"));
	sh("rmmod irdma ice i40e && rm " + rmmod);
}

} // namespace
