// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Arithmetic on properties, and payload_len.
#include <gmock/gmock.h>
#include <pfq/lang.hpp>

#include "shell.hpp"
#include "verdicts.hpp"

using namespace frames;

namespace {

// Its frame_len is 64, its ip_ttl 9 and its payload_len 10.
const Bytes sample = ether(ip("10.0.0.1", "10.0.0.2", tcp(1024, 80, payload(10)), { .ttl = 9 }));

std::optional<std::uint64_t> value_of(const std::string &expression, const Bytes &frame)
{
	OfflineGroup group("half x = x / 2\nm = flow_map key_eth_type 9 0\n"
			   "main = filter (" +
				   expression + " >= 0) >-> set_fstate m " + expression,
			   1);
	std::uint64_t value = 0;

	if (!group.run(frame).passed)
		return std::nullopt;
	group.maps()[0]->walk(0, [&](const pfq_map_entry &entry) { value = entry.value; });
	return value;
}

TEST(Arithmetic, HasTheUsualPrecedenceAndNeverTraps)
{
	const std::pair<const char *, std::optional<std::uint64_t>> cases[] = {
		{ "frame_len + 2 * 3", 70 },
		{ "(frame_len + 2) * 3", 198 },
		{ "frame_len-ip_ttl-5", 50 },
		{ "100 - frame_len", 36 },
		{ "frame_len / ip_ttl", 7 },
		{ "frame_len mod ip_ttl + frame_len % 5 + frame_len `mod` 7", 6 },
		{ "mod frame_len 10 * 2", 8 },
		{ "frame_len - (ip_ttl * (payload_len - (ip_ttl - 1)))", 46 },
		{ "field 14 1 * 2", 0x8a },
		{ "half frame_len + half 10", 37 },
		{ "ip_ttl - 10", UINT64_MAX },
		{ "ip_ttl * 0x8000000000000001", 0x8000000000000009 },
		{ "frame_len / 0", std::nullopt },
		{ "5 mod get_mark", std::nullopt },
		{ "frame_len + udp_len", std::nullopt },
	};

	for (const auto &[expression, value] : cases)
		EXPECT_EQ(value_of(expression, sample), value) << expression;
	EXPECT_EQ(verdicts("filter (frame_len - 1 == ip_ttl * (payload_len - 3))", { sample }),
		  "1");
	EXPECT_EQ(verdicts("first_bytes 2 * 10", { sample, sample, sample }), "110");
	EXPECT_EQ(verdicts("mod = drop\nmain = when frame_len == 64 mod", { sample }), "0");
}

TEST(Arithmetic, PayloadLenGoesByTheIpLengthAndTheProtocol)
{
	const auto over = [](const Layer &inner) { return ether(ip("::1", "::2", inner)); };
	const auto pieces = fragments("10.0.0.1", "10.0.0.2", udp(1, 2, payload(100)), 1, 48);
	Bytes with_options = sample;

	with_options[46] = 0x70;

	const std::pair<Bytes, std::optional<std::uint64_t>> cases[] = {
		{ sample + Bytes(7), 10 },
		{ with_options, 2 },
		{ over(tcp(1, 2, {})), 0 },
		{ over(extension(60, udp(1, 2, payload(33)))), 33 },
		{ over(sctp(1, 2)), 16 },
		{ over(icmp(128, 0, 58)), 18 },
		{ over({ payload(21) }), 21 },
		{ ether(pieces[0]), 40 },
		{ ether(pieces[1]), 48 },
		{ ether(arp()), std::nullopt },
		{ Bytes(sample.begin(), sample.begin() + 44), std::nullopt },
	};

	for (const auto &[frame, value] : cases)
		EXPECT_EQ(value_of("payload_len", frame), value) << frame.size();
}

TEST(Arithmetic, MistakesAreNamed)
{
	std::string deep = "ip_ttl", wide = deep;

	for (int i = 0; i < 9; i++)
		deep = "ip_ttl + (" + deep + ")";
	for (int i = 0; i < 100000; i++)
		wide += "+1";

	const std::pair<std::string, const char *> cases[] = {
		{ "mark (1 / 0)", "divides a number by 0" },
		{ "mark (ip_ttl + 1)", "expected a number, but found a property" },
		{ "filter (ip_ttl + is_tcp > 1)", "expected a number or a property" },
		{ "filter (" + deep + " > 1)", "nested deeper than the limit of 8" },
		{ "filter (" + wide + " > 1)", "nested deeper than the limit of 64" },
	};

	for (const auto &[program, message] : cases) {
		EXPECT_LT(pfq_check_program(program.c_str()), 0) << message;
		EXPECT_THAT(pfq_last_error(), testing::HasSubstr(message));
	}
}

TEST(Arithmetic, TextCppAndJsonAreOneProgram)
{
	using namespace pfq::lang;
	const CheckedProgram cpp(
		filter((frame_len - 14) * 8 / (1 + ip_ttl % 3) > mod(payload_len, 7)));
	const std::string text =
		"filter ((frame_len - 14) * 8 / (1 + ip_ttl mod 3) > payload_len mod 7)";
	const auto json = write_file("sum.json", sh("pfq lang show --json '" + text + "'"));

	for (const std::string &program : { text, sh("pfq lang show @" + json.string()) })
		EXPECT_TRUE(
			pfq_verified_equal(&CheckedProgram(program).verified(), &cpp.verified()))
			<< program;
}

} // namespace
