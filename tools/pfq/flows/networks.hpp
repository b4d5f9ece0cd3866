// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The networks of a list, and which of them an address is in. They may overlap.
#pragma once

#include <vector>

#include "flows/flow.hpp"

class Networks {
public:
	static constexpr std::size_t most = 65536;

	Networks() = default;

	// From a file such as `net_set` reads.
	explicit Networks(const std::string &path);

	[[nodiscard]] std::size_t size() const { return names_.size(); }
	[[nodiscard]] const std::string &name(std::size_t network) const { return names_[network]; }

	// In ascending order.
	[[nodiscard]] std::span<const std::uint32_t> containing(Address address, bool is_ip6) const;

private:
	// From its first address to the next piece's, all addresses are in the same networks.
	struct Piece {
		Address first;
		std::vector<std::uint32_t> networks;
	};

	using Range = std::pair<Address, Address>;

	static std::vector<Piece> cut(const std::vector<Range> &ranges, std::uint32_t first_number);

	std::vector<std::string> names_;
	std::array<std::vector<Piece>, 2> pieces_; // of IPv4 and of IPv6
};
