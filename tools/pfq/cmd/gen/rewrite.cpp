// SPDX-License-Identifier: GPL-2.0-only OR MIT
// What is added to one 16-bit word of an address is taken from the next, in the checksum's own
// arithmetic. So no checksum changes: not in a later fragment, nor a tunnel's, nor past a snap.
#include "cmd/gen/rewrite.hpp"

extern "C" {
#include "engine/flat_frame.h"
#include "lang/packet/parse.h"
}

namespace {

constexpr std::uint32_t modulus = 0xffff;

void add_to_word(std::uint8_t *word, std::uint32_t change)
{
	const std::uint32_t sum = (pfq_load16(word) + change) % modulus;

	word[0] = static_cast<std::uint8_t>(sum >> 8);
	word[1] = static_cast<std::uint8_t>(sum);
}

void rewrite(std::span<std::uint8_t> address, std::uint32_t change)
{
	const bool unicast =
		address.size() == 4 ? address[0] != 0 && address[0] < 224 : address[0] != 0xff;
	std::uint8_t *words = address.last(4).data();

	if (!unicast)
		return;
	add_to_word(words, change);
	add_to_word(words + 2, modulus - change);
}

} // namespace

void rewrite_addresses(std::span<std::uint8_t> frame, std::uint64_t round)
{
	const auto size = static_cast<std::uint32_t>(frame.size());
	const auto change = static_cast<std::uint32_t>(round % modulus);
	pfq_desc desc{ .frame = pfq_flat_frame(frame.data(), size, size) };

	if (change == 0)
		return;

	const pfq_headers *innermost = pfq_parse_one(&desc, true);

	for (const pfq_headers *headers = desc.layers; headers <= innermost; headers++) {
		const bool four = headers->ethertype == PFQ_ETH_IP4;
		const std::size_t width = four ? 4 : 16;
		const std::size_t src = headers->network + (four ? 12 : 8);

		if ((headers->has & PFQ_HAS_ADDRS) != 0) {
			rewrite(frame.subspan(src, width), change);
			rewrite(frame.subspan(src + width, width), change);
		}
	}
}
