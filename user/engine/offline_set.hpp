// SPDX-License-Identifier: GPL-2.0-only OR MIT
// A set of the module's own making, in a process's memory.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

extern "C" {
#include "lang/ops/program.h"
}

class OfflineSet {
public:
	// Copies the list. Throws std::runtime_error if the module would refuse it.
	OfflineSet(const pfq_set_content &list, std::uint64_t seed);
	OfflineSet(const OfflineSet &) = delete;
	OfflineSet &operator=(const OfflineSet &) = delete;

	// One for each set of the program, from its file or else empty.
	static std::vector<std::unique_ptr<OfflineSet>> for_program(pfq_verified &program,
								    bool from_files);

	pfq_set *get() { return &set_; }

private:
	std::vector<std::uint64_t> list_, index_;
	pfq_set set_{};
};
