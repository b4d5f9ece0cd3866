// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "flows/flow.hpp"

#include <arpa/inet.h>
#include <nettle/base64.h>
#include <nettle/sha1.h>

#include <algorithm>
#include <charconv>
#include <random>

namespace {

using TypePair = std::pair<std::uint8_t, std::uint8_t>;

// Requests and their answers, as Community ID pairs them.
constexpr std::array icmp_pairs{ TypePair{ 8, 0 }, TypePair{ 10, 9 }, TypePair{ 13, 14 },
				 TypePair{ 15, 16 }, TypePair{ 17, 18 } };
constexpr std::array icmp6_pairs{
	TypePair{ 128, 129 }, TypePair{ 130, 131 }, TypePair{ 133, 134 },
	TypePair{ 135, 136 }, TypePair{ 139, 140 }, TypePair{ 144, 145 }
};

} // namespace

ByteView address_bytes(Address address, bool is_ip6, std::array<std::uint8_t, 16> &room)
{
	const std::array words{ htobe64(address.high), htobe64(address.low) };

	std::memcpy(room.data(), words.data(), room.size());
	return std::span(room).last(is_ip6 ? 16 : 4);
}

// inet_ntop() goes through sprintf(), which for IPv4 would be a third of a record's cost.
std::string address_text(Address address, bool is_ip6)
{
	std::array<std::uint8_t, 16> room{};
	std::array<char, INET6_ADDRSTRLEN> text{};
	const ByteView bytes = address_bytes(address, is_ip6, room);
	char *end = text.data();

	if (is_ip6)
		return inet_ntop(AF_INET6, bytes.data(), text.data(), text.size());
	for (const std::uint8_t byte : bytes) {
		end = std::to_chars(end, end + 3, byte).ptr;
		*end++ = '.';
	}
	return { text.data(), end - 1 };
}

int icmp_counterpart(std::uint8_t type, bool is_ip6)
{
	for (const auto &[request, answer] :
	     is_ip6 ? std::span<const TypePair>(icmp6_pairs) : icmp_pairs)
		if (type == request || type == answer)
			return type == request ? answer : request;
	return -1;
}

std::string community_id(const FlowKey &key)
{
	const std::array<std::uint8_t, 2> seed{}, protocol{ key.protocol };
	const std::array ports{ htobe16(key.ports[0]), htobe16(key.ports[1]) };
	std::array<std::uint8_t, 16> room{};
	std::array<std::uint8_t, SHA1_DIGEST_SIZE> digest{};
	std::string id = "1:";
	sha1_ctx sha1{};

	if (!key.has_ports && (key.is_icmp() || pfq_proto_has_ports(key.protocol)))
		return {};
	sha1_init(&sha1);
	sha1_update(&sha1, seed.size(), seed.data());
	for (const Address address : key.addresses) {
		const ByteView bytes = address_bytes(address, key.is_ip6, room);

		sha1_update(&sha1, bytes.size(), bytes.data());
	}
	sha1_update(&sha1, protocol.size(), protocol.data());
	sha1_update(&sha1, key.has_ports ? sizeof(ports) : 0,
		    reinterpret_cast<const std::uint8_t *>(ports.data()));
	sha1_digest(&sha1, digest.size(), digest.data());
	id.resize(2 + BASE64_ENCODE_RAW_LENGTH(digest.size()));
	base64_encode_raw(&id[2], digest.size(), digest.data());
	return id;
}

FlowHash::FlowHash()
{
	std::random_device random;

	std::ranges::generate(
		seeds_, [&] { return std::uniform_int_distribution<std::uint64_t>()(random); });
}

std::string_view name_of(EndReason reason)
{
	constexpr std::array names{ "idle", "active", "closed", "stopped", "full" };

	return names.at(static_cast<std::size_t>(reason) - 1);
}
