// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "offline_group.hpp"

#include <array>
#include <bit>
#include <stdexcept>

extern "C" {
#include "lang/route.h"
}

OfflineGroup::OfflineGroup(const std::string &program, std::uint64_t key) : program_(program)
{
	for (const pfq_import *import : program_.verified().imports)
		if (import != nullptr)
			throw std::runtime_error(
				std::string("'") + import->name +
				"' is a plug-in's function, which runs only in the kernel");
	pfq_key_expand(&shared_->key, key);
	for (unsigned i = 0; i < program_.verified().nr_maps; i++) {
		maps_.push_back(std::make_unique<OfflineMap>(*program_.verified().specs[i], ~key));
		program_.verified().maps[i] = maps_.back()->get();
	}
}

void OfflineGroup::seat(unsigned seat, unsigned weight, std::uint64_t classes)
{
	for (unsigned class_id = 0; class_id < PFQ_CLASS_CONTROL; class_id++) {
		const bool member = (classes & PFQ_CLASS_BIT(class_id)) != 0;
		auto &roster = rosters_[class_id];

		if (member && !roster)
			roster = std::make_unique<pfq_roster>();
		if (roster)
			pfq_roster_set(roster.get(), seat, member ? weight : 0);
	}
}

bool OfflineGroup::judge(const pfq_frame &frame)
{
	const pfq_context context{ &program_.verified(), shared_.get(), &local_, now_ };

	pfq_parser_start(&machine_.parser, &frame);
	pfq_verdict_start(&machine_.verdict, 0);
	return pfq_judge(&machine_, &context, pfq_foresee(&context, &frame));
}

std::uint64_t OfflineGroup::judge_fused(std::span<const pfq_frame> frames)
{
	const pfq_fused *fused = &program().fused;
	const pfq_map *map = program().maps[fused->map];
	std::array<pfq_probe, 64> probes; // NOLINT(cppcoreguidelines-pro-type-member-init)
	std::uint64_t passed = 0;

	for (std::size_t i = 0; i < frames.size(); i++)
		pfq_probe_start(&probes[i], map, frames[i].head, map->symmetric);
	pfq_probes_aim(probes.data(), frames.size());
	for (std::size_t i = 0; i < frames.size(); i++)
		if (pfq_fused_judge(fused, &probes[i], map, frames[i].len, now_, false))
			passed |= 1ULL << i;
	return passed;
}

OfflineGroup::Outcome OfflineGroup::run(const pfq_frame &frame)
{
	const bool passed = judge(frame);
	Outcome outcome{ passed, machine_.verdict, {} };
	const pfq_roster *roster = rosters_[outcome.verdict.labels.class_id].get();

	if (!passed || roster == nullptr || roster->count == 0)
		return outcome;

	std::array<u64, PFQ_MAX_MEMBERS / 64> chosen{};

	pfq_route_seats(&outcome.verdict, roster, roster->count, &local_, chosen.data());
	for (unsigned word = 0; word < chosen.size(); word++)
		for (u64 seats = chosen[word]; seats != 0; seats &= seats - 1)
			outcome.seats.push_back(word * 64 + std::countr_zero(seats));
	return outcome;
}
