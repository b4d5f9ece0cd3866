// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The ways in which other capture engines' steering has failed in the field.
#include <gmock/gmock.h>
#include <sys/mman.h>

#include <random>

#include "engine/offline_group.hpp"
#include "frames.hpp"

using namespace frames;

namespace {

OfflineGroup group_of(const std::string &program, unsigned members, std::uint64_t key = 1)
{
	OfflineGroup group(program, key);

	for (unsigned member = 0; member < members; member++)
		group.set_member(member);
	return group;
}

std::string host4(unsigned n)
{
	return "10." + std::to_string(n >> 16 & 255) + "." + std::to_string(n >> 8 & 255) + "." +
	       std::to_string(n & 255);
}

std::string host6(unsigned n)
{
	return "2001:db8::" + host4(n);
}

// As even as chance would make it: chi-square within five deviations, and nothing dropped.
testing::AssertionResult spreads(OfflineGroup group, unsigned members, unsigned flows,
				 const std::function<Bytes(unsigned)> &frame)
{
	const double mean = static_cast<double>(flows) / members;
	const double limit = (members - 1 + 5 * std::sqrt(2.0 * members)) *
			     (1 + static_cast<double>(flows) / PFQ_BUCKETS);
	std::vector<unsigned> counts(members);
	double chi_square = 0;

	for (unsigned i = 0; i < flows; i++)
		counts.at(group.run(frame(i)).members.at(0))++;
	for (const unsigned count : counts)
		chi_square += (count - mean) * (count - mean) / mean;
	if (chi_square <= limit && std::ranges::min(counts) > 0)
		return testing::AssertionSuccess();
	return testing::AssertionFailure() << testing::PrintToString(counts);
}

std::uint32_t hash_of(OfflineGroup &group, const Layer &packet)
{
	const OfflineGroup::Outcome outcome = group.run(ether(packet));

	EXPECT_TRUE(outcome.passed);
	return outcome.verdict.labels.hash;
}

TEST(Steering, EveryTwoSidedHashIsSymmetricOnRandomPackets)
{
	std::mt19937 random(1);

	for (const char *program :
	     { "steer_flow", "par ip unit >-> steer_flow", "steer_ip", "steer_link", "steer_rss",
	       "steer_key key_3tuple", "steer_key key_5tuple <> key_eth_src <> key_eth_dst",
	       "double_steer_ip", "double_steer_mac", "steer_rtp", R"(steer_net "10.0.0.0" 9 16)",
	       R"(steer_local_net "2001:db8::" 32 112)", R"(steer_local_ip "10.0.0.0/9")",
	       R"(steer_local_link "02:00:00:00:00:01")" }) {
		OfflineGroup group(program, random());

		for (int i = 0; i < 500; i++) {
			const auto host = random() % 2 == 0 ? host4 : host6;
			const std::string a = host(random());
			const std::string b = i % 10 == 0 ? a : host(random());
			const unsigned p = random() % 65536;
			const unsigned q = i % 7 == 0 ? p : random() % 65536;
			const Mac m{ 2, 0, 0, 0, 0, static_cast<std::uint8_t>(random() % 3) };
			const Mac n{ 2, 0, 0, 0, 0, static_cast<std::uint8_t>(random() % 3) };
			const auto transport = [i](unsigned from, unsigned to) {
				return std::array{ tcp(from, to), rtp(from, to), sctp(from, to),
						   icmp(from % 2, 0) }[i % 4];
			};
			const auto out = group.run(
				ether(ip(a, b, transport(p, q), { .flow_label = p }), n, m));
			const auto back = group.run(ether(
				vlan(p, mpls(q, ip(b, a, transport(q, p), { .flow_label = q }))), m,
				n));

			ASSERT_EQ(
				std::tuple(out.passed, out.verdict.labels.hash, out.verdict.other),
				std::tuple(back.passed, back.verdict.labels.hash,
					   back.verdict.other))
				<< program << ", case " << i;
		}
	}
}

TEST(Steering, RegularAddressesSpreadAsEvenlyAsRandomOnes)
{
	const std::function<Layer(unsigned)> patterns[] = {
		[](unsigned i) { return ip(host4(i), "10.0.0.1", tcp(1024, 80)); },
		[](unsigned i) { return ip(host4(i << 12), "10.0.0.1", tcp(1024, 80)); },
		[](unsigned i) { return ip("10.0.0.1", "10.0.0.2", udp(i, 53)); },
		[](unsigned i) { return ip(host4(i), host4(i), udp(i, i)); },
		[](unsigned i) { return ip(host4(i), host4(i ^ 1), udp(7, 7)); },
		[](unsigned i) { return ip(host4(i), host4(9999 - i), tcp(i, 9999 - i)); },
		[](unsigned i) { return ip(host6(i), host6(i), tcp(80, 80)); },
		[](unsigned i) {
			return ip("2001:" + std::to_string(i) + "::1", "2001::1", icmp(128, 0, 58));
		},
	};

	for (const auto &pattern : patterns)
		for (const unsigned key : { 0, 1, 2, 3 })
			EXPECT_TRUE(spreads(group_of("steer_flow", 8, key), 8, 2000,
					    [&](unsigned i) { return ether(pattern(i)); }))
				<< "pattern " << &pattern - patterns << ", key " << key;
}

TEST(Steering, MplsAndOtherTrafficSpreadsAndNoneIsLost)
{
	const auto mac = [](unsigned i) {
		return Mac{
			2, 0, 0, 0, static_cast<std::uint8_t>(i >> 8), static_cast<std::uint8_t>(i)
		};
	};

	EXPECT_TRUE(spreads(group_of("steer_flow", 4), 4, 1000, [](unsigned i) {
		return ether(mpls(1, mpls(2, ip(host4(i), "10.0.0.1", tcp(1, 2)))));
	}));
	EXPECT_TRUE(spreads(group_of("steer_flow", 4), 4, 1000,
			    [&](unsigned i) { return ether(mpls(1, { Bytes(50) }), mac(i)); }));
	EXPECT_TRUE(spreads(group_of("steer_flow", 4), 4, 1000,
			    [&](unsigned i) { return ether(arp(), everyone, mac(i)); }));
}

TEST(Steering, NothingBreaksPast32Or64Members)
{
	for (const unsigned members : { 31, 32, 33, 64, 65, 256 }) {
		EXPECT_TRUE(spreads(group_of("steer_flow", members), members, 30 * members,
				    [](unsigned i) { return numbered(0, 64, i); }));
		EXPECT_EQ(group_of("broadcast", members).run(numbered(0)).members.size(), members);
		EXPECT_EQ(group_of("steer_to 767", members).run(numbered(0)).members.at(0),
			  767 % members);
	}
}

TEST(Steering, TheFlowsInOneTunnelSpreadEvenlyAndSymmetrically)
{
	for (const Tunnel &tunnel : all_tunnels()) {
		for (const auto outer : { host4, host6 }) {
			OfflineGroup group("inner steer_flow", 1);
			const auto flow = [&](unsigned i) {
				const auto inner = i % 2 == 0 ? host4 : host6;
				const Layer bare = ip(inner(i), inner(7), tcp(1024 + i, 443));
				const Layer out = ip(outer(1), outer(2), tunnel.wrap(bare, 1));
				const Layer back = ip(
					outer(2), outer(1),
					tunnel.wrap(ip(inner(7), inner(i), tcp(443, 1024 + i)), 2));

				EXPECT_EQ(hash_of(group, out), hash_of(group, back));
				EXPECT_EQ(hash_of(group, out), hash_of(group, bare));
				return ether(out);
			};

			ASSERT_TRUE(spreads(group_of("inner steer_flow", 4), 4, 1000, flow))
				<< tunnel.name;
			ASSERT_FALSE(HasFailure()) << tunnel.name;
		}
	}
}

TEST(Steering, TunnelsNestInAnyOrderUpToTheLimit)
{
	const Layer bare = ip("10.1.1.1", "10.2.2.2", tcp(1024, 443));
	OfflineGroup group("inner steer_flow", 1);
	std::mt19937 random(1);

	for (int i = 0; i < 100; i++) {
		Layer packet = bare;

		for (unsigned depth = 1; depth <= PFQ_MAX_TUNNELS + 1; depth++) {
			const auto host = random() % 2 == 0 ? host4 : host6;

			packet = ip(host(depth), host(99),
				    tunnels()[random() % tunnels().size()].wrap(packet, depth));
			ASSERT_EQ(hash_of(group, packet) == hash_of(group, bare),
				  depth <= PFQ_MAX_TUNNELS);
		}
	}
}

TEST(Steering, FragmentsFollowTheirFlowOrElseFallBackAndAreCounted)
{
	for (const auto host : { host4, host6 }) {
		for (const char *program :
		     { "steer_flow", "inner steer_flow", "steer_key key_5tuple" }) {
			OfflineGroup group(program, 1);
			OfflineGroup by_address("steer_ip", 1);
			const Layer datagram = udp(4000, 53, payload(3000));
			const std::uint32_t flow =
				hash_of(group, ip(host(2), host(1), udp(53, 4000)));
			const std::vector<Layer> last_first =
				fragments(host(1), host(2), datagram, 2, 1200);

			for (const Layer &piece : fragments(host(1), host(2), datagram, 1, 1200))
				EXPECT_EQ(hash_of(group, piece), flow);
			EXPECT_EQ(group.counters().stray_fragments, 0U);

			for (const unsigned piece : { 2, 0, 1 })
				EXPECT_EQ(hash_of(group, last_first[piece]),
					  hash_of(by_address, last_first[2]));
			hash_of(group, fragments(host(1), host(2), datagram, 3, 1200)[1]);
			EXPECT_EQ(group.counters().stray_fragments, 2U);
		}
	}
}

TEST(Steering, TheCacheHoldsAThousandDatagramsAtOnce)
{
	OfflineGroup group("steer_flow", 1);
	const auto piece = [](unsigned i, unsigned n) {
		return fragments("10.0.0.1", "10.0.0.2", udp(i, 53), i, 16)[n];
	};
	std::vector<std::uint32_t> hashes(1000);

	for (unsigned i = 0; i < 1000; i++)
		hashes[i] = hash_of(group, piece(i, 0));
	for (unsigned i = 0; i < 1000; i++)
		EXPECT_EQ(hash_of(group, piece(i, 1)), hashes[i]);
}

TEST(Steering, OuterFragmentsGetTheWholeVerdictOfTheirFirst)
{
	const auto essence = [](const OfflineGroup::Outcome &o) {
		return std::tuple(o.passed, o.members, o.verdict.labels.mark, o.to_host);
	};

	for (const char *program :
	     { "inner steer_flow", "inner (tcp >-> mark 9 >-> kernel >-> double_steer_ip)",
	       "inner udp", "shift (shift steer_flow)", R"(steer_gtp_usr "10.0.0.0" 8)",
	       R"(shift (addr "10.0.0.0/8" >-> inner steer_ip))" }) {
		OfflineGroup group = group_of(program, 16);

		for (unsigned i = 0; i < 50; i++) {
			const auto host = i % 2 == 0 ? host4 : host6;
			const Layer carried =
				gtp(i, ip(host4(i), "8.8.8.8",
					  gre(ip(host6(i), "::1", tcp(i, 80, payload(1400))))));
			const auto whole = essence(group.run(ether(ip(host(1), host(2), carried))));

			for (const Layer &piece : fragments(host(1), host(2), carried, i, 512))
				ASSERT_EQ(essence(group.run(ether(piece))), whole) << program;
		}
	}
}

TEST(Steering, FollowingChangesOnlyWhatWasChangedForTheFirstAndIsNotFooledByAnOldId)
{
	OfflineGroup group("when is_more_frag (mark 7) >-> when is_first_frag (class 2) >-> inner "
			   "(udp >-> put_state 5)",
			   1);
	const auto second_piece = [&group](const Layer &datagram) {
		const std::vector<Layer> pieces =
			fragments("10.0.0.1", "10.0.0.2", datagram, 1, 128);

		group.run(ether(pieces[0]));

		const OfflineGroup::Outcome outcome = group.run(ether(pieces[1]));

		return std::array<unsigned, 4>{ outcome.passed, outcome.verdict.labels.mark,
						outcome.verdict.labels.class_id,
						outcome.verdict.labels.state };
	};

	EXPECT_THAT(second_piece(gtp(1, ip("::1", "::2", udp(1, 2, payload(200))))),
		    testing::ElementsAre(1, 7, 0, 5));
	EXPECT_THAT(second_piece(gtp(1, ip("::1", "::2", tcp(1, 2, payload(200))))),
		    testing::ElementsAre(0, 7, 0, 0));
	EXPECT_THAT(second_piece(udp(1, 2, payload(200))), testing::ElementsAre(1, 7, 0, 5));
}

TEST(Steering, FragmentsInsideAFragmentedTunnelFollowToo)
{
	OfflineGroup group("inner steer_flow", 1);
	const Layer datagram = udp(4000, 53, payload(3000));
	const std::uint32_t flow = hash_of(group, ip("10.0.0.1", "10.0.0.2", datagram));
	unsigned id = 0;

	for (const Layer &inner : fragments("10.0.0.1", "10.0.0.2", datagram, 1, 1480))
		for (const Layer &outer :
		     fragments("172.16.0.1", "172.16.0.2", gtp(1, inner), ++id, 1480))
			EXPECT_EQ(hash_of(group, outer), flow);
}

// The fuzzers do the same under sanitizers. Here the frames end at a page that cannot be read.
TEST(Steering, NoCutOrCraftedFrameIsReadOutOfBoundsOrLost)
{
	constexpr std::size_t room = 65536;
	auto *memory = static_cast<std::uint8_t *>(mmap(nullptr, 2 * room, PROT_READ | PROT_WRITE,
							MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	OfflineGroup group = group_of(
		"inner (when (is_voip || is_gtp || tcp_flags > 0) (inc 0) >-> steer_flow)", 4);
	const auto steered = [&](const Bytes &frame, std::size_t size) {
		std::copy_n(frame.begin(), size, memory + room - size);
		return group.run(std::span(memory + room - size, size)).members.size() == 1;
	};
	std::vector<Bytes> all = varied_traffic();
	Layer tags = arp();
	Layer extensions = udp(1, 2);
	Layer nested = udp(1, 2);

	for (int i = 0; i < 200; i++) {
		tags = vlan(1, tags);
		extensions = extension(60, extensions);
		nested = ip("10.0.0.1", "10.0.0.2", nested);
	}
	all.insert(all.end(), { ether(tags), ether(ip("::1", "::2", extensions)), ether(nested),
				ether(ip("::1", "::2", gtp(1, nested, 200))) });

	mprotect(memory + room, room, PROT_NONE);
	for (Bytes frame : all) {
		for (std::size_t size = 0; size <= frame.size(); size++)
			ASSERT_TRUE(steered(frame, size));
		for (std::size_t at = 14; at < std::min<std::size_t>(frame.size(), 70); at++) {
			const std::uint8_t kept = frame[at];

			for (const unsigned length : { 0, 1, 2, 3, 4, 15 }) {
				frame[at] = (kept & 0xf0) | length;
				ASSERT_TRUE(steered(frame, frame.size()));
			}
			frame[at] = kept;
		}
	}
	munmap(memory, 2 * room);
}

TEST(Steering, TheLargestSetOfNetworksIsExact)
{
	std::string list;

	for (unsigned i = 0; i < 65536; i++)
		list += '"' + (i % 2 == 0 ? host4(i * 8) + "/30" : host6(i * 8) + "/126") + "\",";

	OfflineGroup group("nets [" + list + "]", 1);

	for (unsigned n = 0; n < 65536 * 8; n += 97) {
		ASSERT_EQ(group.run(ether(ip("1.1.1.1", host4(n), udp(1, 2)))).passed, n % 16 < 4)
			<< n;
		ASSERT_EQ(group.run(ether(ip(host6(n), "::1", udp(1, 2)))).passed, n % 16 / 4 == 2)
			<< n;
	}
	EXPECT_THAT([&] { OfflineGroup("nets [" + list + "\"::\"]", 1); },
		    testing::ThrowsMessage<std::runtime_error>(
			    testing::HasSubstr("limit of 65536 elements")));
}

} // namespace
