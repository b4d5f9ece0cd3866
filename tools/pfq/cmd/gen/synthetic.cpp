// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The payload is zeros, so only the headers count towards a checksum.
#include "cmd/gen/synthetic.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <stdexcept>

extern "C" {
#include "lang/packet/hash.h"
}

namespace {

constexpr std::size_t ethernet = 14, ip4 = 20, ip6 = 40, udp = 8, tcp = 20;
constexpr std::uint32_t first_port = 1024, ports = 65536 - first_port;

void store16(std::uint8_t *at, std::uint32_t value)
{
	const std::uint16_t wire = htons(static_cast<std::uint16_t>(value));

	std::memcpy(at, &wire, sizeof(wire));
}

std::uint32_t sum_of(const std::uint8_t *at, std::size_t size)
{
	std::uint32_t sum = 0;

	for (std::size_t i = 0; i < size; i += 2)
		sum += pfq_load16(at + i);
	return sum;
}

// Never 0, which in UDP would mean that there is none.
std::uint32_t checksum_of(std::uint32_t sum)
{
	return 0xffff - sum % 0xffff;
}

void store_address(std::uint8_t *at, const AddressRange &range, std::uint32_t index)
{
	const std::size_t tail = range.first.size() - 4;
	const std::uint32_t last = htonl(pfq_load32(range.first.data() + tail) + index);

	std::memcpy(at + tail, &last, sizeof(last));
}

} // namespace

AddressRange AddressRange::parse(const std::string &text)
{
	const std::size_t slash = text.find('/');
	const bool six = text.find(':') != std::string::npos;
	const char *end = text.data() + text.size();
	AddressRange range{ std::vector<std::uint8_t>(six ? 16 : 4), 1 };
	const std::size_t bits = 8 * range.first.size();
	std::size_t prefix = slash == std::string::npos ? bits : bits + 1;

	if (inet_pton(six ? AF_INET6 : AF_INET, text.substr(0, slash).c_str(),
		      range.first.data()) != 1 ||
	    (slash != std::string::npos &&
	     std::from_chars(text.data() + slash + 1, end, prefix).ptr != end) ||
	    prefix > bits)
		throw std::invalid_argument(text);
	for (std::size_t bit = prefix; bit < bits; bit++)
		range.first[bit / 8] &= ~(0x80 >> bit % 8);
	range.count = 1ULL << std::min<std::size_t>(bits - prefix, 32);
	return range;
}

std::uint32_t Recipe::shortest_frame() const
{
	return ethernet + (src.first.size() == 4 ? ip4 : ip6) + (tcp ? ::tcp : udp);
}

std::uint64_t Recipe::most_flows() const
{
	return std::min<std::uint64_t>(src.count * ports, UINT32_MAX);
}

Synthetic::Synthetic(Recipe recipe)
	: recipe_(std::move(recipe)), frame_(std::ranges::max(recipe_.lengths)),
	  length_(recipe_.lengths[0]),
	  transport_(ethernet + (recipe_.src.first.size() == 4 ? ip4 : ip6)),
	  checksum_(transport_ + (recipe_.tcp ? 16 : 6)), state_(pfq_scramble(recipe_.seed)),
	  varies_more_(recipe_.random || recipe_.lengths.size() > 1 || recipe_.src.count > 1 ||
		       recipe_.dst.count > 1)
{
	const std::uint8_t protocol = recipe_.tcp ? IPPROTO_TCP : IPPROTO_UDP;
	const std::size_t size = recipe_.src.first.size();
	std::uint8_t *ip = &frame_[ethernet];

	std::ranges::copy(recipe_.src_mac, std::ranges::copy(recipe_.dst_mac, frame_.begin()).out);
	store16(ip - 2, size == 4 ? PFQ_ETH_IP4 : PFQ_ETH_IP6);
	ip[0] = size == 4 ? 0x45 : 0x60;
	ip[size == 4 ? 8 : 7] = 64;
	ip[size == 4 ? 9 : 6] = protocol;
	std::ranges::copy(recipe_.dst.first,
			  std::ranges::copy(recipe_.src.first, &frame_[transport_ - 2 * size]).out);
	store16(&frame_[transport_ + 2], recipe_.port);
	if (recipe_.tcp) {
		store16(&frame_[transport_ + 12], 0x5010); // no options, ACK
		store16(&frame_[transport_ + 14], 0xffff);
	}
	set_headers(0, 0);
}

std::uint32_t Synthetic::random_below(std::uint64_t limit)
{
	return static_cast<std::uint32_t>(
		(pfq_scramble(state_ += 0x9e3779b97f4a7c15ULL) >> 32) * limit >> 32);
}

void Synthetic::set_headers(std::uint32_t src, std::uint32_t dst)
{
	const std::size_t size = recipe_.src.first.size();
	const std::uint32_t carried = length_ - transport_;
	std::uint8_t *ip = &frame_[ethernet];
	std::uint8_t *transport = &frame_[transport_];
	std::uint8_t *addresses = transport - 2 * size;

	store_address(addresses, recipe_.src, src);
	store_address(addresses + size, recipe_.dst, dst);
	if (size == 4) {
		store16(ip + 2, length_ - ethernet);
		store16(ip + 10, 0);
		store16(ip + 10, checksum_of(sum_of(ip, ip4)) % 0xffff);
	} else {
		store16(ip + 4, carried);
	}
	if (!recipe_.tcp)
		store16(transport + 4, carried);
	store16(&frame_[checksum_], 0);
	sum_ = sum_of(addresses, 2 * size) + (recipe_.tcp ? IPPROTO_TCP : IPPROTO_UDP) + carried +
	       sum_of(transport + 2, (recipe_.tcp ? tcp : udp) - 2);
	sum_ %= 0xffff;
}

void Synthetic::set_port(std::uint32_t port)
{
	const std::uint32_t sum = sum_ + port;
	const std::uint32_t checksum = 0xffff - (sum >= 0xffff ? sum - 0xffff : sum);
	std::uint8_t *frame = frame_.data();

	store16(frame + transport_, port);
	store16(frame + checksum_, checksum == 0xffff && recipe_.tcp ? 0 : checksum);
}

[[gnu::flatten]] void Synthetic::advance()
{
	const auto port = first_port + static_cast<std::uint32_t>(flow_);

	flow_ = flow_ + 1 < recipe_.flows ? flow_ + 1 : 0;
	set_port(port);
}

// Flows differ in their addresses first, and then in their source ports.
void Synthetic::vary()
{
	const std::uint64_t flow =
		recipe_.random ? random_below(recipe_.flows) : flow_++ % recipe_.flows;
	const auto address = [&](const AddressRange &range) {
		return recipe_.random ? random_below(range.count) :
					static_cast<std::uint32_t>(flow % range.count);
	};
	const std::uint32_t src = address(recipe_.src);

	length_ = recipe_.lengths[random_below(recipe_.lengths.size())];
	set_headers(src, address(recipe_.dst));
	set_port(first_port + static_cast<std::uint32_t>(
				      (recipe_.random ? flow : flow / recipe_.src.count) % ports));
}
