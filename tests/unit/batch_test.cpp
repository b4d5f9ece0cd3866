// SPDX-License-Identifier: GPL-2.0-only OR MIT
// A batch must end as if its packets had run one after another.
#include <gmock/gmock.h>

#include <random>

#include "frames.hpp"
#include "one_packet.hpp"

using namespace frames;

namespace {

// The small map evicts, and the brief one expires.
const std::string maps = "flows = flow_map (symmetric key_5tuple) 4096 0\n"
			 "small = flow_map (key_ip_dst <> key_src_port) 9 0\n"
			 "brief = flow_map key_3tuple 4096 1\n"
			 "links = flow_map (key_vlan <> key_eth_type) 4096 0\n"
			 "recent = window_map key_ip_dst 9 1\n"
			 "peers = distinct_map key_ip_dst (key_ip_src <> key_src_port) 5 2\n"
			 "blocked = net_set \"" PFQ_TOP "/examples/programs/blocked.txt\"\n"
			 "video = name_set \"" PFQ_TOP "/examples/programs/video.txt\"\n"
			 "main = ";

class Programs {
public:
	explicit Programs(unsigned seed) : random_(seed) {}

	std::string action(unsigned depth)
	{
		const auto operand = [&] { return " (" + action(depth - 1) + ")"; };

		switch (depth == 0 ? 0 : random_() % 10) {
		case 0:
			return leaf();
		case 1:
			return "conditional (" + predicate() + ")" + operand() + operand();
		case 2:
			return "when (" + predicate() + " || " + predicate() + ")" + operand();
		case 3:
			return "par" + operand() + operand();
		case 4:
			return one_of({ "inv", "shift" }) + operand();
		case 5:
		case 6:
			return "inner" + operand();
		default:
			return operand() + " >->" + operand();
		}
	}

private:
	std::string one_of(const std::vector<std::string> &all)
	{
		return all[random_() % all.size()];
	}
	std::string map() { return one_of({ "flows", "small", "brief", "links", "recent" }); }
	std::string number() { return std::to_string(random_() % 4); }

	std::string leaf()
	{
		return one_of({ "steer_flow",
				"steer_flow",
				"steer_ip",
				"double_steer_ip",
				"steer_voip",
				"steer_key (key_ip_src <> key_dst_port)",
				R"(steer_gtp_usr "10.1.0.0" 16)",
				R"(steer_local_net "192.168.0.0" 16 24)",
				"broadcast",
				"sample 2",
				"drop",
				"udp",
				"kernel",
				R"(forward "a")",
				R"(link ["b", "c"])",
				"mark " + number(),
				"put_state " + number(),
				"class " + number(),
				"snap 6" + number(),
				"inc " + number(),
				"dec " + number(),
				"log_msg \"" + number() + "\"",
				"log_packet",
				"incr_fstate " + map(),
				"decr_fstate " + map(),
				"set_fstate " + map() + " " + number(),
				"add_fstate " + map() + " ip_ttl",
				"set_fstate " + map() + " (get_fstate " + map() + ")",
				"first_packets 2",
				"first_bytes 40",
				"share 1 2",
				"add_distinct peers",
				"filter (" + predicate() + ")",
				"dedup 500" });
	}

	std::string predicate()
	{
		const std::string relation =
			one_of({ " < ", " <= ", " == ", " /= ", " >= ", " > " });

		return one_of(
			{ "is_udp", "is_ip6", "has_vlan", "is_tunnel", "is_frag", "is_more_frag",
			  "has_port 53", "has_mark 1", "any_bit crc16 1", R"(matches "greater 99")",
			  "tcp_source" + relation + "tcp_dest", "in_set blocked",
			  "has_server_name video", "get_distinct peers" + relation + number(),
			  "payload_len mod (ip_ttl - get_mark * get_state)" + relation + number(),
			  "get_state" + relation + number(),
			  "get_fstate " + map() + relation + number(),
			  "get_fstate " + map() + relation + "0xffffffffffffffff",
			  "any_bit (get_fstate " + map() + ") 1" });
	}

	std::mt19937 random_;
};

// Stretches of the mixed traffic, with some neighbours swapped, repeated, cut short or split.
class Traffic {
public:
	explicit Traffic(unsigned seed) : random_(seed) {}

	std::vector<pfq_frame> batch()
	{
		const std::size_t size = random_() % 3 == 0 ? 64 : 1 + random_() % 64;
		std::vector<pfq_frame> frames;

		while (frames.size() < size) {
			at_ += random_() % 32 == 0 ? random_() % all_.size() :
			       random_() % 4 == 0  ? all_.size() - random_() % 3 :
						     1;

			const Bytes &bytes = all_[at_ % all_.size()];
			pfq_frame frame = pfq_flat_frame(bytes.data(), bytes.size(), bytes.size());

			owners_[frames.size()] = { bytes.data() };
			frame.owner = &owners_[frames.size()];
			if (random_() % 16 == 0)
				frame.head_len = frame.caplen = random_() % bytes.size();
			if (random_() % 8 == 0)
				frame.head_len = random_() % (frame.caplen + 1);
			frames.push_back(frame);
		}
		return frames;
	}

private:
	static inline const std::vector<Bytes> all_ = varied_traffic();
	std::array<pfq_flat_owner, 64> owners_{};
	std::mt19937 random_;
	std::size_t at_ = 0;
};

auto fields_of(const OfflineGroup::Outcome &outcome)
{
	const pfq_verdict &v = outcome.verdict;

	return std::tuple(outcome.passed, outcome.to_host, outcome.destinations, v.labels.mark,
			  v.labels.state, v.labels.hash, v.labels.class_id, v.route, v.other,
			  v.snap);
}

std::vector<std::uint64_t> content_of(const std::vector<std::unique_ptr<OfflineMap>> &all,
				      std::uint64_t now)
{
	std::vector<std::uint64_t> content;

	for (const auto &map : all)
		if (map->get()->spec.capacity <= 4096)
			map->walk(now, [&](const pfq_map_entry &entry) {
				content.insert(content.end(),
					       { entry.cursor, entry.value, entry.age_ms });
			});
	return content;
}

std::vector<std::string> log_lines;

void compare(const std::string &text, unsigned seed)
{
	OnePacketInterpreter oracle(text, seed);
	OfflineGroup group(text, seed);
	Traffic traffic(seed);

	pfq_flat_frame_logger = [](const char *line) { log_lines.emplace_back(line); };
	for (std::uint64_t now = 0; now < 3'000'000'000; now += 300'000'000) {
		const std::vector<pfq_frame> frames = traffic.batch();

		group.set_time(now);

		const std::vector<OfflineGroup::Outcome> outcomes = group.run(frames);
		const std::vector<std::string> logged = std::exchange(log_lines, {});

		for (std::size_t i = 0; i < frames.size(); i++) {
			pfq_frame whole = frames[i];

			whole.head_len = whole.caplen;
			ASSERT_EQ(fields_of(outcomes[i]), fields_of(oracle.run(whole, now)))
				<< "packet " << i << " at " << now;
		}
		ASSERT_EQ(logged, std::exchange(log_lines, {}));
	}
	pfq_flat_frame_logger = nullptr;
	EXPECT_THAT(group.counters().counters, testing::ElementsAreArray(oracle.local.counters));
	EXPECT_EQ(group.counters().stray_fragments, oracle.local.stray_fragments);
	EXPECT_EQ(group.counters().fallbacks.total, oracle.local.fallbacks.total);
	EXPECT_EQ(content_of(group.maps(), group.time()), content_of(oracle.maps, group.time()));
}

TEST(Batch, RandomProgramsAgreeWithTheOnePacketInterpreter)
{
	for (unsigned seed = 1; seed <= 600; seed++) {
		const std::string text = maps + Programs(seed).action(1 + seed % 5);

		ASSERT_NO_FATAL_FAILURE(compare(text, seed)) << "seed " << seed << ": " << text;
	}
}

// So many slots leave room for the saved verdicts of only a part of the batch at a time.
TEST(Batch, ADeeplyNestedProgramAgreesToo)
{
	std::string text = "incr_fstate flows >-> udp >-> steer_flow";

	for (unsigned level = 0; level < 20; level++)
		text = level % 4 == 0 ?
			       "shift (" + text + ")" :
			       "par (mark " + std::to_string(level) + " >-> " + text + ") ip";
	ASSERT_LT(OfflineGroup(maps + text, 1).program().sweep_len, PFQ_BATCH_MAX);
	compare(maps + text, 1);
}

// No compiler writes this, but the verifier accepts it.
TEST(Batch, LeavingTunnelsOutOfOrderNeverGoesBackIn)
{
	const Layer inner = ip("10.0.0.5", "10.0.0.6", udp(1, 2));
	pfq_compiled compiled{};

	ASSERT_EQ(pfq_compile("shift (shift (inc 0)) >-> addr \"10.0.0.1/32\"", &compiled), 0)
		<< pfq_last_error();
	for (pfq_insn &insn :
	     std::span(reinterpret_cast<pfq_insn *>(compiled.code + 1), compiled.code->nr_insns))
		if (insn.op == PFQ_OP_leave)
			insn.arg[0] ^= 1;
	EXPECT_TRUE(
		OfflineGroup(CheckedProgram(compiled), 1)
			.run(ether(ip("10.0.0.1", "10.0.0.2", ip("10.0.0.3", "10.0.0.4", inner))))
			.passed);
}

// `inc` keeps the compiler from fusing the second program.
TEST(Batch, AnUpdateAndTheReadAfterItAreOneInstruction)
{
	for (const std::string update :
	     { "incr_fstate flows", "set_fstate flows 2", "add_fstate flows frame_len" }) {
		const std::string test =
			" >-> filter (any_bit (get_fstate flows) 2) >-> steer_flow";
		OfflineGroup fused(maps + update + test, 1);
		OfflineGroup apart(maps + update + " >-> inc 0" + test, 1);

		EXPECT_EQ(fused.program().ordered_len, 0U) << update;
		EXPECT_NE(apart.program().ordered_len, 0U) << update;
		for (const Bytes &frame : mixed_traffic())
			ASSERT_EQ(fields_of(fused.run(frame)), fields_of(apart.run(frame)))
				<< update;
	}
}

TEST(Batch, AReadThatOtherPathsReachIsKept)
{
	for (const std::string update : { "when is_udp (incr_fstate flows)",
					  "add_fstate flows ip_ttl", "incr_fstate links" }) {
		const std::string test = " >-> filter (get_fstate flows > 0)";

		EXPECT_EQ(OfflineGroup(maps + update + test, 1).program().nr_insns + 1,
			  OfflineGroup(maps + update + " >-> inc 0" + test, 1).program().nr_insns)
			<< update;
	}
}

} // namespace
