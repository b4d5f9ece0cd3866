// SPDX-License-Identifier: GPL-2.0-only OR MIT
// libpcap-pfq, as far as it goes without the module.
#include <gmock/gmock.h>

#include <regex>
#include <set>
#include <sstream>

#include "captures.hpp"
#include "live.hpp"

using testing::HasSubstr;

namespace {

const std::string layer = PFQ_OUTPUT "/lib/libpcap-pfq.so";

std::set<std::string> exported(const std::string &library)
{
	std::istringstream names(sh("nm -D --defined-only --format=just-symbols " + library));

	return { std::istream_iterator<std::string>(names), {} };
}

TEST(PcapLayer, AccountsForEveryHandleFunctionOfTheInstalledLibpcap)
{
	// A dead Ethernet handle already gives the right answer.
	const std::set<std::string> left_to_libpcap{ "pcap_file", "pcap_geterr", "pcap_perror",
						     "pcap_get_required_select_timeout" };
	const std::set<std::string> theirs =
		exported("$(pkg-config --variable=libdir libpcap)/libpcap.so");
	const std::set<std::string> ours = exported(layer);
	const std::string header =
		sh("echo '#include <pcap/pcap.h>' | cc -E -P $(pkg-config --cflags libpcap) -");
	const std::regex takes_handle(R"((\w+)\s*\([^();]*\bpcap_t\s*\*)");
	unsigned count = 0;

	for (auto at = std::sregex_iterator(header.begin(), header.end(), takes_handle);
	     at != std::sregex_iterator(); ++at) {
		const std::string name = (*at)[1];

		count += theirs.contains(name) ? 1 : 0;
		EXPECT_TRUE(!theirs.contains(name) ||
			    ours.contains(name) != left_to_libpcap.contains(name))
			<< name;
	}
	EXPECT_GE(count, 45U);

	std::set<std::string> added;

	std::ranges::set_difference(ours, theirs, std::inserter(added, added.end()));
	EXPECT_THAT(added,
		    testing::UnorderedElementsAre("dlopen", "pcap_fanout", "pcap_get_channels",
						  "pcap_set_channels", "pcap_channel_getaffinity",
						  "pcap_channel_setaffinity"));
}

TEST(PcapLayer, FilesReadAndWriteAsWithoutIt)
{
	const std::string file = write_capture("mixed.pcap", frames::mixed_traffic());

	for (const char *arguments :
	     { " -nvve", " -w - udp", " -d tcp port 80", " -n no such filter" }) {
		const Result plain = run("tcpdump -r " + file + arguments);
		const Result preloaded =
			run("LD_PRELOAD=" + layer + " PFQ_GROUP=1 PCAP_CAPLEN=20 tcpdump -r " +
			    file + arguments);

		EXPECT_EQ(preloaded.status, plain.status);
		EXPECT_EQ(preloaded.out, plain.out);
		EXPECT_EQ(preloaded.err, plain.err);
	}
}

TEST(PcapLayer, ABadFileFailsActivationWithFileLineAndCause)
{
	const std::vector<std::pair<std::string, std::string>> cases{
		{ "# fine\n\ncolour = red", ":3: unknown key 'colour'" },
		{ "\xef\xbb\xbf# fine\r\n\r\nCAPLEN = big\r\n",
		  ":3: 'big' is not a number from 1 to" },
		{ "caplen = 1\rcaplen@x = 1", ":2: 'x' is not a number from 0 to 65535" },
		{ "def_group = 65536", ":1: '65536' is not a number from 0 to 65535" },
		{ "def_group = -1", ":1: '-1' is not a number" },
		{ "def_group = 1, 2", ":1: '1, 2' is not a number" },
		{ "def_group =", ":1: '' is not a number" },
		{ "def_group@3 = 1", ":1: def_group takes no '@'" },
		{ "def_group = 1\ndef_group = 2", "bad.conf:1 gives this another value" },
		{ "steer_flow", ":1: 'steer_flow' is not 'key = value'" },
		{ "caplen = 64\n> main = ip\n\n>   >-> steer_flwo", ":4:9: " },
		{ "\nfanout@7 = hsah", ":2: line 1, column 1: " },
		{ "fanout = @/no/such.pfq", ":1: cannot read /no/such.pfq" },
		{ "fanout = lb", ":1: a fan-out needs a group for lo" },
		{ "group_eth 0 = 1", ":1: 'eth 0' is not a device's name" },
		{ "combined_channels = 2", ":1: combined_channels needs a device" },
		{ "irq@eth0 = 2", ":1: name a device and a channel" },
		{ "irq@eth0.0 = 2,", ":1: '2,' is not a list" },
		{ "rx_slots = 2000000000", ":1: a queue has room for" },
		{ "\x1b[2J = 1", "unknown key '?[2J'" },
		{ std::string("c\0a\0p\0", 6), " has NUL bytes" },
		{ std::string(9 << 20, '#'), " is over the limit of 8 MiB" },
	};

	for (const auto &[content, message] : cases) {
		const std::string path = write_file("bad.conf", content);
		const std::string failure = Live::failure("pfq:lo", { { "PFQ_CONFIG", path } });

		EXPECT_THAT(failure, testing::StartsWith("-1: " + path));
		EXPECT_THAT(failure, HasSubstr(message));
	}
}

TEST(PcapLayer, ABadVariableOrNameFailsActivationWithItsCause)
{
	const std::string config = write_file("program.conf", "def_group = 1\n> steer_flow");
	const std::string program = write_file("bad.pfq", "ip >->\r\n  tpc");
	const std::vector<std::array<std::string, 4>> cases{
		{ "lo", "PFQ_GROUP", "all", "PFQ_GROUP: 'all' is not a number" },
		{ "lo", "PFQ_LANG", "ip >-> nope", "PFQ_LANG: line 1, column 8: " },
		{ "lo", "PFQ_LANG", "@" + program, program + ":2:3: " },
		{ "lo", "PFQ_CONFIG", "/no/such", "cannot read /no/such: No such file" },
		{ "lo", "PCAP_CONFIG", "/", "cannot read /: Is a directory" },
		{ "lo", "PCAP_CONFIG", config, config + ": AF_PACKET's fan-outs are" },
		{ "lo", "PCAP_DRIVER", "pqf", "PCAP_DRIVER: there is no driver 'pqf'" },
		{ "lo", "PCAP_FANOUT", "hash", "PCAP_FANOUT: a fan-out needs a group for lo" },
		{ "lo", "PCAP_GROUP_lo", "1.5", "PCAP_GROUP_lo: '1.5' is not a number" },
		{ "lo", "PCAP_IRQ_lo", "0", "PCAP_IRQ_lo: name a device and a channel" },
		{ "pfq:lo", "PFQ_WEIGHT", "256",
		  "PFQ_WEIGHT: '256' is not a number from 1 to 255" },
		{ "pfq:lo", "PFQ_CLASS", "64", "PFQ_CLASS: '64' is not a list" },
		{ "pfq:lo", "PFQ_EXCLUSIVE", "maybe", "PFQ_EXCLUSIVE: 'maybe' is neither" },
		{ "pfq::", "PFQ_GROUP", "1", "'pfq::' lacks a device's name" },
		{ "pfq:lo^", "PFQ_GROUP", "1", "'pfq:lo^' lacks a device's name" },
	};

	for (const auto &[name, variable, value, message] : cases)
		EXPECT_THAT(Live::failure(name, { { variable, value } }),
			    HasSubstr("-1: " + message));
}

TEST(PcapLayer, WithoutTheModuleAskingForPfqIsAnErrorAndNoFallback)
{
	if (std::filesystem::exists("/dev/pfq"))
		GTEST_SKIP() << "this machine has the module loaded";

	const Result result = run("pfq exec -- tcpdump -i lo -c 1");

	EXPECT_EQ(result.status, 1);
	EXPECT_THAT(result.err, HasSubstr("the pfq module is not loaded"));
}

TEST(PfqExec, SetsTheEnvironmentAndBecomesTheCommand)
{
	const Result result = run(
		R"(pfq exec -g 7 -p 'ip >-> steer_flow' -- sh -c 'echo "$PCAP_DRIVER $PFQ_GROUP $PFQ_LANG $LD_PRELOAD $0"; exit 9' '$(x) {}')");

	EXPECT_EQ(result.status, 9);
	EXPECT_EQ(result.out, "pfq 7 ip >-> steer_flow " + layer + ".1 $(x) {}\n");
	EXPECT_EQ(run("pfq exec").status, 2);
	EXPECT_EQ(run("pfq exec -n 0 -- true").status, 2);
	EXPECT_THAT(run("pfq exec -p nope -- true").err, HasSubstr("line 1, column 1"));
	EXPECT_THAT(run("pfq exec -- no-such-program").err,
		    HasSubstr("cannot run no-such-program"));
}

} // namespace
