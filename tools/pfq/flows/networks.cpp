// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "flows/networks.hpp"

#include <pfq/pfq.hpp>

#include <set>

extern "C" {
#include "lib/lists/list.h"
}

namespace {

constexpr std::size_t most_overlaps = 64;

} // namespace

std::vector<Networks::Piece> Networks::cut(const std::vector<Range> &ranges,
					   std::uint32_t first_number)
{
	std::set<Address> bounds;
	std::vector<Piece> pieces;

	for (const auto &[first, last] : ranges) {
		bounds.insert(first);
		bounds.insert({ last.high + (last.low == UINT64_MAX ? 1 : 0), last.low + 1 });
	}
	pieces.reserve(bounds.size());
	for (const Address bound : bounds)
		pieces.push_back({ bound });
	for (std::uint32_t number = first_number; const auto &[first, last] : ranges) {
		for (auto piece = std::ranges::lower_bound(pieces, first, {}, &Piece::first);
		     piece != pieces.end() && piece->first <= last; ++piece) {
			if (piece->networks.size() == most_overlaps)
				throw std::runtime_error("an address is in over " +
							 std::to_string(most_overlaps) +
							 " of the list's networks");
			piece->networks.push_back(number);
		}
		number++;
	}
	return pieces;
}

Networks::Networks(const std::string &path)
{
	pfq_list list{ .kind = PFQ_SET_NETWORKS };
	const std::unique_ptr<pfq_list, void (*)(pfq_list *)> owner(&list, pfq_list_free);

	pfq::detail::checked(pfq_list_read(&list, path.c_str()));

	const std::span ip4(reinterpret_cast<const std::array<std::uint32_t, 2> *>(
				    list.family[FAMILY_IP4].items),
			    list.family[FAMILY_IP4].count);
	const std::span ip6(
		reinterpret_cast<const std::array<Address, 2> *>(list.family[FAMILY_IP6].items),
		list.family[FAMILY_IP6].count);
	std::array<std::vector<Range>, 2> ranges;

	if (ip4.size() + ip6.size() - 1 >= most)
		throw std::runtime_error(path + " has " + std::to_string(ip4.size() + ip6.size()) +
					 " networks, and a series takes 1 to " +
					 std::to_string(most));
	pfq_list_visit(
		&list,
		[](const char *name, void *names) {
			static_cast<std::vector<std::string> *>(names)->emplace_back(name);
			return 0;
		},
		&names_);
	for (const auto &[first, last] : ip4)
		ranges[0].emplace_back(Address{ 0, first }, Address{ 0, last });
	for (const auto &[first, last] : ip6)
		ranges[1].emplace_back(first, last);
	pieces_ = { cut(ranges[0], 0), cut(ranges[1], ip4.size()) };
}

std::span<const std::uint32_t> Networks::containing(Address address, bool is_ip6) const
{
	const std::vector<Piece> &pieces = pieces_[is_ip6 ? 1 : 0];
	const auto after = std::ranges::upper_bound(pieces, address, {}, &Piece::first);

	return after == pieces.begin() ? std::span<const std::uint32_t>() : after[-1].networks;
}
