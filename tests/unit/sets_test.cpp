// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Programs that test addresses and server names against sets.
#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <pfq/lang.hpp>

#include <random>

#include "captures.hpp"
#include "verdicts.hpp"

using namespace frames;
using testing::HasSubstr;

namespace {

using Number = unsigned __int128;

std::string text_of(Number number, bool ip6)
{
	const Bytes bytes = big_endian(number >> 64, 8) + big_endian(number, 8);
	std::array<char, INET6_ADDRSTRLEN> text{};

	return inet_ntop(ip6 ? AF_INET6 : AF_INET, &bytes[ip6 ? 0 : 12], text.data(), text.size());
}

// Prefixes of every length, spread widely or in one cluster, tried at their edges and at random.
void compare_with_a_plain_search(bool ip6, unsigned count, unsigned spread)
{
	const unsigned bits = ip6 ? 128 : 32;
	const Number all = ~Number{} >> (128 - bits);
	std::mt19937_64 random(count + spread);
	const auto any = [&] { return (Number{ random() } << 64 | random()) & all; };
	const Number centre = any();
	const auto near = [&] { return centre ^ any() >> (bits - spread); };
	std::set<std::pair<unsigned, Number>> listed;
	std::vector<Number> probes{ 0, all };
	std::string list;

	for (unsigned i = 0; i < count; i++) {
		const unsigned hosts = random() % (i % 64 == 0 ? spread - 4 : 4);
		const Number address = i == 1 ? all : near(), first = address >> hosts << hosts;
		const Number last = first + (Number{ 1 } << hosts) - 1;

		list += text_of(address, ip6) + "/" + std::to_string(bits - hosts) + "\n";
		listed.emplace(hosts, address >> hosts);
		probes.insert(probes.end(),
			      { (first - 1) & all, first, last, (last + 1) & all, near() });
	}

	OfflineGroup group("filter (src_in_set (net_set \"" +
				   write_file("random.txt", list).string() + "\"))",
			   1);
	Bytes frame = ether(ip(text_of(1, ip6), text_of(1, ip6), udp(1, 2)));

	for (const Number probe : probes) {
		bool expected = false;

		for (unsigned hosts = 0; hosts < spread && !expected; hosts++)
			expected = listed.contains({ hosts, probe >> hosts });
		inet_pton(ip6 ? AF_INET6 : AF_INET, text_of(probe, ip6).c_str(),
			  &frame[ip6 ? 22 : 26]);
		ASSERT_EQ(group.run(frame).passed, expected) << text_of(probe, ip6);
	}
}

TEST(NetSet, AgreesWithAPlainSearch)
{
	for (const unsigned count : { 0, 1, 2, 3, 40, 1000 }) {
		for (const unsigned spread : { 14, 32 })
			compare_with_a_plain_search(false, count, spread);
		for (const unsigned spread : { 14, 70, 128 })
			compare_with_a_plain_search(true, count, spread);
	}
}

TEST(NetSet, EachTestLooksAtItsSideAndFamily)
{
	const std::string set = "s = net_set \"" +
				write_file("s.txt", "0.0.0.0/8\nfd00::/8").string() + "\"\nmain = ";
	const auto from = [](const char *src, const char *dst) { return ip(src, dst, udp(1, 2)); };
	const std::vector<Timed> packets{ ether(from("0.0.0.1", "9.0.0.1")),
					  ether(from("9.0.0.1", "0.0.0.1")),
					  ether(from("::1", "fd00::1")),
					  ether(from("::1", "::2")),
					  ether(arp()),
					  ether(ip("::1", "::2",
						   gre(from("0.0.0.1", "9.0.0.1")))) };

	EXPECT_EQ(verdicts(set + "filter (in_set s)", packets), "111000");
	EXPECT_EQ(verdicts(set + "filter (dst_in_set s)", packets), "011000");
	EXPECT_EQ(verdicts(set + "inner (filter (src_in_set s))", packets), "100001");
}

TEST(NetSet, TheModuleTakesOnlyAListThatIsInOrder)
{
	const auto refused = [](pfq_set_kind kind, const auto &list, std::size_t length) {
		pfq_error error{};
		pfq_set set{};

		return pfq_set_verify(&set, kind, list.data(), length, &error) < 0;
	};
	using Words = std::vector<std::uint32_t>;

	EXPECT_FALSE(refused(PFQ_SET_NETWORKS, Words{ 2, 0, 1, 9, 1, 2 }, 24));
	EXPECT_TRUE(refused(PFQ_SET_NETWORKS, Words{ 2, 0, 2, 9, 1, 2 }, 24));
	EXPECT_TRUE(refused(PFQ_SET_NETWORKS, Words{ 1, 0, 2, 1 }, 16));
	EXPECT_TRUE(refused(PFQ_SET_NETWORKS, Words{ 1, 1U << 27, 1, 2 }, 16));
	EXPECT_TRUE(refused(PFQ_SET_NETWORKS, Words{ 0 }, 4));
	EXPECT_FALSE(refused(PFQ_SET_NAMES, std::string("a\0b", 3), 4));
	EXPECT_TRUE(refused(PFQ_SET_NAMES, std::string("a\0a", 3), 4));
	EXPECT_TRUE(refused(PFQ_SET_NAMES, std::string("ab"), 2));
	EXPECT_TRUE(refused(PFQ_SET_NAMES, std::string(254, 'a'), 255));
}

TEST(NetSet, ARelativePathIsFromTheProgramsFile)
{
	const std::string capture =
		" " + write_capture("sets.pcap", { ether(ip("10.0.0.1", "203.0.113.70", udp(1, 2))),
						   numbered(1) });
	const std::string folder = scratch() / "a \"folder\"";

	std::filesystem::create_directory(folder);
	write_file(folder + "/my list.txt", "203.0.113.70");
	write_file(folder + "/p.pfq", "of f = net_set f\n"
				      "main = unless (in_set (of \"my list.txt\")) $ do drop\n"
				      "                                               drop\n");
	write_file(
		folder + "/p.json",
		R"({"main": {"function": "filter", "args": [{"function": "in_set", "args": [{"function": "net_set", "args": ["my list.txt"]}]}]}})");
	for (const char *file : { "/p.pfq", "/p.json" })
		EXPECT_EQ(sh("cd /; pfq lang run --trace '@" + folder + file + "'" + capture),
			  "1\t0\t-\n2\t-\t-\n");
	EXPECT_EQ(sh("pfq lang run --trace @" PFQ_TOP "/examples/programs/blocklist.pfq" + capture),
		  "1\t-\t-\n2\t0\t-\n");
	write_file(folder + "/my list.txt", "10.0.0.1\n10.0.0");
	EXPECT_THAT(run("pfq lang check '@" + folder + "/p.pfq'").err,
		    HasSubstr("/my list.txt, line 2: '10.0.0': "));
	EXPECT_THAT(run("cd /; pfq lang check 'filter in_set net_set \"absent\"'").err,
		    HasSubstr("cannot read /absent: No such file"));
}

TEST(NetSet, TextCppAndJsonAreOneProgram)
{
	using namespace pfq::lang;
	const network_set blocked = named("blocked", net_set("/b.txt"));
	const distinct_counts targets =
		named("targets", distinct_map(key_ip_src, key_ip_dst | key_dst_port, 99, 60));
	const CheckedProgram cpp(
		filter(!in_set(blocked) && !has_server_name(name_set("/Video.txt"))) >>
		add_distinct(targets) >> when(get_distinct(targets) > 100, mark(1)) >>
		incr_fstate(named("syns", window_map(key_ip_dst, 99, 10))) >> first_bytes(10000) >>
		share(0, 2));
	const auto text = write_file("security.pfq", R"(
		blocked = net_set "/b.txt"
		video = name_set "/Video.txt"
		targets = distinct_map key_ip_src (key_ip_dst <> key_dst_port) 99 60
		syns = window_map key_ip_dst 99 10
		main = filter (not (in_set blocked) && not (has_server_name video))
		   >-> add_distinct targets >-> when (get_distinct targets > 100) (mark 1)
		   >-> incr_fstate syns >-> first_bytes 10000 >-> share 0 2)");
	const auto json = write_file("security.json", sh("pfq lang show --json @" + text.string()));

	for (const std::string &program :
	     { read_file(text), sh("pfq lang show @" + json.string()) })
		EXPECT_TRUE(
			pfq_verified_equal(&CheckedProgram(program).verified(), &cpp.verified()))
			<< program;
	EXPECT_EQ(cpp.verified().ordered_len, 0U);
	static_assert(!std::invocable<decltype(in_set), domain_set>);
	static_assert(!std::invocable<decltype(incr_fstate), distinct_counts>);
	static_assert(!std::invocable<decltype(named), const char *, keys>);
}

std::string by_name()
{
	return "filter (has_server_name (name_set \"" +
	       write_file("names.txt", "example.com\n*.zip").string() + "\"))";
}

Bytes bytes_of(const std::string &text)
{
	return { text.begin(), text.end() };
}

Bytes sent(const Bytes &stream, std::size_t from = 0, std::size_t to = 9999, unsigned port = 1024)
{
	const auto part = std::span(stream).subspan(from, std::min(to, stream.size()) - from);

	return ether(ip("fd00::1", "fd00::2",
			segment(port, 443, 0xfffffff0 + from, { part.begin(), part.end() })));
}

const Bytes answer = ether(ip("fd00::2", "fd00::1", tcp(443, 1024)));

TEST(ServerName, MatchesAListedDomainAndThoseUnderIt)
{
	const auto host = [](const std::string &line) {
		return bytes_of("POST /example.com HTTP/1.1\r\nHostname: example.com\r\n" + line +
				"\r\n\r\n");
	};
	const std::pair<Bytes, bool> cases[] = {
		{ client_hello("example.com"), true },
		{ client_hello("a.b.EXAMPLE.com."), true },
		{ client_hello("a.zip", 1800, 7), true },
		{ client_hello(std::string(241, 'a') + ".example.com"), true },
		{ client_hello(std::string(243, 'a') + ".example.com"), false },
		{ client_hello("badexample.com"), false },
		{ client_hello("example.com.evil.example"), false },
		{ client_hello(std::string("example.com\0x", 13)), false },
		{ client_hello("com"), false },
		{ client_hello(""), false },
		{ host("Host: example.com"), true },
		{ host("hOST:\twww.Example.com:8080 "), true },
		{ host("Host: example.org"), false },
		{ host("\r\nHost: example.com"), false },
		{ host("Host: [::1]"), false },
		{ bytes_of("GET / HTTP/1.0\nHost: example.com\n"), true },
		{ bytes_of("HTTP/1.1 200 OK\r\nHost: example.com\r\n"), false },
		{ bytes_of("INVITE sip:a SIP/2.0\r\nHost: example.com\r\n"), false },
	};
	OfflineGroup group(by_name(), 1);
	unsigned port = 0;

	for (const auto &[stream, listed] : cases)
		EXPECT_EQ(group.run(sent(stream, 0, 9999, ++port)).passed, listed) << port;
}

TEST(ServerName, IsFoundWhereverTheSegmentsAreCut)
{
	OfflineGroup group(by_name(), 1);
	unsigned port = 0;

	for (const Bytes &stream :
	     { client_hello("www.example.com", 1600), client_hello("example.com", 9, 16),
	       bytes_of("GET / HTTP/1.1\r\nAccept: */*\r\nHost: example.com\r") }) {
		for (std::size_t cut = 1; cut < stream.size(); cut++) {
			ASSERT_FALSE(group.run(sent(stream, 0, cut, ++port)).passed) << cut;
			ASSERT_TRUE(group.run(sent(stream, cut, 9999, port)).passed) << cut;
		}
		port++;
		for (std::size_t at = 0; at < stream.size(); at++)
			ASSERT_EQ(group.run(sent(stream, at, at + 1, port)).passed,
				  at + 1 == stream.size());
	}
	EXPECT_EQ(group.maps()[0]->stats(0).entries, 0U) << group.maps()[0]->stats(0).name;
}

TEST(ServerName, HoldsForBothDirectionsUntilTheNextConnection)
{
	const Bytes hello = client_hello("example.com"), other = client_hello("example.org");
	const Bytes syn = ether(ip("fd00::1", "fd00::2", tcp(1024, 443, {}, 0x02)));
	Layer first = segment(1024, 443, 0xffffffef, {});

	first.bytes[13] = 0x02;

	const Bytes late_syn = ether(ip("fd00::1", "fd00::2", first));
	const std::pair<std::vector<Timed>, const char *> cases[] = {
		{ { syn, answer, sent(hello), answer, sent(other), syn, answer, sent(other) },
		  "00111000" },
		{ { sent(hello), sent(hello, 0, 9999, 1025), sent(other, 0, 9999, 1026) }, "110" },
		{ { sent(hello, 0, 50), answer, sent(hello, 0, 50), sent(hello, 50),
		    sent(hello, 50) },
		  "00011" },
		{ { sent(hello, 0, 50), sent(hello, 50, 60), sent(hello, 55) }, "001" },
		{ { sent(hello, 0, 50), sent(hello, 60), sent(hello, 50) }, "001" },
		{ { sent(hello, 0, 50), sent(hello, 50, 60), sent(hello, 0, 50), sent(hello, 60) },
		  "0001" },
		{ { sent(hello), late_syn, answer }, "111" },
		{ { sent(hello, 50), sent(hello, 0, 50), answer }, "000" },
		{ { sent(hello, 0, 50), { sent(hello, 50), 31000 * ms } }, "00" },
		{ { sent(hello), { answer, 300000 * ms }, { answer, 600001 * ms } }, "110" },
		{ { ether(ip("fd00::1", "fd00::2", udp(1024, 443, hello))), ether(arp()) }, "00" },
	};

	for (const auto &[packets, expected] : cases)
		EXPECT_EQ(verdicts(by_name(), packets), expected);
}

TEST(ServerName, TheExampleDropsVideoInsideATunnel)
{
	const auto tunnelled = [](const Layer &inner) {
		return ether(ip("::1", "::2", gtp(1, ip("10.0.0.1", "10.0.0.2", inner))));
	};

	EXPECT_EQ(sh("pfq lang run --trace @" PFQ_TOP "/examples/programs/video.pfq " +
		     write_capture(
			     "video.pcap",
			     { tunnelled(segment(1, 443, 1, client_hello("r1.googlevideo.com"))),
			       tunnelled(segment(2, 443, 1, client_hello("example.com"))),
			       tunnelled(tcp(1, 443)) }) +
		     " | cut -f2 | xargs"),
		  "- 0 -\n");
}

} // namespace
