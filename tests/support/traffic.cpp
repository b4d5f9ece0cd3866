// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "traffic.hpp"

#include <algorithm>
#include <random>

namespace frames {

namespace {

constexpr unsigned flows = 10000, headers_size = 54, blended_kinds = 6;

struct Segment {
	unsigned flow;
	bool reply;
	Bytes data;
};

using Wrap = std::function<Layer(const Segment &)>;

Layer between(const std::string &client, const std::string &server, const Segment &s,
	      const IpOptions &options = {})
{
	const unsigned port = 1024 + s.flow * 7 % 60000;
	const unsigned service = std::array{ 80, 443, 443, 22, 8080 }[s.flow % 5];

	return s.reply ? ip(server, client, tcp(service, port, s.data), options) :
			 ip(client, server, tcp(port, service, s.data), options);
}

// A third of the clients are in the networks that the example programs single out.
Layer over_ip4(const Segment &s, const IpOptions &options = {})
{
	const std::string host =
		std::to_string(s.flow / 200) + "." + std::to_string(1 + s.flow % 200);

	return between(std::array{ "10.1.", "172.20.", "192.168." }[s.flow / 6 % 3] + host,
		       "198.18.0." + std::to_string(1 + s.flow % 97), s, options);
}

Layer over_ip6(const Segment &s)
{
	return between((s.flow / 6 % 3 == 0 ? "2001:db8:" : "fd00:1:") +
			       std::to_string(s.flow / 200) +
			       "::" + std::to_string(1 + s.flow % 200),
		       "2001:2::" + std::to_string(1 + s.flow % 97), s);
}

Layer in_tunnel(const std::string &name, const Layer &inner, const Segment &s)
{
	const auto tunnel = std::ranges::find(tunnels(), name, &Tunnel::name);
	const Layer wrapped = tunnel->wrap(inner, s.flow);

	return s.reply ? ip("100.64.0.2", "100.64.0.1", wrapped) :
			 ip("100.64.0.1", "100.64.0.2", wrapped);
}

const std::vector<std::pair<std::string, Wrap>> kinds{
	{ "IPv4", [](const Segment &s) { return over_ip4(s); } },
	{ "VLAN", [](const Segment &s) { return vlan(1 + s.flow % 100, over_ip4(s)); } },
	{ "IPv6", over_ip6 },
	{ "MPLS", [](const Segment &s) { return mpls(16 + s.flow % 100, over_ip4(s)); } },
	{ "VXLAN", [](const Segment &s) { return in_tunnel("VXLAN", over_ip4(s), s); } },
	{ "GTP-U", [](const Segment &s) { return in_tunnel("GTP-U", over_ip4(s), s); } },
	{ "QinQ", [](const Segment &s) { return vlan(7, vlan(1 + s.flow % 100, over_ip4(s))); } },
	{ "Options", [](const Segment &s) { return over_ip4(s, { .option_words = 2 }); } },
	{ "Geneve", [](const Segment &s) { return in_tunnel("Geneve", over_ip4(s), s); } },
	{ "GRE", [](const Segment &s) { return in_tunnel("GRE", over_ip4(s), s); } },
	{ "VXLAN6", [](const Segment &s) { return in_tunnel("VXLAN", over_ip6(s), s); } },
};

// With no frame sizes, the segments are small.
std::vector<Bytes> make(const Wrap &wrap, const std::vector<unsigned> &sizes = {})
{
	std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed)
	std::vector<Bytes> all;

	for (unsigned n = 0; n < 2 * flows; n++) {
		const std::size_t size =
			sizes.empty() ? 6 + random() % 25 : sizes[n % sizes.size()] - headers_size;

		all.push_back(ether(wrap({ n / 2, n % 2 != 0, payload(size, n) })));
	}
	std::ranges::shuffle(all, random);
	return all;
}

} // namespace

std::vector<Traffic> bench_traffic()
{
	const Wrap &plain = kinds.front().second;
	std::vector<Traffic> all{
		{ "Blend",
		  make([](const Segment &s) { return kinds[s.flow % blended_kinds].second(s); }) },
		{ "Sizes", make(plain, { 64, 64, 64, 64, 64, 64, 64, 594, 594, 594, 594, 1514 }) },
		{ "Large", make(plain, { 1514 }) },
	};

	for (const auto &[name, wrap] : kinds)
		all.push_back({ name, make(wrap) });
	return all;
}

std::string block_list(std::size_t count)
{
	std::mt19937 random(2); // NOLINT(bugprone-random-generator-seed)
	const auto below = [&](unsigned bound) { return std::to_string(random() % bound); };
	std::string list;

	for (std::size_t i = 0; i < count; i++) {
		if (i % 10 == 0)
			list += (i % 20 == 0 ? "2001:db8:" :
					       "2a0" + below(9) + ":" + below(9999) + ":") +
				below(9999) + ":" + below(9999) + "::/64\n";
		else if (i % 3 == 0)
			list += std::array{ "10.", "172.", "192." }[i / 3 % 3] + below(256) + "." +
				below(256) + "." + below(256) + "\n";
		else
			list += std::to_string(11 + random() % 160) + "." + below(256) + "." +
				below(256) + "." + below(256) +
				(i % 1000 == 1 ? "/16\n" :
				 i % 4 == 1    ? "/24\n" :
						 "\n");
	}
	return list;
}

} // namespace frames
