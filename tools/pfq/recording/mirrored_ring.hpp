// SPDX-License-Identifier: GPL-2.0-only OR MIT
// A circular buffer that is mapped twice in a row, so that no range of it wraps.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

class MirroredRing {
public:
	// The size is rounded down to whole pages. They are all taken now.
	explicit MirroredRing(std::size_t size);
	MirroredRing(const MirroredRing &) = delete;
	MirroredRing &operator=(const MirroredRing &) = delete;
	~MirroredRing();

	[[nodiscard]] std::size_t size() const { return size_; }

	// Positions grow without end. size() bytes may be used from the address of any.
	[[nodiscard]] std::byte *at(std::uint64_t position) const
	{
		return base_ + position % size_;
	}
	[[nodiscard]] std::span<const std::byte> view(std::uint64_t begin, std::uint64_t end) const
	{
		return { at(begin), end - begin };
	}

private:
	std::size_t size_;
	std::byte *base_;
};
