// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "recording/index_query.hpp"

#include <algorithm>
#include <array>

namespace {

// What a register was loaded with. All zeros is unknown.
struct Load {
	std::uint32_t offset, size, mask;
	std::uint32_t ip4_header; // if not 0, the length of the header there is added to @offset

	bool operator==(const Load &) const = default;
};

struct Interval {
	std::uint32_t least = 0, most = UINT32_MAX;

	bool operator==(const Interval &) const = default;
};

// The address or port that was tested last, and what each of its words can be.
struct Field {
	enum Kind { none, port, ip4, ip6 } kind = none;
	std::uint32_t offset = 0;
	std::array<Interval, 4> words{};

	bool operator==(const Field &) const = default;

	[[nodiscard]] KeyRange keys() const
	{
		const auto joined = [&](std::size_t first, std::uint32_t Interval::*bound) {
			return std::uint64_t{ words[first].*bound } << 32 | words[first + 1].*bound;
		};

		if (kind == port)
			return { words[0].least, std::min<Key>(words[0].most, port_keys - 1) };
		if (kind == ip4)
			return { ip4_key(words[0].least), ip4_key(words[0].most) };
		if (std::ranges::any_of(words,
					[](Interval word) { return word.least != word.most; }))
			return { ip6_network_key(joined(0, &Interval::least)),
				 ip6_network_key(joined(0, &Interval::most)) };

		const Key host =
			ip6_host_key(joined(0, &Interval::least), joined(2, &Interval::least));

		return { host, host };
	}
};

struct EtherType {
	std::uint32_t tags_before, value;

	bool operator==(const EtherType &) const = default;
};

// What holds on every way to an instruction.
struct Facts {
	Load a{};
	std::uint32_t x_header = 0; // X is the length of the IPv4 header at this offset
	std::uint32_t tags = 0; // the frame has at least so many VLAN tags
	EtherType type{};
	Field field;

	void meet(const Facts &other)
	{
		const auto keep_if_equal = [&](auto Facts::*member) {
			if (this->*member != other.*member)
				this->*member = {};
		};

		keep_if_equal(&Facts::a);
		keep_if_equal(&Facts::x_header);
		keep_if_equal(&Facts::type);
		keep_if_equal(&Facts::field);
		tags = std::min(tags, other.tags);
	}

	void run(const bpf_insn &insn);
	std::optional<KeyRange> assume(const bpf_insn &test, bool outcome);

private:
	void assume_type(std::uint32_t value);
	[[nodiscard]] Field field_in_a() const;
};

void Facts::run(const bpf_insn &insn)
{
	const unsigned kind = BPF_CLASS(insn.code), mode = BPF_MODE(insn.code);

	if (kind == BPF_LD && (mode == BPF_ABS || (mode == BPF_IND && x_header != 0))) {
		const unsigned size = BPF_SIZE(insn.code);

		a = { insn.k,
		      size == BPF_W ? 4U :
		      size == BPF_H ? 2U :
				      1U,
		      UINT32_MAX, mode == BPF_IND ? x_header : 0 };
	} else if (insn.code == (BPF_ALU | BPF_AND | BPF_K)) {
		a.mask &= insn.k;
	} else if (kind == BPF_LDX) {
		x_header = mode == BPF_MSH ? insn.k : 0;
	} else if (insn.code == (BPF_MISC | BPF_TAX)) {
		x_header = 0;
	} else if (kind != BPF_ST && kind != BPF_STX) {
		a = {};
	}
}

void Facts::assume_type(std::uint32_t value)
{
	const std::uint32_t depth = (a.offset - type_offset) / tag_size;

	if (depth > tags || a != Load{ type_offset + depth * tag_size, 2, UINT32_MAX, 0 })
		return;
	if (is_tag(value))
		tags = std::max(tags, depth + 1);
	else
		type = { depth, value };
}

// This is the mirror of NetworkLayer::for_each_key().
Field Facts::field_in_a() const
{
	const std::uint32_t network = ETH_HLEN + type.tags_before * tag_size;
	const std::uint32_t at = a.offset - network;
	const bool is_word = a.size == 4 && a.ip4_header == 0;
	const auto is_port = [&](std::uint32_t first, std::uint32_t ip4_header) {
		return a.size == 2 && a.ip4_header == ip4_header &&
		       (at == first || at == first + 2);
	};

	if ((type.value == ETH_P_IP && is_port(0, network)) ||
	    (type.value == ETH_P_IPV6 && is_port(ip6_header_size, 0)))
		return { Field::port, a.offset };
	for (std::size_t side = 0; is_word && side < 2; side++) {
		if ((type.value == ETH_P_IP && at == ip4_addresses[side]) ||
		    ((type.value == ETH_P_ARP || type.value == ETH_P_RARP) &&
		     at == arp_addresses[side]))
			return { Field::ip4, a.offset };
		if (type.value == ETH_P_IPV6 && at - ip6_addresses[side] < 16 && at % 4 == 0)
			return { Field::ip6, network + ip6_addresses[side] };
	}
	return {};
}

// Returns the keys of which a packet must have one, for the test to come out so.
std::optional<KeyRange> Facts::assume(const bpf_insn &test, bool outcome)
{
	const unsigned relation = BPF_OP(test.code);
	Interval value;

	if (BPF_SRC(test.code) != BPF_K)
		return std::nullopt;
	if (relation == BPF_JEQ && outcome) {
		assume_type(test.k);
		value = { test.k, test.k | ~a.mask };
	} else if ((relation == BPF_JGE || relation == BPF_JGT) && a.mask == UINT32_MAX) {
		(outcome ? value.least : value.most) = test.k;
	} else {
		return std::nullopt;
	}

	const Field tested = field_in_a();

	if (tested.kind == Field::none)
		return std::nullopt;
	if (tested.kind != field.kind || tested.offset != field.offset)
		field = tested;

	Interval &word = field.words.at((a.offset - field.offset) / 4);

	word = { std::max(word.least, value.least), std::min(word.most, value.most) };
	return field.keys();
}

// `protochain` makes one.
bool has_loop(std::span<const bpf_insn> code)
{
	return std::ranges::any_of(code, [&](const bpf_insn &insn) {
		return insn.code == (BPF_JMP | BPF_JA) && insn.k >= code.size();
	});
}

} // namespace

IndexQuery::IndexQuery(std::span<const bpf_insn> code)
{
	std::vector<std::optional<Facts>> before(code.size() + 1);

	if (has_loop(code))
		return;
	accept_ = code.size();
	before[0].emplace();
	for (std::size_t from = 0; from < code.size(); from++) {
		const bpf_insn &insn = code[from];
		const auto link = [&](std::size_t to, const Facts &facts,
				      std::optional<KeyRange> needs = {}) {
			std::optional<Facts> &known = before.at(to);

			edges_.push_back({ from, to, needs });
			known ? known->meet(facts) : void(known = facts);
		};
		std::optional<Facts> facts = before[from];

		if (!facts || (insn.code == (BPF_RET | BPF_K) && insn.k == 0))
			continue;
		if (BPF_CLASS(insn.code) == BPF_RET) {
			link(accept_, *facts);
		} else if (insn.code == (BPF_JMP | BPF_JA)) {
			link(from + 1 + insn.k, *facts);
		} else if (BPF_CLASS(insn.code) == BPF_JMP) {
			for (const bool outcome : { true, false }) {
				Facts after = *facts;
				const auto needs = after.assume(insn, outcome);

				link(from + 1 + (outcome ? insn.jt : insn.jf), after, needs);
			}
		} else {
			facts->run(insn);
			link(from + 1, *facts);
		}
	}
}

std::uint64_t
IndexQuery::candidates(const std::function<std::uint64_t(KeyRange)> &blocks_with) const
{
	std::vector<std::uint64_t> reached(accept_ + 1);

	reached[0] = UINT64_MAX;
	for (const Edge &edge : edges_) {
		const std::uint64_t blocks = reached[edge.from] & ~reached[edge.to];

		reached[edge.to] |=
			blocks != 0 && edge.needs ? blocks & blocks_with(*edge.needs) : blocks;
	}
	return reached[accept_];
}
