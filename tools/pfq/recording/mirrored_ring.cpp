// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "recording/mirrored_ring.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <system_error>

#include "util/text.hpp"

// With an old size of 0, mremap() makes a second mapping of the same shared pages.
MirroredRing::MirroredRing(std::size_t size)
	: size_(size - size % getpagesize()),
	  base_(static_cast<std::byte *>(
		  mmap(nullptr, 2 * size_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)))
{
	constexpr int shared = MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED | MAP_POPULATE;

	if (base_ != MAP_FAILED &&
	    mmap(base_, size_, PROT_READ | PROT_WRITE, shared, -1, 0) != MAP_FAILED &&
	    mremap(base_, 0, size_, MREMAP_MAYMOVE | MREMAP_FIXED, base_ + size_) != MAP_FAILED) {
		madvise(base_, 2 * size_, MADV_DONTDUMP);
		return;
	}

	const int error = errno;

	if (base_ != MAP_FAILED)
		munmap(base_, 2 * size_);
	throw std::system_error(error, std::generic_category(),
				"cannot get a buffer of " + size_text(size_));
}

MirroredRing::~MirroredRing()
{
	munmap(base_, 2 * size_);
}
