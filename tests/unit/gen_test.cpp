// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The parts of pfq gen that need no module.
#include <gmock/gmock.h>

#include <numeric>
#include <set>

#include "captures.hpp"
#include "cmd/gen/pacer.hpp"
#include "cmd/gen/rewrite.hpp"
#include "cmd/gen/synthetic.hpp"
#include "engine/offline_group.hpp"

using testing::HasSubstr;

namespace {

Recipe recipe(const std::string &src, const std::string &dst, bool tcp, bool random,
	      std::vector<std::uint32_t> lengths, std::uint64_t flows)
{
	return { {},
		 {},
		 AddressRange::parse(src),
		 AddressRange::parse(dst),
		 tcp,
		 9,
		 flows,
		 random,
		 std::move(lengths),
		 1 };
}

std::vector<Bytes> make(const Recipe &recipe, std::size_t count)
{
	Synthetic frames(recipe);
	std::vector<Bytes> all;

	while (all.size() < count) {
		const auto frame = frames.next();

		all.emplace_back(frame.begin(), frame.end());
	}
	return all;
}

// A line for each frame, in which 1 is a right checksum and 0 a wrong one.
std::string checksums_of(const std::vector<Bytes> &all)
{
	return sh("tshark -o ip.check_checksum:TRUE -o udp.check_checksum:TRUE -o "
		  "tcp.check_checksum:TRUE -o tcp.desegment_tcp_streams:FALSE -o "
		  "tcp.analyze_sequence_numbers:FALSE "
		  "-T fields -e ip.checksum.status -e udp.checksum.status -e tcp.checksum.status "
		  "-r " +
		  write_capture("checked.pcap", all));
}

TEST(Synthetic, TsharkFindsEveryChecksumRight)
{
	std::vector<Bytes> all;
	std::string expected;

	for (const bool tcp : { false, true }) {
		// All source ports, so that the checksums include the values at both ends.
		for (const auto &[one, count] :
		     { std::pair{ recipe("10.0.0.1", "10.0.0.2", tcp, false, { 60 }, 64512),
				  64512 },
		       { recipe("10.0.0.0/8", "0.0.0.0/0", tcp, true, { 54, 55, 1514 }, 99), 2000 },
		       { recipe("fd00::/64", "ffff::ff00/120", tcp, true, { 74, 75, 9000 }, 99),
			 2000 } }) {
			for (const Bytes &frame : make(one, count)) {
				all.push_back(frame);
				expected += std::string(frame[12] == 8 ? "1" : "") +
					    (tcp ? "\t\t1\n" : "\t1\t\n");
			}
		}
	}
	EXPECT_TRUE(checksums_of(all) == expected);
}

TEST(Synthetic, MakesExactlyTheFlowsAskedFor)
{
	for (const char *src : { "10.0.0.1", "10.0.0.7/29" }) {
		const std::vector<Bytes> all =
			make(recipe(src, "10.1.0.0/30", false, false, { 60 }, 1001), 3000);

		EXPECT_EQ(std::set(all.begin(), all.end()).size(), 1001U);
		EXPECT_EQ(all[0], all[1001]);
	}
}

TEST(Rewrite, KeepsChecksumsAndFlowsAndMakesTheFlowsNew)
{
	const std::vector<Bytes> original = frames::mixed_traffic();
	OfflineGroup flows("inner steer_flow", 1);
	OfflineGroup unicast(
		"inner (filter ((is_ip || is_ip6) && !is_ip_multicast && !is_ip_broadcast))", 1);

	for (const std::uint64_t round : { 1, 40000 }) {
		std::vector<Bytes> changed = original;
		std::map<std::uint32_t, std::uint32_t> becomes;

		for (std::size_t i = 0; i < changed.size(); i++) {
			rewrite_addresses(changed[i], round);

			const std::uint32_t before = flows.run(original[i]).verdict.labels.hash;
			const std::uint32_t after = flows.run(changed[i]).verdict.labels.hash;

			EXPECT_EQ(becomes.try_emplace(before, after).first->second, after) << i;
			EXPECT_TRUE(before != after || !unicast.run(original[i]).passed) << i;
		}
		EXPECT_EQ(checksums_of(changed), checksums_of(original));
	}
}

std::vector<double> gaps(Pacer pacer, const std::vector<std::uint64_t> &captured)
{
	std::vector<double> all;
	std::uint64_t last = 0;

	for (const std::uint64_t time : captured) {
		const std::uint64_t due = pacer.due(125, time);

		all.push_back(static_cast<double>(due - std::exchange(last, due)));
	}
	return { all.begin() + 1, all.end() };
}

TEST(Pacer, SpacesFramesEvenlyAtRandomOrAsCaptured)
{
	EXPECT_EQ(Pacer({}).due(60, 5), 0U);
	EXPECT_THAT(gaps(Pacer({ .packets_per_second = 4e6 }), { 0, 0, 0 }),
		    testing::Each(testing::DoubleNear(250, 1)));
	EXPECT_THAT(gaps(Pacer({ .bits_per_second = 1e9 }), { 0, 0, 0 }),
		    testing::Each(testing::DoubleNear(1000, 1)));
	EXPECT_THAT(gaps(Pacer({ .speed = 2 }), { 1000, 1600, 1200, 1800 }),
		    testing::ElementsAre(300, 0, 100));

	const std::vector<double> random =
		gaps(Pacer({ .packets_per_second = 1000, .poisson = true }),
		     std::vector<std::uint64_t>(100'001));

	EXPECT_NEAR(std::reduce(random.begin(), random.end()) / 1e5, 1e6, 2e4);
	EXPECT_NEAR(std::ranges::count_if(random, [](double gap) { return gap > 1e6; }), 36'788,
		    600);
}

TEST(GenCommand, BadInputIsNamed)
{
	const std::string wireless = scratch() / "wireless.pcapng";
	const std::vector<std::tuple<std::string, int, std::string>> cases{
		{ "", 2, "name a device with -i" },
		{ "-i x --length 41", 2, "--length takes 42 or more" },
		{ "-i x -6 --protocol tcp --length 60-100", 2, "--length takes 74 or more" },
		{ "-i x --src 10.0.0.0/33", 2, "--src takes an address or a network" },
		{ "-i x --src 10.0.0.0/", 2, "--src takes an address or a network" },
		{ "-i x --src 10.0.0.1 --dst ::1", 2, "--src takes an IPv6 address here" },
		{ "-i x --dst-mac 1:2:3", 2, "--dst-mac takes a MAC address" },
		{ "-i x --flows 64513", 2, "--flows takes a number from 1 to 64512" },
		{ "-i x --rate 1 --mbps 1", 2, "choose one of" },
		{ "-i x --poisson", 2, "--poisson needs --rate" },
		{ "-i x --loop 2", 2, "--loop needs a file" },
		{ "-i x -r f --flows 2", 2, "--flows cannot change a file's frames" },
		{ "-i x -r /no/such", 1, "cannot read /no/such" },
		{ "-i x -r " + wireless, 1, "the link type is IEEE802_11 (802.11)" },
		{ "-i x -r " + wireless + " /no/such", 1, "cannot read /no/such" },
		{ "-r " + wireless + " -i x -r /no/such", 1, "cannot read /no/such" },
		{ "-i x -r f - --loop 2", 2, "standard input can be read only once" },
		{ "-i x -r /dev/null --loop 2", 2, "/dev/null can be read only once" },
	};

	sh("editcap -T ieee-802-11 " + write_capture("one.pcap", { frames::numbered(0) }) + " " +
	   wireless);
	for (const auto &[arguments, status, message] : cases) {
		const Result result = run("pfq gen " + arguments);

		EXPECT_EQ(result.status, status) << arguments;
		EXPECT_THAT(result.err, HasSubstr(message));
	}
	EXPECT_THAT(run("pfq bridge x x").err, HasSubstr("two different devices"));
	EXPECT_THAT(run("pfq bridge x y -p nope").err, HasSubstr("line 1, column 1"));
}

} // namespace
