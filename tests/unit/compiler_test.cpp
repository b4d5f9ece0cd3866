// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <gmock/gmock.h>
#include <pfq/pfq.h>

#include "engine/offline_group.hpp"

using testing::HasSubstr;

namespace {

std::string error_in(const std::string &program)
{
	return pfq_check_program(program.c_str()) == 0 ? "none" : pfq_last_error();
}

std::string repeat(const std::string &text, unsigned times)
{
	std::string all;

	while (times-- > 0)
		all += text;
	return all;
}

// Each definition uses the one before it, which is written as @.
std::string chain(const std::string &first, const std::string &parameters, const std::string &body,
		  int length)
{
	std::string program = "d0 " + parameters + " = " + first + "\n";

	for (int i = 1; i <= length; i++) {
		program += "d" + std::to_string(i) + " " + parameters + " = ";
		for (const char c : body)
			program += c == '@' ? "d" + std::to_string(i - 1) : std::string(1, c);
		program += "\n";
	}
	return program;
}

TEST(Compiler, OtherSpellingsGiveTheSameCode)
{
	const std::pair<const char *, const char *> cases[] = {
		{ "main = tcp >-> steer_flow", "tcp >-> steer_flow" },
		{ "tcp >=> unit >> steer_flow", "tcp >-> steer_flow" },
		{ "main = do\n  tcp\n  steer_flow\n", "tcp >-> steer_flow" },
		{ "main = do tcp; steer_flow", "tcp >-> steer_flow" },
		{ "main = do\n\ttcp\n        steer_flow", "tcp >-> steer_flow" },
		{ "main = tcp \\\n>-> steer_flow -- why", "tcp >-> steer_flow" },
		{ "\xef\xbb\xbf\r\n  MAIN = Do \r\n    TCP\r\n\r\n    Steer_Flow \\ \r\n",
		  "tcp >-> steer_flow" },
		{ "main = do\r  tcp\r  steer_flow\r", "tcp >-> steer_flow" },
		{ "main = first >-> second\nsecond = steer_flow\nfirst = tcp",
		  "tcp >-> steer_flow" },
		{ "f = tcp; main = f\xc2\xa0>-> steer_flow;", "tcp >-> steer_flow" },
		{ "udp = tcp\nmain = udp", "tcp" },
		{ "when has_port 0x50 kernel", "when (has_port 80) kernel" },
		{ "if has_port 80 then kernel else unit", "when (has_port 80) kernel" },
		{ "unless (not (has_port 80)) kernel", "when (has_port 80) kernel" },
		{ "on p f = when (has_port p) f\nweb = 80\nmain = on web kernel",
		  "when (has_port 80) kernel" },
		{ "when is_tcp $ mark 1 >-> kernel", "when is_tcp (mark 1 >-> kernel)" },
		{ "when is_tcp mark 1 >-> kernel", "(when is_tcp (mark 1)) >-> kernel" },
		{ "conditional' is_udp class' class_user_plane kernel",
		  "if is_udp then class 1 else kernel" },
		{ "filter is_ip && is_tcp || !is_udp .&&. is_ip6",
		  "filter ((is_ip && is_tcp) || ((not is_udp) && is_ip6))" },
		{ "filter (is_ip .^^. is_tcp .||. is_udp)",
		  "filter ((is_ip xor is_tcp) || is_udp)" },
		{ "main = do\n when is_tcp $ do\n   mark 1\n   kernel\n if is_ip\n then mark 2\n "
		  "else drop\n port\n   80",
		  "when is_tcp (mark 1 >-> kernel) >-> conditional is_ip (mark 2) drop >-> port "
		  "80" },
	};

	for (const auto &[text, plain] : cases) {
		ASSERT_EQ(error_in(text), "none");
		EXPECT_TRUE(pfq_verified_equal(&OfflineGroup(text, 1).program(),
					       &OfflineGroup(plain, 1).program()))
			<< text;
	}
}

TEST(Compiler, AnErrorHasALineAColumnAndACaret)
{
	EXPECT_EQ(error_in("-- café\r\nmain = ip\r\n\t>-> steer_flwo\r\n"),
		  "line 3, column 6: unknown name 'steer_flwo'; did you mean 'steer_flow'?\n"
		  "   >-> steer_flwo\n"
		  "       ^~~~~~~~~~");
	EXPECT_THAT(error_in(repeat("ip >-> ", 100) + "5 \x1b[2J"),
		    testing::Not(HasSubstr("\x1b")));
	EXPECT_LT(error_in(repeat("ip >-> ", 100) + "5" + repeat(" >-> ip", 100)).size(), 300U);
}

TEST(Compiler, ErrorsNameTheirCause)
{
	const std::pair<const char *, const char *> cases[] = {
		{ "", "line 1, column 1: the program is empty" },
		{ "when tcp drop",
		  "column 6: expected a predicate, but found an action; did you mean 'is_tcp'?" },
		{ "is_udp >-> drop",
		  "expected an action, but found a predicate; did you mean 'udp'?" },
		{ "main = 5", "column 8: expected an action, but found a number" },
		{ "port 65536", "expected a port, from 0 to 65535, but found 65536" },
		{ "class 63", "expected a class, from 0 to 62" },
		{ "port", "column 5: expected a port as argument 1 of 'port'" },
		{ "main = do\n  port\n  drop", "line 2, column 7: expected a port" },
		{ "tcp udp", "expected '>->' or the end of the definition, but found 'udp'" },
		{ "(tcp", "expected ')' after 'tcp'" },
		{ "if is_tcp then drop", "expected 'else'" },
		{ "a = b\nb = a\nmain = a", "there is no recursion" },
		{ "a = tcp\nA = udp\nmain = a", "line 2, column 1: 'A' is defined twice" },
		{ "a = tcp", "does not define 'main'" },
		{ "main x = x", "'main' takes no parameters" },
		{ "unused x = prot x\nmain = tcp", "did you mean 'port'?" },
		{ "f x = port x\nmain = f tcp",
		  "line 2, column 10: expected a port, but found an action" },
		{ "port 8o", "'8o' is not a decimal or a hex number" },
		{ "mark 99999999999999999999", "does not fit in 64 bits" },
		{ "port 10.0.0.1", "an address goes in quotes" },
		{ "# comment\ntcp", "a comment begins with --" },
		{ "tcp -> udp", "actions are joined with >->" },
		{ "\xff\xfet", "UTF-16" },
		{ "when ip_ttl drop", "expected a predicate, but found a property; compare it" },
		{ "filter 1 < 2", "expected a property, but found a number" },
		{ "nets [1]", "expected a list of networks, but found a list of numbers" },
		{ R"(nets ["::", 1])", "column 13: expected a string, but found a number" },
		{ "vlan_id_filter [1, 4096]", "column 20: expected a VLAN id, from 0 to 4095" },
		{ "vlan_id_filter [1 2]", "expected ',' or ']'" },
		{ "steer_key key_vlan <> 1", "expected a key, but found a number" },
		{ R"(addr "10.0.0.0/33")", "an IPv4 address has only 32 bits" },
		{ R"(addr "10.0.0.0/255.0.0.0")", "and not a mask" },
		{ R"(addr "10.0.0.0)", "no closing quote" },
		{ "addr \u201c10.0.0.1\u201d", "plain double quotes" },
		{ R"(steer_net "10.0.0.0/8" 8 16)", "prefix length as an argument of its own" },
		{ R"(steer_net "10.0.0.0" 16 8)", "cannot be shorter" },
		{ R"(bloom_filter 64 ["10.0.0.1"] 64)", "only 32 bits" },
		{ R"(steer_local_link "02:00:00")", "not a MAC address" },
		{ R"(bpf "tcp and and")", "this pcap filter does not compile: " },
		{ R"(bpf "ip6 protochain 6")", "this pcap filter loops" },
	};

	for (const auto &[text, message] : cases)
		EXPECT_THAT(error_in(text), HasSubstr(message)) << text;
}

TEST(Compiler, LimitsAreAsStated)
{
	const auto nested = [](unsigned depth) {
		return repeat("when is_ip (ip >-> ", depth) + "drop" + repeat(")", depth);
	};

	EXPECT_EQ(error_in(repeat("ip >-> ", 4095) + "ip"), "none");
	EXPECT_THAT(error_in(repeat("ip >-> ", 4096) + "ip"), HasSubstr("limit of 4096 functions"));
	EXPECT_THAT(error_in(repeat("inner ip >-> ", 1025) + "ip"),
		    HasSubstr("limit of 1024 times"));
	EXPECT_EQ(error_in(nested(64)), "none");
	EXPECT_THAT(error_in(nested(65)), HasSubstr("deeper than the limit of 64"));
	EXPECT_THAT(error_in(repeat("(", 500000)), HasSubstr("nested deeper"));
	EXPECT_THAT(error_in(repeat(" ", 9 << 20)), HasSubstr("limit of 8 MiB"));
}

TEST(Compiler, DefinitionsThatExpandExponentiallyAreRefused)
{
	EXPECT_THAT(error_in(chain("ip", "", "@ >-> @", 200) + "main = d200"),
		    HasSubstr("limit of 4096 functions"));
	EXPECT_THAT(error_in(chain("x", "x", "@ (@ x)", 100) + "main = d100 ip"),
		    HasSubstr("more than the limit"));
	EXPECT_THAT(error_in(chain("x", "x", "@ x >-> @ x", 100) + "main = d100 ip"),
		    HasSubstr("more than the limit"));
	EXPECT_THAT(error_in(chain("is_ip", "", "is_tcp xor @", 100) + "main = filter d100"),
		    HasSubstr("instructions"));
	EXPECT_THAT(error_in(chain("x", "x", "@ x", 600) + "main = d600 ip"),
		    HasSubstr("nested deeper"));
	EXPECT_EQ(error_in(chain("ip", "", repeat("do ", 200) + "@", 4000) + "main = d4000"),
		  "none");
}

} // namespace
