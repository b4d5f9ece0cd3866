// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The functions that keep state, on sequences of packets.
#include <gmock/gmock.h>
#include <pfq/lang.hpp>

#include <map>
#include <numeric>

#include "captures.hpp"
#include "verdicts.hpp"

using namespace frames;
using testing::HasSubstr;

namespace {

const Layer request = ip("10.0.0.1", "10.0.0.2", tcp(1024, 80));
const Bytes there = ether(request);
const Bytes back = ether(ip("10.0.0.2", "10.0.0.1", tcp(80, 1024)));
const Bytes other = ether(ip("10.0.0.1", "10.0.0.2", tcp(1025, 80)));
const Bytes there6 = ether(ip("fd00::1", "fd01::1", udp(53, 53)));
const Bytes back6 = ether(ip("fd01::1", "fd00::1", udp(53, 53)));
const Bytes ping = ether(ip("10.0.0.1", "10.0.0.2", icmp(8, 0)));
const Bytes stray_of_a_tunnel = ether(fragments("::1", "::2", gre(request), 1, 24)[1]);
const Bytes who_has = ether(arp());

Bytes flagged(unsigned flags, std::size_t size)
{
	return ether(ip("10.0.0.1", "10.0.0.2", tcp(1024, 80, Bytes(size), flags)));
}

std::vector<Timed> pieces(const std::string &src, const std::string &dst, unsigned id)
{
	std::vector<Timed> all;

	for (const Layer &piece : fragments(src, dst, udp(53, 53, payload(100)), id, 48))
		all.emplace_back(ether(piece));
	return all;
}

TEST(State, FunctionsReadAndChangeTheEntryOfThePacketsKey)
{
	const std::tuple<std::string, std::vector<Timed>, const char *> cases[] = {
		{ "incr_fstate m >-> is 2", { there, back, other, there, there }, "00010" },
		{ "incr_fstate both >-> is 2", { there, back, there6, back6, other }, "01010" },
		{ "incr_fstate m >-> is 2", { ping, ping, who_has, who_has }, "0100" },
		{ "set_fstate m 5 >-> is 0",
		  { who_has, Bytes(there.begin(), there.begin() + 36), there },
		  "110" },
		{ "decr_fstate m >-> is 0xffffffffffffffff", { there, there }, "10" },
		{ "add_fstate m 0x100000001 >-> is 0x200000002", { there, there }, "01" },
		{ "add_fstate m frame_len >-> is 120", { there, there }, "01" },
		{ "set_fstate m 7 >-> set_fstate m udp_dest >-> is 7", { there, there6 }, "10" },
		{ "set_fstate both 3 >-> set_fstate m (get_fstate both) >-> is 3", { there }, "1" },
		{ "par (incr_fstate m >-> drop) unit >-> is 1", { there, there }, "10" },
		{ "inner (incr_fstate m >-> is 2)",
		  { there, ether(ip("::1", "::2", gre(request))) },
		  "01" },
		{ "incr_fstate m >-> is 1",
		  { there, { there, 2000 * ms }, { there, 4000 * ms + 1 } },
		  "101" },
		{ "when (frame_len == 60) (set_fstate m 1) >-> is 1",
		  { there,
		    { there + Bytes(1), 1500 * ms },
		    { there + Bytes(1), 3000 * ms },
		    { there + Bytes(1), 6000 * ms } },
		  "1110" },
		{ "incr_fstate m >-> is 3", pieces("10.0.0.1", "10.0.0.2", 1), "001" },
		{ "incr_fstate m >-> is 3", pieces("fd00::1", "fd00::2", 1), "001" },
		{ "first_packets 2",
		  { there, back, there, other, back, there6, back6, there6 },
		  "11010110" },
		{ "first_packets 1", { who_has, who_has, ping, ping }, "1110" },
		{ "first_packets 1",
		  { there, { back, 300'000 * ms }, { there, 600'001 * ms } },
		  "101" },
		{ "incr_fstate m >-> is 3",
		  { { there, 9000 * ms }, { there, 0 }, { there, 9001 * ms } },
		  "001" },
		{ "first_bytes 12",
		  { there, back, there, other, who_has, there6, back6 },
		  "1101110" },
		{ "first_bytes 13", { there, back, there, there }, "1110" },
		{ "first_bytes 1",
		  { flagged(0x10, 0), there, flagged(0x10, 0), flagged(0x11, 9), flagged(0x04, 0),
		    there },
		  "110110" },
		{ "first_bytes 1", { there, there, flagged(0x02, 0), there, there }, "10110" },
		{ "first_bytes 0", { flagged(0x02, 0), flagged(0x12, 0), there }, "110" },
		{ "first_bytes 41", pieces("10.0.0.1", "10.0.0.2", 1), "110" },
		{ "inner (first_packets 1)", { stray_of_a_tunnel, stray_of_a_tunnel }, "11" },
		{ "first_packets 1 >-> first_packets 1", { there, there }, "10" },
		{ "first_packets 1",
		  { pieces("::1", "::2", 1)[1], pieces("::1", "::2", 1)[1] },
		  "11" },
	};

	for (const auto &[main, packets, expected] : cases)
		EXPECT_EQ(
			verdicts("m = flow_map key_5tuple 99 2\nboth = flow_map (symmetric "
				 "key_5tuple) 99 0\n"
				 "is n = filter (get_fstate " +
					 std::string(main.starts_with("incr_fstate both") ? "both" :
											    "m") +
					 " == n)\nmain = " + main,
				 packets),
			expected)
			<< main;
}

TEST(State, ACutOffThatHasLostItsStatePasses)
{
	OfflineGroup group("m = flow_map key_5tuple 14 0\n"
			   "main = incr_fstate m >-> filter (get_fstate m <= 1)",
			   1);

	for (unsigned i = 0; i < 2000; i++) {
		group.set_time(i);
		ASSERT_TRUE(group.run(numbered(0, 64, i % 100)).passed) << i;
	}
	EXPECT_EQ(group.maps()[0]->stats(0).evicted, 2000U - 14);
}

TEST(State, SamplingKeepsWholeFlowsAndLeavesThemEvenlySteered)
{
	OfflineGroup group("sample 4 >-> steer_flow", 1);
	std::array<unsigned, 4> flows{};

	for (unsigned member = 0; member < flows.size(); member++)
		group.set_member(member);
	for (unsigned port = 1; port <= 16000; port++) {
		const auto members =
			group.run(ether(ip("10.0.0.1", "10.0.0.2", udp(port, 53)))).members;

		for (const Layer &piece :
		     fragments("10.0.0.2", "10.0.0.1", udp(53, port), port, 16))
			ASSERT_EQ(group.run(ether(piece)).members, members);
		for (const unsigned member : members)
			flows[member]++;
	}
	EXPECT_THAT(flows, testing::Each(testing::AllOf(testing::Gt(880), testing::Lt(1120))));
	EXPECT_EQ(verdicts("sample 1", { there, ping, who_has }), "111");
}

TEST(State, SharesSplitTheFlowsEvenlyAndANewOneTakesOnlyItsOwn)
{
	std::string program = "main = unit";

	for (unsigned i = 0; i < 9; i++)
		program += " >-> par (share " + std::to_string(i < 4 ? i : i - 4) +
			   (i < 4 ? " 4" : " 5") + " >-> inc " + std::to_string(i) +
			   (i < 4 ? " >-> mark " : " >-> put_state ") +
			   std::to_string(i < 4 ? i : i - 4) + ") unit";

	OfflineGroup group(program + " >-> steer_flow", 7);
	std::array<unsigned, 2> of_last{};

	group.set_member(0);
	group.set_member(1);
	for (unsigned port = 1; port <= 10000; port++) {
		const auto forth = group.run(ether(ip("10.0.0.1", "10.0.0.2", udp(port, 53))));
		const pfq_labels &labels = forth.verdict.labels;

		for (const Layer &piece :
		     fragments("10.0.0.2", "10.0.0.1", udp(53, port), port, 16))
			ASSERT_EQ(group.run(ether(piece)).verdict.labels.words[0], labels.words[0]);
		ASSERT_TRUE(labels.state == labels.mark || labels.state == 4);
		of_last.at(forth.members.at(0)) += labels.state == 4 ? 1 : 0;
	}

	const std::span counts = group.counters().counters;

	EXPECT_EQ(std::reduce(counts.begin(), counts.begin() + 4), 30000U);
	EXPECT_EQ(std::reduce(counts.begin() + 4, counts.end()), 30000U);
	for (unsigned i = 0; i < 9; i++)
		EXPECT_NEAR(counts[i], i < 4 ? 7500 : 6000, 450) << i;
	EXPECT_NEAR(of_last[0], of_last[1], 200);
	EXPECT_EQ(verdicts("share 0 1", { there, ping, who_has }), "111");
}

TEST(State, FragmentsThatTakeDifferentBranchesStayTogether)
{
	OfflineGroup group("conditional (udp_len > 20) (steer_key key_src_port) steer_flow", 1);
	std::set<std::uint32_t> hashes;

	for (const Timed &piece : pieces("10.0.0.1", "10.0.0.2", 1))
		hashes.insert(group.run(piece.frame).verdict.labels.hash);
	EXPECT_EQ(hashes.size(), 1U);
}

TEST(State, DedupIgnoresWhatANetworkChangesAndNothingElse)
{
	const auto with = [](const IpOptions &options, const char *src = "10.0.0.1",
			     const char *dst = "10.0.0.2") {
		return ether(ip(src, dst, tcp(1024, 80), options));
	};
	const Bytes six = with({}, "::1", "::2"), routed = with({ .ttl = 63 });
	const std::pair<std::vector<Timed>, const char *> cases[] = {
		{ { there, there, back, back, there }, "10100" },
		{ { there, ether(vlan(5, mpls(1, request)), everyone), there + Bytes(9, 1),
		    with({ .ttl = 3 }) },
		  "1000" },
		{ { six, with({ .ttl = 3 }, "::1", "::2"),
		    with({ .flow_label = 1 }, "::1", "::2") },
		  "101" },
		{ { there, with({ .id = 1 }), with({ .tos = 4 }), with({ .option_words = 1 }) },
		  "1111" },
		{ { there, { routed, 200 * ms }, { routed, 200 * ms + 1 } }, "101" },
		{ { { there, 900 * ms }, { there, 700 * ms }, { there, 500 * ms - 1 } }, "101" },
		{ { who_has, who_has, ether(arp(), everyone), Bytes(3), Bytes(3), Bytes(4),
		    Bytes() },
		  "1011011" },
	};

	for (const auto &[packets, expected] : cases)
		EXPECT_EQ(verdicts("dedup 200", packets), expected);
	EXPECT_EQ(verdicts("inner (dedup 200)", { there, ether(ip("::1", "::2", gre(request))) }),
		  "10");

	for (const auto &[frame, ignored] :
	     { std::pair(numbered(1, 200), std::vector<std::size_t>{ 22, 24, 25 }),
	       std::pair(six, std::vector<std::size_t>{ 21 }) }) {
		for (std::size_t at = 14; at < frame.size(); at++) {
			Bytes changed = frame;

			changed[at] ^= 1;
			EXPECT_EQ(verdicts("dedup 1", { frame, changed }),
				  std::ranges::count(ignored, at) != 0 ? "10" : "11")
				<< at;
		}
	}
}

TEST(State, DedupKeepsACopyOfEachFragmentInsideATunnelOrOut)
{
	std::vector<Timed> doubled;

	for (const Layer &piece : fragments("10.1.0.1", "10.1.0.2",
					    gre(ip("::1", "::2", udp(1, 2, payload(60)))), 1, 64))
		doubled.insert(doubled.end(), 2, ether(piece));
	EXPECT_EQ(verdicts("dedup 200", doubled), "1010");
	EXPECT_EQ(verdicts("inner (dedup 200)", doubled), "1010");
}

// What makes two frames twins, found without the engine's digest.
Bytes identity_of(Bytes frame)
{
	pfq_desc desc{ .frame = pfq_flat_frame(frame.data(), frame.size(), frame.size()) };
	const pfq_headers &h = *pfq_parse_one(&desc, false);

	if ((h.has & PFQ_HAS_ADDRS) == 0)
		return frame;
	frame.resize(std::min<std::size_t>(frame.size(), h.end));
	frame.erase(frame.begin(), frame.begin() + h.network);
	for (const std::size_t at :
	     h.ethertype == PFQ_ETH_IP4 ? std::vector{ 8, 10, 11 } : std::vector{ 7 })
		frame.at(at) = 0;
	return frame;
}

TEST(State, DedupRemovesEveryCopyOfThePublicCapturesAndNoPacketWithoutATwin)
{
	SKIP_WITHOUT_CAPTURES();

	unsigned copies = 0, removed = 0, own_twins = 0;

	for (const auto &file : public_captures()) {
		OfflineGroup group("dedup 200", 1);
		std::map<Bytes, std::uint64_t> last_seen;
		PcapReader reader(file);

		while (const auto frame = reader.next()) {
			const Bytes identity =
				identity_of({ frame->bytes.begin(), frame->bytes.end() });
			const bool has_twin =
				last_seen.contains(identity) &&
				std::abs(std::int64_t(frame->time_ns - last_seen[identity])) <=
					std::int64_t(200 * ms);

			group.set_time(frame->time_ns);

			const bool passed = group.run(frame->bytes).passed;

			ASSERT_TRUE(passed || has_twin) << file;
			group.set_time(last_seen[identity] = frame->time_ns + 5000);
			copies += passed ? 1 : 0;
			removed += passed && !group.run(frame->bytes).passed ? 1 : 0;
			own_twins += passed ? 0 : 1;
		}
	}
	EXPECT_EQ(removed, copies);
	std::cout << removed << " of " << copies << " copies removed; " << own_twins
		  << " originals were taken for copies\n";
}

TEST(State, ImpossibleMapsAreCompileErrors)
{
	std::string many = "main = unit", large;

	for (int i = 0; i <= PFQ_MAX_MAPS; i++)
		many += " >-> incr_fstate (named \"m" + std::to_string(i) +
			"\" (flow_map key_vlan 1 1))";
	for (const std::string name : { "a", "b", "c" })
		large += name + " = flow_map key_5tuple 16777216 1\n";

	const std::pair<std::string, const char *> cases[] = {
		{ "m = flow_map key_5tuple 0 1\nmain = unit",
		  "column 25: expected a capacity, from 1 to 16777216, but found 0" },
		{ "m = flow_map key_5tuple 16777217 1\nmain = unit", "expected a capacity" },
		{ "m = flow_map 5 5 5\nmain = unit", "expected a key, but found a number" },
		{ "steer_key (symmetric key_ip_src)",
		  "with key_ip_src this key cannot be the same in both directions; add" },
		{ "steer_key (symmetric key_3tuple) <> key_dst_port",
		  "with key_dst_port this key" },
		{ "steer_key symmetric key_3tuple <> key_icmp_type",
		  "both directions; leave that out" },
		{ "incr_fstate (flow_map key_vlan 1 1)", "a map needs a name" },
		{ "incr_fstate 5", "expected a map, but found a number" },
		{ "m = flow_map key_vlan 1 1\nmain = m", "expected an action, but found a map" },
		{ "m = flow_map key_vlan 1 1\nmain = set_fstate m is_tcp",
		  "expected a number or a property, but found a predicate" },
		{ "m = flow_map key_vlan 1 1\nmain = incr_fstate (named \"n\" m)",
		  "already called 'm'" },
		{ "m = flow_map key_vlan 1 1\nmain = incr_fstate m >-> incr_fstate (named \"M\" "
		  "(flow_map key_vlan 2 1))",
		  "another map is also called 'm'" },
		{ "incr_fstate (named \"a b\" (flow_map key_vlan 1 1))", "1 to 63 letters" },
		{ "incr_fstate (named \"\" (flow_map key_vlan 1 1))", "1 to 63 letters" },
		{ std::string(64, 'm') + " = flow_map key_vlan 1 1\nmain = unit",
		  "1 to 63 letters" },
		{ "dedup 0", "expected a time in milliseconds, from 1 to 60000" },
		{ "d = dedup 1 >-> dedup 1 >-> dedup 1\nmain = d >-> d >-> d",
		  "dedup more than the limit of 8 times" },
		{ "share 4 4", "counted from 0, so the last of 4 is 3" },
		{ "m = window_map key_vlan 1 0\nmain = unit",
		  "expected a time in seconds, from 1" },
		{ "m = window_map key_vlan 1 1\nmain = add_distinct m",
		  "expected a distinct map, but found a map" },
		{ "m = distinct_map key_vlan key_ip_src 1 1\nmain = incr_fstate m",
		  "expected a map, but found a distinct map" },
		{ "m = distinct_map key_vlan key_ip_src 4000000 1\nmain = add_distinct m",
		  "more than the limit of 2048 MiB" },
		{ "sample 0", "expected a count, from 1" },
		{ many, "more than the limit of 32 maps" },
		{ large + "main = incr_fstate a >-> incr_fstate b >-> incr_fstate c",
		  "maps take more than the limit of 2048 MiB" },
	};

	for (const auto &[program, message] : cases) {
		EXPECT_LT(pfq_check_program(program.c_str()), 0) << program;
		EXPECT_THAT(pfq_last_error(), HasSubstr(message));
	}
}

TEST(State, TextCppAndJsonAreOneProgram)
{
	using namespace pfq::lang;
	const state_map bytes = named("bytes", flow_map(symmetric(key_3tuple) | key_vlan, 99, 30));
	const CheckedProgram cpp(dedup(5) >> add_fstate(bytes, frame_len) >>
				 when(get_fstate(bytes) > 9, set_fstate(bytes, 1ULL << 40)) >>
				 first_packets(2) >> sample(3) >> first_packets(1) >>
				 steer_key(symmetric(key_3tuple)));
	const auto text = write_file(
		"state.pfq",
		"pairs k n = flow_map (symmetric k <> key_vlan) n 30\nBytes = pairs key_3tuple "
		"99\nsame = bytes\n"
		"main = dedup 5 >-> add_fstate same frame_len >-> when get_fstate BYTES > 9\n"
		" set_fstate bytes 0x10000000000 >-> first_packets 2 >-> sample 3 >-> "
		"first_packets 1 >-> steer_key key_3tuple");
	const auto json = write_file("state.json", sh("pfq lang show --json @" + text.string()));
	std::vector<std::string> names;

	for (const std::string &program :
	     { read_file(text), sh("pfq lang show @" + json.string()) })
		EXPECT_TRUE(
			pfq_verified_equal(&CheckedProgram(program).verified(), &cpp.verified()))
			<< program;
	for (const pfq_map_spec *spec : std::span(cpp.verified().specs, cpp.verified().nr_maps))
		names.emplace_back(spec->name);
	EXPECT_THAT(names,
		    testing::ElementsAre("first_packets.2", "first_packets.1", "bytes", "dedup.1"));
	static_assert(!std::invocable<decltype(incr_fstate), keys>);
	static_assert(!std::invocable<decltype(set_fstate), state_map, predicate>);
}

TEST(State, LangRunUsesTheFilesTimesAndReportsTheMaps)
{
	const std::string file =
		" " + write_capture("state.pcap", { there, back, back, there6, who_has, there });

	EXPECT_EQ(sh("pfq lang run --trace 'dedup 4'" + file + " | cut -f2 | xargs"),
		  "0 0 - 0 0 0\n");
	EXPECT_THAT(sh("pfq lang run --largest 1 @" PFQ_TOP "/examples/programs/counter.pfq" +
		       file + " | tr -s ' '"),
		    testing::EndsWith(
			    "Map Entries Capacity Full Evicted KiB\nflows 2 1048576 0% 0 62026\n\n"
			    "Largest in flows:\nip_proto ip_src src_port ip_dst dst_port value "
			    "age_ms\n"
			    " 6 10.0.0.1 1024 10.0.0.2 80 4 0\n"));
}

TEST(State, OnlyTheWholeKnockInOrderOpensThePort)
{
	const std::pair<std::vector<unsigned>, bool> cases[] = {
		{ { 5123, 6234, 7345, 8456 }, true },
		{ { 80, 5123, 5123, 6234, 6234, 7345, 8456, 8456, 80 }, true },
		{ {}, false },
		{ { 5123, 6234, 7345 }, false },
		{ { 5123, 7345, 6234, 8456 }, false },
		{ { 5123, 5124, 6234, 7345, 8456 }, false },
	};

	for (const auto &[ports, opens] : cases) {
		OfflineGroup group(read_file(PFQ_TOP "/examples/programs/knock.pfq"), 1);
		const auto reaches_host = [&](unsigned port) {
			return group.run(ether(ip("fd00::1", "fd00::2", tcp(999, port, {}, 0x02))))
				.to_host;
		};

		for (const unsigned port : ports)
			reaches_host(port);
		EXPECT_EQ(reaches_host(22), opens) << testing::PrintToString(ports);
		group.set_time(31'000 * ms);
		EXPECT_FALSE(reaches_host(22));
	}
}

} // namespace
