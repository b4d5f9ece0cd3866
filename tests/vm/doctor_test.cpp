// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Each check of pfq doctor, provoked, and cured by pfq tune or by its own advice.
#include <boost/json.hpp>

#include <csignal>

#include "fixtures.hpp"
#include "host/machine.hpp"

using testing::ContainsRegex;
using testing::StartsWith;
namespace json = boost::json;

namespace {

// By check, and by "CHECK DEVICE": "LEVEL: TEXT", and each step of the cure on a line of its own.
std::map<std::string, std::string> examine(const std::string &arguments)
{
	const Result result = run("pfq doctor --json " + arguments);
	const json::value all = json::parse(result.out);
	std::map<std::string, std::string> findings;

	for (const json::value &finding : all.as_array()) {
		const std::string check(finding.at("check").as_string());
		std::string &text = findings[check];

		text = std::string(finding.at("level").as_string()) + ": " +
		       finding.at("text").as_string().c_str();
		for (const json::value &step : finding.at("cure").as_array())
			text += "\n" + std::string(step.as_string());
		findings[check + " " + finding.at("device").as_string().c_str()] = text;
	}
	EXPECT_EQ(result.status, result.out.find("\"problem\"") == std::string::npos ? 0 : 1);
	return findings;
}

class Doctor : public Veth {
protected:
	void TearDown() override
	{
		write_line(huge_pages_file, "0");
		Veth::TearDown();
	}
};

// With the driver's own defaults, and two queues. The next test gets a fresh driver.
class DoctorOnIgb : public Doctor {
protected:
	void SetUp() override
	{
		Doctor::SetUp();
		sh("nic igb stock && ethtool -L igb combined 2 && ethtool -G igb rx 256");
	}

	void TearDown() override
	{
		sh("rmmod igb");
		Doctor::TearDown();
	}

	static std::string interrupts()
	{
		return sh(
			"for n in $(awk -F: '/igb-(rx|TxRx)-/ { print $1 }' /proc/interrupts); do "
			"cat /proc/irq/$n/smp_affinity_list; done | xargs");
	}
};

TEST_F(DoctorOnIgb, FindsWhatIsWrongWithAFreshNicAndTuneCuresIt)
{
	sh("echo 2 >/sys/class/net/igb/queues/rx-1/rps_cpus && ethtool -A igb autoneg off rx on tx "
	   "on && "
	   "ip link set igb down");

	// As it has in Linux 7.3.
	const bool has_key = run("ethtool -x igb | grep -E '^([0-9a-f]{2}:){39}'").status == 0;
	const std::string set_key =
		has_key ? sh("echo ethtool -X igb hkey $(printf 6d:5a:%.0s {1..19})6d:5a") : "";
	auto before = examine("igb");

	EXPECT_THAT(before["driver"],
		    ContainsRegex("^note: igb takes the tap path: .*\npfq-omatic --install igb"));
	EXPECT_THAT(before["link"], StartsWith("problem: the device is down"));
	EXPECT_THAT(before["gro"], StartsWith("ok: on, and off while a group"));
	EXPECT_THAT(before["rss"], ContainsRegex(has_key ? "^problem: the key is not symmetric" :
							   "^note: .*\npfq tune --queues 1 igb"));
	EXPECT_THAT(before["rps"], StartsWith("problem: RPS reorders"));
	EXPECT_THAT(before["ring"], StartsWith("problem: 256 of 4096"));
	EXPECT_THAT(before["pause"], StartsWith("problem: pause frames"));
	EXPECT_THAT(before["huge-pages"], StartsWith("problem: 0 of 0 are free"));

	const std::string plan = sh("pfq tune --dry-run igb");

	EXPECT_EQ(
		plan,
		"ip link set igb up\n" + set_key +
			"echo 0 >/sys/class/net/igb/queues/rx-1/rps_cpus\nethtool -G igb rx 4096\n"
			"ethtool -A igb autoneg off rx off tx off\necho 8 >" +
			std::string(huge_pages_file) + "\n");
	EXPECT_EQ(examine("igb"), before);
	EXPECT_THAT(run("setpriv --bounding-set -net_admin pfq tune igb").err,
		    HasSubstr("needs CAP_NET_ADMIN"));
	EXPECT_EQ(sh("pfq tune igb"), plan);
	EXPECT_THAT(sh("ethtool -g igb; ethtool -a igb"),
		    ContainsRegex("Current.*RX:\t+4096.*TX:\t+off"));
	EXPECT_THAT(sh("pfq doctor igb"), ContainsRegex("ok +ring +4096 of 4096"));
	EXPECT_EQ(sh("pfq tune igb"), "");
}

TEST_F(DoctorOnIgb, WeighsInterruptsAgainstWorkersAndTheNumaNode)
{
	{
		Process unpinned("pfq capture -i igb --queue-size 1M");

		unpinned.await_err("capturing");
		EXPECT_THAT(examine("igb")["workers"], StartsWith("note: they are not pinned"));
	}

	Process capture("pfq capture -i igb --queue-size 1M --cpus 1");

	capture.await_err("capturing");
	EXPECT_THAT(examine("igb")["interrupts"],
		    StartsWith("problem: they can run on CPU 1, and interrupt the workers"));
	sh("pfq tune igb");
	EXPECT_EQ(interrupts(), "0 0\n");
	EXPECT_THAT(examine("igb --worker-cpus 0-1")["interrupts"],
		    StartsWith("problem: 2 are on CPU 0"));

	sh("echo 0 >/sys/class/net/igb/device/numa_node");
	EXPECT_THAT(examine("igb --irq-cpus 1")["queues"],
		    StartsWith("problem: 2 in use, and 1 wanted"));
	run("pfq tune igb --irq-cpus 0,1 --queues 3");
	EXPECT_EQ(interrupts(), "0 1 0\n");

	auto remote = examine("igb");

	EXPECT_THAT(remote["interrupts"],
		    StartsWith("problem: they can run on CPU 1, away from the NIC's NUMA"));
	EXPECT_THAT(remote["workers"],
		    StartsWith("problem: some run on CPU 1, away from the NIC's NUMA"));
	EXPECT_THAT(run("pfq tune igb --queues 99").err, HasSubstr("cannot have 99 queues"));
	sh("echo -1 >/sys/class/net/igb/device/numa_node");

	const Process balancer("cp /bin/sleep $TMPDIR/irqbalance && exec $TMPDIR/irqbalance 600");

	EXPECT_TRUE(eventually([] { return is_running("irqbalance"); }));
	EXPECT_THAT(examine("igb")["irqbalance"], StartsWith("note: it is running"));
}

TEST_F(DoctorOnIgb, LooksAtThePortsOfABondAndTheirMtu)
{
	sh("modprobe bonding max_bonds=0 && ip link add both up mtu 4000 type bond mode balance-rr "
	   "&& "
	   "for port in igb near; do ip link set $port down && ip link set $port master both; done "
	   "&& "
	   "ip link set near mtu 1500");

	std::optional<Process> capture(
		std::in_place, "pfq capture -i both -t 3 --queue-size 1M -p steer_rx_queue");

	capture->await_err("capturing");

	auto findings = examine("both");

	EXPECT_THAT(sh("pfq status"), ContainsRegex("both is a bond of (igb, near|near, igb)\n"));
	capture.reset();
	EXPECT_THAT(findings["driver"],
		    ContainsRegex("tap path: on its port .*\npfq-omatic --install igb"));
	EXPECT_EQ(findings["bond"], "ok: in mode balance-rr, every port receives");
	EXPECT_EQ(findings["mtu both"], "ok: 4000");
	EXPECT_THAT(findings["mtu near"], ContainsRegex("^problem: .*\nip link set near mtu 4000"));
	// Linux 6.1 does not tell what a driver's XDP can do.
	if (run("genl ctrl get name netdev").status == 0) {
		EXPECT_THAT(findings["mtu igb"], StartsWith("note: 4000 is too large for the xdp"));
	}
	EXPECT_THAT(findings["steering igb"], ContainsRegex("^note: group [0-9]+ steers by queue"));
	EXPECT_THAT(findings["ring igb"], StartsWith("problem: 256 of 4096"));
	EXPECT_FALSE(findings.contains("ring both"));
	EXPECT_THAT(sh("pfq tune both"), HasSubstr("ethtool -G igb rx 4096"));
	EXPECT_THAT(run("pfq doctor both").out, ContainsRegex("ok +ring +igb: 4096 of 4096"));
	sh("ip link delete both");
}

TEST_F(Doctor, FindsLroAndAnAsymmetricKeyAndItsAdviceIsWhatTuneDoes)
{
	for (const std::string cure :
	     { "pfq tune --dry-run testnic | sh -e", "pfq tune testnic" }) {
		sh("insmod " + built("tests", "testnic.ko") +
		   " && ip link set testnic up && ethtool -K testnic lro on");

		auto before = examine("testnic");

		EXPECT_THAT(before["lro"], StartsWith("problem: the NIC merges frames"));
		EXPECT_THAT(before["rss"], StartsWith("problem: the key is not symmetric"));
		sh(cure);

		auto after = examine("testnic");

		EXPECT_EQ(after["lro"], "ok: off");
		EXPECT_EQ(after["rss"], "ok: symmetric");
		sh("rmmod testnic");
	}
}

TEST_F(Doctor, FindsReadersOnSmallPagesAndALinkWithNoCarrier)
{
	std::optional<Member> member(std::in_place, pfq::join_options{ .sources = { "near" } });

	sh("ip link set far down");

	auto findings = examine("near");

	EXPECT_THAT(findings["link"], StartsWith("problem: there is no carrier"));
	EXPECT_THAT(findings["huge-pages"],
		    ContainsRegex("^problem: .* are on small pages\necho 2 >"));
	sh("ip link set far up && pfq tune near");
	EXPECT_THAT(examine("near")["huge-pages"], ContainsRegex("^note: .*restart the workers"));
	member.emplace(pfq::join_options{ .sources = { "near" } });
	EXPECT_EQ(examine("near")["huge-pages"], "ok: 0 of 2 are free");
	EXPECT_THAT(sh("pfq status"), ContainsRegex(" 4096 +huge "));
}

TEST_F(Doctor, NotesGroOnlyUnderGroupsThatDoNotTurnItOff)
{
	sh("ethtool -K near gro on");
	{
		const Member named({ .sources = { "near" } });

		EXPECT_EQ(examine("near")["gro"], "ok: off");
	}

	const Member on_any({ .sources = { "any" } });

	EXPECT_THAT(examine("near")["gro"], ContainsRegex("^note: .*\nethtool -K near rx-gro off"));
}

TEST_F(Doctor, FindsARebuiltDriverThatIsHeldOnTheTap)
{
	sh("nic virtio_net rebuilt");
	EXPECT_EQ(examine("virtio_net")["driver"],
		  "ok: virtio_net is rebuilt, and takes the driver path");

	const Member on_tap({ .sources = { "virtio_net" }, .ingress = PFQ_INGRESS_TAP });

	EXPECT_THAT(examine("virtio_net")["driver"],
		    HasSubstr("tap path: a group asked for that path"));
}

TEST_F(Doctor, FindsNoModuleUnlessItLoadsOnDemand)
{
	const std::string module = built("kernel", "pfq.ko");
	const std::string loader = write_file(
		"module-loader", "#!/bin/sh\n/sbin/modinfo -F alias " + module +
					 " | grep -qx -- \"$3\" && /sbin/insmod " + module);

	sh("nic unload && unload-pfq");
	EXPECT_THAT(examine("near")["module"],
		    StartsWith("problem: cannot open /dev/pfq: the pfq module is not loaded"));
	sh("chmod +x " + loader + " && echo " + loader + " >/proc/sys/kernel/modprobe");
	EXPECT_THAT(sh("pfq status"), HasSubstr("not loaded"));
	EXPECT_THAT(examine("near")["module"], StartsWith("ok: version"));
	sh("echo /run/modprobe >/proc/sys/kernel/modprobe");
}

} // namespace
