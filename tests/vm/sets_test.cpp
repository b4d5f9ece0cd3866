// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Sets in the module, and the other functions for security work as an application meets them.
#include <csignal>
#include <future>

#include "fixtures.hpp"
#include "live.hpp"

using namespace frames;
using testing::ElementsAre;

namespace {

using Sets = Veth;
using ServerNames = Veth;

std::string blocking(const std::string &list, const std::string &rest = "unit")
{
	return "blocked = net_set \"" + write_file("blocked.txt", list).string() +
	       "\"\nmain = filter (not (in_set blocked)) >-> " + rest;
}

Bytes from(const std::string &address)
{
	return ether(
		ip(address, address.find(':') == std::string::npos ? "9.9.9.9" : "::9", udp(1, 2)));
}

TEST_F(Sets, TheCommandChangesWhatARunningGroupDrops)
{
	Member member({ .sources = { "near" }, .program = blocking("10.0.0.0/24") }, 42);
	const std::vector<Bytes> all{ from("10.0.0.1"), from("10.0.1.1"), from("fd00::1"),
				      from("10.0.2.1") };
	const auto passes = [&](const std::vector<Bytes> &expected) {
		Wire("far").send(all);
		return delivers(member.socket, expected);
	};

	EXPECT_TRUE(passes({ all[1], all[2], all[3] }));
	sh("pfq set add -g 42 Blocked 10.0.1.1,fd00::/8 && pfq set del -g 42 blocked 10.0.0.0/24");
	EXPECT_TRUE(passes({ all[0], all[3] }));
	EXPECT_THAT(run("pfq set add -g 42 blocked oops 10.0.2.1").err,
		    HasSubstr("pfq: 'oops': this is not"));
	EXPECT_THAT(run("printf '10.0.2.1\\nx' | pfq set load -g 42 blocked -").err,
		    HasSubstr("line 2: 'x'"));
	EXPECT_THAT(run("pfq set list -g 42 other").err, HasSubstr("uses no set called 'other'"));
	EXPECT_EQ(sh("pfq set list -g 42 blocked"), "10.0.1.1\nfd00::/8\n");
	EXPECT_THAT(sh("pfq status --prometheus"),
		    HasSubstr("pfq_set_entries{group=\"42\",set=\"blocked\"} 2\n"));
	sh("pfq set load -g 42 blocked " +
	   write_file("new.txt", "ip\r\n10.0.0.0-10.0.1.9\r\n").string());
	EXPECT_TRUE(passes({ all[2], all[3] }));
	for (const std::string request : { "list -g 42 blocked", "add -g 42 blocked 10.0.2.1" })
		EXPECT_EQ(run(with_net_raw + public_pfq() + " set " + request).status, 1);
}

// Both contents have the first packet's source, so a gap between two would let it pass.
TEST_F(Sets, ChangesUnderTrafficAreAtomicAndLoseNeitherPacketsNorEachOther)
{
	Member member({ .sources = { "near" },
			.program = "s = net_set \"\"; n = name_set \"\"\n"
				   "main = filter (not (src_in_set s || has_server_name n))" },
		      42, { .queue_size = 32 << 20 });
	const pfq::set set = member.socket.set(42, "s"), names = member.socket.set(42, "n");
	const Bytes hello = ether(ip("::1", "::2", segment(1, 2, 1, client_hello("a.example"))));
	std::atomic<bool> changing = true;
	std::uint64_t rounds = 0;

	set.load("10.0.0.0/8");

	auto sender = std::async(std::launch::async, [&] {
		for (const Wire wire("far"); changing && rounds < 50000; rounds++)
			wire.send({ from("10.0.0.1"), hello });
	});
	const auto add_names = [&](const std::string &suffix) {
		for (int i = 0; i < 30; i++)
			EXPECT_EQ(names.add("n" + std::to_string(i) + suffix), 1U);
	};
	auto rival = std::async(std::launch::async, add_names, ".example.org");

	for (int i = 0; i < 30; i++) {
		set.load(i % 2 != 0 ? "10.0.0.0/8" : "9.0.0.0-10.0.0.1\n::5");
		if (i % 10 == 0)
			member.socket.set_program(42, member.socket.program(42) + " >-> unit");
	}
	add_names(".example.com");
	rival.get();
	changing = false;
	sender.get();
	member.await_seen(2 * rounds);
	EXPECT_EQ(member.group_stats().dropped, rounds);
	EXPECT_EQ(member.socket.stats().delivered, rounds);
	EXPECT_EQ(names.list().size(), 60U);
}

TEST_F(Sets, ANewProgramKeepsTheChangesUntilTheFileChanges)
{
	Member member({ .sources = { "near" }, .program = blocking("10.0.0.1") }, 42);
	const pfq::set set = member.socket.set(42, "blocked");

	set.add("10.0.0.2");
	member.socket.set_program(42, blocking("# the same\n10.0.0.1", "steer_flow"));
	EXPECT_THAT(set.list(), ElementsAre("10.0.0.1", "10.0.0.2"));
	EXPECT_THAT(refusal([&] { member.socket.set_program(42, blocking("10.0.0.3\n?")); }),
		    HasSubstr("blocked.txt, line 2"));
	EXPECT_EQ(set.list().size(), 2U);

	const std::string program = blocking("10.0.0.3");

	member.socket.set_program(42, program);
	EXPECT_THAT(set.list(), ElementsAre("10.0.0.3"));
	std::filesystem::remove(scratch() / "blocked.txt");
	EXPECT_EQ(Member({ .program = program }, 42).group, 42);
	EXPECT_THAT(refusal([&] { return Member({ .program = program }, 43); }),
		    HasSubstr("cannot read"));
}

TEST_F(Sets, AFirewallInheritsNothingThatAnotherUserWrote)
{
	const std::string program = "s = net_set \"\"; main = filter (in_set s)";
	const Process theirs(with_net_raw + public_pfq() + " capture -i near -g 42 -p '" + program +
			     "'");

	theirs.await_err("capturing");
	sh(with_net_raw + public_pfq() + " set add -g 42 s 10.0.0.1");

	Member admin({ .flags = PFQ_JOIN_EXISTING }, 42, { .flags = PFQ_OPEN_NO_QUEUE });

	admin.socket.set(42, "s").add("10.0.0.2");
	admin.socket.set_program(42, program + " >-> steer_flow");
	EXPECT_EQ(admin.socket.set(42, "s").list().size(), 2U);
	admin.socket.set_program(42, program + " >-> kernel");
	EXPECT_THAT(admin.socket.set(42, "s").list(), testing::IsEmpty());
}

TEST_F(Sets, ServeReadsTheFilesAgainOnAHangup)
{
	write_file("served.txt", "10.0.0.1");

	Process server("cd /; exec pfq serve " +
		       write_file("sets.toml", "[group.42]\nsources = 'near'\nprogram = 'filter "
					       "in_set net_set \"served.txt\"'")
			       .string());
	const auto after_hangup = [&](const std::string &list, const std::string &said) {
		write_file("served.txt", list);
		kill(server.pid(), SIGHUP);
		server.await_err(said);
		return pfq::socket({ .flags = PFQ_OPEN_NO_QUEUE }).set(42, "served").list();
	};

	server.await_err("serving group");
	EXPECT_THAT(after_hangup("10.0.0.2\n10.0.0", "served.txt, line 2"),
		    ElementsAre("10.0.0.1"));
	EXPECT_THAT(after_hangup("10.0.0.2", "pfq: reloaded"), ElementsAre("10.0.0.2"));
	EXPECT_EQ(server.stop(SIGTERM).status, 0);
}

TEST_F(Sets, AnApplicationReadsADistinctMapAndMetricsListItsLargest)
{
	Member member({ .sources = { "near" },
			.program = read_file(PFQ_TOP "/examples/programs/scan.pfq") },
		      42);
	const pfq::map targets = member.socket.map(42, "targets");
	std::vector<Bytes> scan;

	for (unsigned port = 1; port <= 300; port++)
		scan.push_back(ether(ip("2001:db8::9", "fd00::2", tcp(1, port, {}, 0x02))));
	Wire("far").send(scan);

	const std::vector<Captured> got = collect(member.socket, scan.size());
	const pfq_map_key key = pfq::frame_key(scan[0]).value_or(pfq_map_key{});

	EXPECT_EQ(got.at(80).header.mark, 0U);
	EXPECT_EQ(got.at(120).header.mark, 1U);
	EXPECT_NEAR(targets.lookup(key), 300, 30);
	EXPECT_NEAR(targets.registers(key).count(), 300, 30);
	EXPECT_THAT(
		sh("pfq status --prometheus"),
		HasSubstr(
			R"(pfq_map_largest_value{group="42",map="targets",ip_src="2001:db8::9"} )" +
			std::to_string(targets.lookup(key)) + "\n"));
	EXPECT_THAT(refusal([&] { targets.set(key, 1); }), HasSubstr("only packets make"));
	EXPECT_NE(targets.erase(key), 0U);
	EXPECT_EQ(targets.registers(key).count(), 0U);
}

TEST_F(Sets, SensorsSplitTheFlowsWithAKeyAndWithNone)
{
	for (const std::uint64_t key : { 0, 77 }) {
		const Live first =
			Live::open("pfq:near", { { "PFQ_LANG", "share 0 2" },
						 { "PFQ_KEY", key != 0 ? "0x4d" : "" } });
		Member second({ .sources = { "near" }, .program = "share 1 2", .key = key });
		std::vector<Bytes> all = many_flows(200);

		Wire("far").send(all);
		second.await_seen(all.size());
		for (const Captured &packet : collect(second.socket, 0))
			std::erase(all, packet.bytes);
		EXPECT_NEAR(all.size(), 100, 30);
		EXPECT_EQ(first.bytes(all.size()), all);
	}
}

// The mark says which name the module has found.
std::string marking(const std::vector<std::string> &names)
{
	std::string program = "main = unit";

	for (std::size_t i = 0; i < names.size(); i++)
		program += " >-> when (has_server_name (name_set \"" +
			   write_file("name" + std::to_string(i), names[i]).string() +
			   "\")) (mark " + std::to_string(i + 1) + ")";
	return program;
}

std::vector<Captured> handshakes_of_openssl(const std::string &program,
					    const std::vector<std::string> &clients)
{
	const std::string identity = (scratch() / "server.pem").string();
	Member recorder({ .sources = { "lo" }, .program = program + " >-> dst_port 4433" });

	sh("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj "
	   "/CN=test -keyout " +
	   identity + " -out " + identity + " 2>&1");

	const Process server("openssl s_server -accept 127.0.0.1:4433 -www -cert " + identity);

	EXPECT_TRUE(eventually([&] { return server.out().find("ACCEPT") != std::string::npos; }));
	for (const std::string &options : clients)
		EXPECT_THAT(sh("openssl s_client -connect 127.0.0.1:4433 " + options +
			       " </dev/null 2>&1"),
			    HasSubstr("New, TLSv1."));
	return collect(recorder.socket, 0);
}

TEST_F(ServerNames, AgreeWithTsharksOnHandshakesOfOpenSslWholeAndSplitAtEveryByte)
{
	const std::vector<std::string> names{ "www.example.com", "b.example.net", "c.example.org" };
	const std::vector<Captured> all = handshakes_of_openssl(
		marking(names),
		{ "-servername www.example.com", "-tls1_2 -servername B.Example.NET",
		  "-noservername", "-servername other.example",
		  "-servername c.example.org -groups ffdhe8192:X25519 -alpn h2," +
			  std::string(250, 'a') });
	std::istringstream lines(sh("tshark -n -d tcp.port==4433,tls -Y tls.handshake.type==1 -T "
				    "fields -e frame.number -e tcp.len "
				    "-e tls.handshake.extensions_server_name -r " +
				    write_capture("tls.pcap", bytes_of(all)) + " | tr A-Z a-z"));
	Member member({ .sources = { "near" }, .program = marking(names) }, pfq::any_group,
		      { .queue_size = 32 << 20 });
	std::size_t hellos = 0;
	unsigned port = 0;

	for (std::string line, name; std::getline(lines, line); hellos++, name.clear()) {
		std::size_t number = 0;
		std::ptrdiff_t size = 0;

		std::istringstream(line) >> number >> size >> name;

		const auto hello = all.at(number - 1).bytes.end() - size;
		const std::size_t mark =
			(std::ranges::find(names, name) - names.begin() + 1) % (names.size() + 1);
		std::vector<Bytes> halves;

		EXPECT_EQ(all.at(number - 1).header.mark, mark) << name;
		// A hello that the server has asked for again follows a ChangeCipherSpec.
		if (*hello == 20)
			continue;
		for (std::ptrdiff_t cut = 0; cut < size; cut++) {
			halves.push_back(
				ether(ip("10.0.0.1", "10.0.0.2",
					 segment(++port, 443, 0, { hello, hello + cut }))));
			halves.push_back(
				ether(ip("10.0.0.1", "10.0.0.2",
					 segment(port, 443, cut, { hello + cut, hello + size }))));
		}
		Wire("far").send(halves);

		const std::vector<Captured> got = collect(member.socket, halves.size());

		for (std::ptrdiff_t cut = 0; cut < size; cut++)
			ASSERT_EQ(got.at(2 * cut + 1).header.mark, mark)
				<< name << " cut at " << cut;
		std::cout << "a hello of " << size << " bytes names '" << name << "'\n";
	}
	EXPECT_GE(hellos, 5U);
}

} // namespace
