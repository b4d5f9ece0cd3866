// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "offline_set.hpp"

#include <pfq/pfq.hpp>

#include <array>
#include <cstring>

extern "C" {
#include "lib/lists/list.h"
}

OfflineSet::OfflineSet(const pfq_set_content &list, std::uint64_t seed) : list_(list.length / 8 + 1)
{
	pfq_error error{};

	std::memcpy(list_.data(), pfq_packed_bytes(&list), list.length);
	if (pfq_set_verify(&set_, static_cast<pfq_set_kind>(list.kind), list_.data(), list.length,
			   &error) < 0)
		throw std::runtime_error(error.text);
	index_.resize(pfq_set_size(&set_) / 8 + 1);
	pfq_set_build(&set_, index_.data(), seed);
}

std::vector<std::unique_ptr<OfflineSet>> OfflineSet::for_program(pfq_verified &program,
								 bool from_files)
{
	std::vector<std::unique_ptr<OfflineSet>> all;

	for (unsigned i = 0; i < program.nr_sets; i++) {
		pfq_set_spec spec = *program.set_specs[i];
		const std::array<const pfq_set_spec *, PFQ_MAX_SETS> specs{ &spec };
		std::array<pfq_set_content, PFQ_MAX_SETS> lists{};

		if (!from_files)
			spec.path[0] = '\0';

		const int result = pfq_packed_read(lists.data(), specs.data());
		const std::unique_ptr<void, void (*)(void *)> bytes(pfq_packed_bytes(lists.data()),
								    free);

		pfq::detail::checked(result);
		program.sets[i] =
			all.emplace_back(std::make_unique<OfflineSet>(lists[0], i))->get();
	}
	return all;
}
