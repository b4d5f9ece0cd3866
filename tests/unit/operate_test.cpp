// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The file of pfq serve, and pfq doctor on machines larger than the VM.
#include <gmock/gmock.h>
#include <pfq/pfq.h>

#include <random>

#include "cmd/doctor/checks.hpp"
#include "shell.hpp"
#include "util/text.hpp"

using testing::HasSubstr;

namespace {

Result check_config(const std::string &text)
{
	return run("pfq serve --check " + write_file("serve.toml", text).string());
}

TEST(ServeFile, IsReadAsPeopleSaveAndTypeIt)
{
	write_file("ids.pfq", "main = steer_flow\r\n");
	for (const char *text : {
		     "[group.42]\nsources = [\"eth0\"]",
		     "\xef\xbb\xbf# mine\r\n\r\n[ Group . 42 ]\r\n\tSOURCES=' eth0/1 "
		     "'\r\nDirection = \"Both\"\r\n",
		     "[group.0]\nsources = 'any'\nprogram = '@ids.pfq'\nkey = 0xff\n",
		     "[group.1]\nsources = 'a'\nprogram = '''\n-- #1\nmain = udp\n'''\negress = "
		     "'b'",
	     }) {
		const Result result = check_config(text);

		EXPECT_EQ(result.status, 0) << text;
		EXPECT_EQ(result.out + result.err, "");
	}
}

TEST(ServeFile, AFaultIsNamedWithItsLine)
{
	const std::string head = "[group.42]\nsources = 'eth0'\n";
	const std::pair<std::string, std::string> cases[] = {
		{ "# nothing\n", "has no group" },
		{ "sources = 'eth0'", ":1: 'sources' belongs under a heading" },
		{ "[group.ids]\nsources = 'eth0'", ":1: a group's name is its id" },
		{ "[group.65536]\nsources = 'eth0'", "from 0 to 65535" },
		{ "[[group]]\nid = 1", "takes a table, as in [group.42]" },
		{ "[group.42]\n", ":1: group 42 has no sources" },
		{ "[group.42]\nsources = eth0", "serve.toml:2: " },
		{ "[group.42]\nsources = 'eth0/x'", ":2: 'eth0/x' is not a source" },
		{ head + "[group.042]\nsources = 'eth1'", "group 42 is given twice" },
		{ head + "Sources = 'eth1'", "sources is given twice" },
		{ head + "progam = 'udp'", ":3: unknown key 'progam'" },
		{ head + "program = 'udp >-> 5'", ":3: in program: line 1, column 9" },
		{ head + "program = '@absent.pfq'", "absent.pfq: No such file" },
		{ head + "filter = 'tcp prot 80'", ":3: in filter: " },
		{ head + "exclusive = 'yes'", ":3: exclusive takes true or false" },
		{ head + "direction = 'up'", "one of \"both\", \"in\", \"out\"" },
		{ head + "egress = ['a', 'a']", "names a twice" },
		{ head + "egress = { weight = 2 }", "takes a device" },
		{ head + "egress = { device = 'a', weight = 256 }", "a number from 1 to 255" },
		{ head + "egress = { device = 'a', classes = 63 }", "a number from 0 to 62" },
		{ std::string("[\0g\0", 4), "save it as UTF-8" },
		{ head + std::string(2 << 20, '\n'), "larger than 1 MiB" },
		{ head + "a" + std::string(5000, '.'), "over 4096 dots" },
		{ head + "a = " + std::string(100000, '['), "nested" },
	};

	for (const auto &[text, message] : cases) {
		const Result result = check_config(text);

		EXPECT_EQ(result.status, 1) << message;
		EXPECT_THAT(result.err, HasSubstr(message));
	}
}

Cpus cpus(const std::string &list)
{
	const std::vector<unsigned> all =
		to_numbers(list, last_cpu).value_or(std::vector<unsigned>());

	return { all.begin(), all.end() };
}

Finding finding(const std::string &name, const Facts &facts, const Wishes &wishes = {})
{
	return std::ranges::find(checks(), name, &Check::name)->run(facts, wishes);
}

TEST(Checks, InterruptsGoInTurnToTheLocalCpusThatNoWorkerHas)
{
	Facts facts{ .queues = 4,
		     .online = cpus("0-63"),
		     .local = cpus("16-31,48-63"),
		     .workers = cpus("19-31,48-63") };
	std::string commands;

	for (int irq = 100; irq < 104; irq++)
		facts.interrupts.push_back({ irq, facts.online });
	for (const Finding::Step &step : finding("interrupts", facts).cure)
		commands += step.command.substr(5, step.command.rfind('/') - 5) + ", ";
	EXPECT_THAT(finding("interrupts", facts).text, HasSubstr("CPU 0-15,32-47, away from"));
	EXPECT_EQ(commands,
		  "16 >/proc/irq/100, 17 >/proc/irq/101, 18 >/proc/irq/102, 16 >/proc/irq/103, ");
}

TEST(Checks, TheMtuIsWeighedAgainstTagsTheBondAndXdp)
{
	const auto nic = [](unsigned mtu, std::uint64_t length_errors = 0,
			    const std::optional<Link> &bond = {}) {
		return Facts{
			.driver = "igb",
			.path = "tap",
			.link = { .name = "eth0", .length_errors = length_errors, .mtu = mtu },
			.settings = { .multi_buffer_xdp = false },
			.bond = bond
		};
	};
	const std::tuple<Facts, Finding::Level, std::string> cases[] = {
		{ nic(1500), Finding::note, "two VLAN tags" },
		{ { .driver = "igb",
		    .rebuilt = true,
		    .link = { .mtu = 1508 },
		    .settings = { .multi_buffer_xdp = false } },
		  Finding::ok,
		  "1508" },
		{ nic(1508, 7), Finding::note, "dropped 7 frames for their length" },
		{ nic(1508), Finding::note, "too large for the xdp path" },
		{ nic(9000, 7), Finding::note, "too large for the xdp path" },
		{ nic(1500, 0, Link{ .mtu = 1500 }), Finding::ok,
		  "1500" }, // the bond's own finding says it
		{ nic(1500, 0, Link{ .mtu = 9000 }), Finding::problem, "less than its bond's" },
		{ { .link = { .mtu = 1500 } }, Finding::ok, "1500" }, // a virtual device
		{ { .driver = "ice", .path = "tap", .link = { .mtu = 9000 } },
		  Finding::ok,
		  "9000" },
	};

	for (const auto &[facts, level, text] : cases) {
		EXPECT_EQ(finding("mtu", facts).level, level) << text;
		EXPECT_THAT(finding("mtu", facts).text, HasSubstr(text));
	}
}

TEST(Checks, SteeringByQueueNeedsASymmetricKeyAndAWorkerForEachQueue)
{
	const auto nic = [](bool symmetric, const std::vector<Facts::Group> &groups) {
		return Facts{ .groups = groups,
			      .settings = { .rss = NicSettings::Rss{ .symmetric_input =
									     symmetric } },
			      .queues = 8 };
	};
	const std::tuple<Facts, Finding::Level, std::string> cases[] = {
		{ nic(true, { { 1, 8, false } }), Finding::ok,
		  "steer_rx_queue gives it one, with 8" },
		{ nic(true, { { 1, 8, true } }), Finding::ok, "queue has one writer" },
		{ nic(false, { { 1, 8, true } }), Finding::note, "different workers" },
		{ nic(true, { { 1, 4, true }, { 2, 8, true } }), Finding::note, "several writers" },
		{ nic(true, { { 1, 8, true }, { 2, 9, true } }), Finding::note,
		  "some get nothing" },
	};

	for (const auto &[facts, level, text] : cases) {
		EXPECT_EQ(finding("steering", facts).level, level) << text;
		EXPECT_THAT(finding("steering", facts).text, HasSubstr(text));
	}
}

TEST(Checks, AModuleOfAnotherVersionIsAProblem)
{
	EXPECT_EQ(finding("module", { .module_version = pfq_version() }).level, Finding::ok);
	EXPECT_EQ(finding("module", { .module_version = "0.0.1" }).level, Finding::problem);
}

TEST(Checks, ADevicesNameStaysOneWordInACure)
{
	const std::string name = "a'$(b);c";
	const std::string cure = finding("link", { .link = { .name = name } }).cure.at(0).command;

	EXPECT_EQ(sh("ip() { printf %s \"$3\"; }; " + cure), name);
}

// A model stands for the ports: the receiver's capacity, and the sender's top and paced speeds.
TEST(BenchSearch, FindsTheHighestRateWithNoLossOrNamesTheLimit)
{
	const auto search = [](int capacity, int top, int paced) {
		return sh("capacity=" + std::to_string(capacity) + " top=" + std::to_string(top) +
			  " paced=" + std::to_string(paced) +
			  "; . " PFQ_TOP R"(/tests/bench/rates.sh
			cat() { echo 10000; } # the link's speed
			trial() {
				offered=$(($1 ? ($1 < paced ? $1 : paced) : top)) sent=$offered
				arrived=$((sent > capacity ? capacity / 2 : sent))
			}
			search && printf %s "$rate")");
	};

	for (const int capacity : { 200'000, 3'000'000, 9'900'000 }) {
		const std::string found = search(capacity, 10'000'000, 10'000'000);

		EXPECT_THAT(found, testing::EndsWith("  "));
		EXPECT_LE(std::stoi(found), capacity);
		EXPECT_GE(std::stoi(found), 0.98 * capacity);
	}
	EXPECT_EQ(search(20'000'000, 5'000'000, 4'000'000), "5000000 S");
	EXPECT_EQ(search(4'500'000, 5'000'000, 4'000'000), "4000000 S");
	EXPECT_EQ(search(20'000'000, 14'880'000, 0), "14880000 L");
	EXPECT_EQ(search(0, 5'000'000, 5'000'000), "0  ");
}

TEST(Text, ListsOfNumbersSurviveTheRoundTrip)
{
	std::mt19937 random(6);

	for (int round = 0; round < 200; round++) {
		Cpus some{ static_cast<unsigned>(random() % 40) };

		while (random() % 20 != 0)
			some.insert(random() % 40);
		EXPECT_EQ(cpus(to_list(some)), some);
	}
	EXPECT_EQ(to_list({ 0, 1, 2, 4, 6, 7 }), "0-2,4,6-7");
}

} // namespace
