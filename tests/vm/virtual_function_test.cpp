// SPDX-License-Identifier: GPL-2.0-only OR MIT
// A tenant that captures on a virtual function of igb, in a namespace of its own.
#include "workers.hpp"

using namespace frames;

namespace {

constexpr Mac tenants_address{ 2, 0, 0, 0, 7, 1 };

// The parameter is the path, and so the build of igbvf.
class VirtualFunction : public testing::TestWithParam<std::string> {
protected:
	void SetUp() override
	{
		sh("nic igb stock && echo 0 >" + card + "/sriov_drivers_autoprobe && echo 1 >" +
		   card + "/sriov_numvfs");
		sh("nic igb stock && ip link set igb vf 0 mac 02:00:00:00:07:01 && echo 1 >" +
		   card + "/sriov_drivers_autoprobe");
		sh(GetParam() == "tap" ? "modprobe igbvf" :
					 "insmod " + built("drivers", "igbvf.ko"));
		sh("ip netns add tenant && ip netns exec tenant sysctl -q "
		   "net.ipv6.conf.default.disable_ipv6=1");
		sh("ip link set $(ls " + card + "/virtfn0/net) netns tenant name vf up");
		ASSERT_TRUE(eventually([] {
			return sh("ip -n tenant link show vf").find("LOWER_UP") !=
			       std::string::npos;
		}));
	}

	void TearDown() override
	{
		run("rmmod igbvf; ip netns delete tenant; echo 0 >" + card +
		    "/sriov_numvfs; nic igb stock");
	}

	const std::string card = "/sys/class/net/igb/device";
};

TEST_P(VirtualFunction, GetsItsOwnFramesAndRootSeesItFromTheHost)
{
	const std::string file = scratch() / "tenant.pcap";
	Running capture("ip netns exec tenant pfq capture -i vf -t 2 --json -w " + file);
	const auto tenant = [] {
		return boost::json::parse(sh("pfq status --all-namespaces --json"))
			.at("namespaces")
			.at(1);
	};
	std::vector<Bytes> own;

	for (unsigned i = 0; i < 100; i++) {
		own.push_back(numbered(i, 60 + 14 * i, 1000 + i, tenants_address));
		Wire("igb-far").send({ numbered(i), own.back() });
	}
	ASSERT_TRUE(soon([&] { return tenant().at("groups").at(0).at("seen") == 100; }))
		<< tenant();
	EXPECT_EQ(tenant().at("namespace"), "tenant");
	EXPECT_EQ(tenant().at("devices").at(0).at("path"), GetParam().c_str());
	EXPECT_THAT(sh("pfq status --all-namespaces"), HasSubstr("\nNamespace tenant\n"));
	EXPECT_THAT(sh("pfq status"), HasSubstr("There is no group"));
	EXPECT_THAT(run(as_nobody + public_pfq() + " status --all-namespaces").err,
		    HasSubstr("only root"));
	EXPECT_EQ(capture.packets_at_the_end(), 100);

	const std::vector<Bytes> captured = read_capture(file);

	ASSERT_EQ(captured.size(), own.size());
	for (std::size_t i = 0; i < own.size(); i++)
		ASSERT_TRUE(captured[i] == own[i])
			<< "frame " << i << " has " << captured[i].size()
			<< " bytes, and differs at "
			<< std::ranges::mismatch(captured[i], own[i]).in1 - captured[i].begin();
}

INSTANTIATE_TEST_SUITE_P(Igb, VirtualFunction, testing::Values("tap", "driver"),
			 [](const auto &each) { return each.param; });

} // namespace
