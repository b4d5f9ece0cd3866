// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Seeded random programs, each written both as text and in C++.
#include <gmock/gmock.h>
#include <pfq/lang.hpp>
#include <pfq/pfq.hpp>

#include <random>

#include "engine/offline_group.hpp"
#include "frames.hpp"
#include "shell.hpp"

using namespace pfq::lang;

namespace {

template <typename A, typename B>
concept sequence = requires(A a, B b)
{
	a >> b;
};
template <typename A, typename B>
concept conjunction = requires(A a, B b)
{
	a &&b;
};
template <typename A, typename B>
concept comparison = requires(A a, B b)
{
	a < b;
};

static_assert(sequence<decltype(ip), action> && !sequence<decltype(is_ip), action> &&
	      !sequence<action, decltype(port)>);
static_assert(conjunction<decltype(is_ip), predicate> && !conjunction<decltype(ip), predicate>);
static_assert(comparison<decltype(ip_ttl), int> && !comparison<decltype(is_ip), int> &&
	      !comparison<decltype(ip_ttl), double>);
static_assert(std::invocable<decltype(when), predicate, action> &&
	      !std::invocable<decltype(when), action, action> &&
	      !std::invocable<decltype(when), predicate>);
static_assert(std::invocable<decltype(port), int> &&
	      !std::invocable<decltype(port), const char *> &&
	      !std::invocable<decltype(addr), int>);
static_assert(std::invocable<decltype(nets), std::vector<std::string>> &&
	      !std::invocable<decltype(nets), std::vector<int>> &&
	      !std::invocable<decltype(vlan_id), std::string>);
static_assert(std::convertible_to<action, std::string> &&
	      !std::convertible_to<predicate, std::string>);

// The text leaves out the parentheses that the types make needless.
template <typename Expression>
struct Both {
	std::string text;
	Expression cpp;
};

class Generator {
public:
	Both<predicate> test(unsigned depth)
	{
		const unsigned n = random_() % 100;
		const std::string number = std::to_string(n);

		if (depth == 0) {
			const Both<predicate> leaves[] = {
				{ "is_tcp", is_tcp },
				{ "is_ip6", is_ip6 },
				{ "is_tunnel", is_tunnel },
				{ "is_frag", is_frag },
				{ "has_port 53", has_port(53) },
				{ "has_mark 1", has_mark(1) },
				{ "ip_ttl < " + number, ip_ttl < n },
				{ number + " ./= get_state", n != get_state },
				{ "tcp_source >= tcp_dest", tcp_source >= tcp_dest },
				{ "any_bit field 20 2 " + number, any_bit(field(20, 2), n) },
				{ "vlan_id [0, " + number + "]", vlan_id({ 0, n }) },
				{ R"(in_nets ["10.0.0.0/8", "fd00::/8"])",
				  in_nets({ "10.0.0.0/8", "fd00::/8" }) },
			};
			return leaves[random_() % std::size(leaves)];
		}

		const Both<predicate> a = test(random_() % depth);
		const Both<predicate> b = test(random_() % depth);
		const Both<predicate> forms[] = {
			{ "(" + a.text + " && " + b.text + ")", a.cpp && b.cpp },
			{ "(" + a.text + " .||. " + b.text + ")", a.cpp || b.cpp },
			{ "(" + a.text + " xor " + b.text + ")", a.cpp ^ b.cpp },
			{ "!" + a.text, !a.cpp },
		};
		return forms[random_() % std::size(forms)];
	}

	Both<action> act(unsigned depth)
	{
		if (depth == 0) {
			const Both<action> leaves[] = {
				{ "unit", unit },
				{ "drop", drop },
				{ "broadcast", broadcast },
				{ "kernel", kernel },
				{ "ip", ip },
				{ "no_frag", no_frag },
				{ "mark 1", mark(1) },
				{ "put_state 7", put_state(7) },
				{ "inc 2", inc(2) },
				{ "snap 64", snap(64) },
				{ "class' class_user_plane", class_(class_user_plane) },
				{ "steer_flow", steer_flow },
				{ "double_steer_ip", double_steer_ip },
				{ "steer_key key_ip_src <> key_dst_port",
				  steer_key(key_ip_src | key_dst_port) },
				{ R"(steer_net "192.168.0.0" 16 24)",
				  steer_net("192.168.0.0", 16, 24) },
				{ R"(log_msg "a \"b\" \\")", log_msg(R"(a "b" \)") },
			};
			return leaves[random_() % std::size(leaves)];
		}

		const Both<predicate> p = test(2);
		const Both<action> f = act(random_() % depth);
		const Both<action> g = act(random_() % depth);
		const Both<action> forms[] = {
			{ "(" + f.text + " >-> " + g.text + ")", f.cpp >> g.cpp },
			{ "(do " + f.text + "; " + g.text + ")", f.cpp >> g.cpp },
			{ "when " + p.text + " " + f.text, when(p.cpp, f.cpp) },
			{ "(if " + p.text + " then " + f.text + " else " + g.text + ")",
			  conditional(p.cpp, f.cpp, g.cpp) },
			{ "par " + f.text + " " + g.text, par(f.cpp, g.cpp) },
			{ "inv " + f.text, inv(f.cpp) },
			{ "(inner $ " + f.text + " >> " + g.text + ")", inner(f.cpp >> g.cpp) },
			{ "shift " + f.text, shift(f.cpp) },
		};
		return forms[random_() % std::size(forms)];
	}

private:
	std::mt19937 random_{ 1 };
};

bool same_code(const std::string &a, const std::string &b)
{
	return pfq_verified_equal(&OfflineGroup(a, 1).program(), &OfflineGroup(b, 1).program());
}

// Everything that a reader or the host could notice, over all kinds of frame.
std::vector<std::uint64_t> behaviour(const std::string &program)
{
	static const std::vector<Bytes> traffic = frames::mixed_traffic();
	OfflineGroup group(program, 1);
	std::vector<std::uint64_t> seen;

	for (const Bytes &frame : traffic) {
		const OfflineGroup::Outcome outcome = group.run(frame);
		const pfq_verdict &v = outcome.verdict;

		seen.insert(seen.end(),
			    { outcome.passed, outcome.to_host, group.counters().counters[2] });
		if (outcome.passed)
			seen.insert(seen.end(),
				    { v.route, v.labels.hash, v.other, v.labels.class_id,
				      v.labels.mark, v.labels.state, v.snap });
	}
	return seen;
}

TEST(Laws, TextAndCppGiveTheSameCode)
{
	Generator generator;

	for (int i = 0; i < 500; i++) {
		const auto [text, cpp] = generator.act(5);

		ASSERT_TRUE(same_code(text, cpp)) << text << "\n" << cpp.text();
	}
}

TEST(Laws, TextSurvivesTheRoundTripThroughJson)
{
	Generator generator;

	for (int i = 0; i < 40; i++) {
		const std::string text = generator.act(5).text;
		const auto json =
			write_file("program.json", sh("pfq lang show --json @" +
						      write_file("program.pfq", text).string()));

		ASSERT_TRUE(behaviour(text) == behaviour(sh("pfq lang show @" + json.string())))
			<< text;
	}
}

TEST(Laws, SequenceIsAMonadsAndChoiceIsBoolean)
{
	Generator generator;

	for (int i = 0; i < 60; i++) {
		const std::string given =
			"f = " + generator.act(3).text + "\ng = " + generator.act(3).text +
			"\nh = " + generator.act(3).text + "\np = " + generator.test(3).text +
			"\nq = " + generator.test(3).text + "\nmain = ";
		const std::pair<const char *, const char *> laws[] = {
			{ "unit >-> f", "f" },
			{ "f >-> unit", "f" },
			{ "(f >-> g) >-> h", "f >-> (g >-> h)" },
			{ "drop >-> f", "drop" },
			{ "par drop f", "f" },
			{ "par f drop >-> g", "f >-> g" },
			{ "par (par f g) h", "par f (par g h)" },
			{ "conditional p f g >-> h", "conditional (not p) g f >-> h" },
			{ "when (not (p && q)) f", "when (not p || not q) f" },
			{ "when (p xor q) f", "when (p && !q || q && !p) f" },
		};

		for (const auto &[left, right] : laws)
			ASSERT_TRUE(behaviour(given + left) == behaviour(given + right))
				<< given << left << " against " << right;
	}
}

TEST(Laws, AUsersStringStaysAString)
{
	const pfq::join_options options{ .program = steer_flow };

	EXPECT_EQ(options.program, "steer_flow");
	EXPECT_EQ(OfflineGroup(log_msg("\" >-> kernel --"), 1).program().nr_insns, 1U);
	EXPECT_THROW(pfq::check_program(log_msg("a\nmain = kernel")), pfq::error);
	EXPECT_THROW(pfq::check_program(port(-1)), pfq::error);
}

} // namespace
