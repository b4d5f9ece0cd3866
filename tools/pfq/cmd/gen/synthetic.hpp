// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Made-up UDP and TCP frames with valid checksums.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

using MacAddress = std::array<std::uint8_t, 6>;

// A network whose last bits, up to 32 of them, vary.
struct AddressRange {
	std::vector<std::uint8_t> first; // 4 or 16 bytes
	std::uint64_t count;

	// From "10.0.0.0/24", "fd00::1" and the like. Throws std::invalid_argument.
	static AddressRange parse(const std::string &text);
};

struct Recipe {
	MacAddress src_mac, dst_mac;
	AddressRange src, dst;
	bool tcp;
	std::uint16_t port;
	std::uint64_t flows;
	bool random; // else the flows take turns
	std::vector<std::uint32_t> lengths; // chosen from at random
	std::uint64_t seed;

	[[nodiscard]] std::uint32_t shortest_frame() const;
	[[nodiscard]] std::uint64_t most_flows() const;
};

class Synthetic {
public:
	explicit Synthetic(Recipe recipe);

	// The bytes last until the next call.
	std::span<const std::uint8_t> next()
	{
		if (varies_more_)
			vary();
		else
			advance();
		return { frame_.data(), length_ };
	}

private:
	void vary();
	void advance();
	void set_headers(std::uint32_t src, std::uint32_t dst);
	void set_port(std::uint32_t port);
	std::uint32_t random_below(std::uint64_t limit);

	Recipe recipe_;
	std::vector<std::uint8_t> frame_;
	std::uint32_t length_;
	std::size_t transport_; // offsets in the frame
	std::size_t checksum_;
	std::uint32_t sum_ = 0; // for the transport's checksum, of all but the source port
	std::uint64_t flow_ = 0;
	std::uint64_t state_;
	bool varies_more_; // than in the source port
};
