// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "offline_group.hpp"

#include <pfq/pfq.h>

#include <stdexcept>

extern "C" {
#include "lib/compiler/compile.h"
}

OfflineGroup::OfflineGroup(const std::string &program, std::uint64_t key) : code_(nullptr, free)
{
	pfq_compiled compiled{};
	pfq_error error{};

	if (pfq_compile(program.c_str(), &compiled) < 0)
		throw std::runtime_error(pfq_last_error());
	code_.reset(compiled.code);
	if (pfq_verify(compiled.code, compiled.size, &program_, &error) < 0)
		throw std::runtime_error(error.text);
	pfq_key_expand(&shared_->key, key);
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

OfflineGroup::Outcome OfflineGroup::run(const pfq_frame &frame)
{
	const pfq_context context{ &program_, shared_.get(), &local_ };

	pfq_parser_start(&machine_.parser, &frame);
	pfq_verdict_start(&machine_.verdict, 0);

	const bool passed =
		pfq_run_fused(&machine_, &context, &frame) || pfq_run(&machine_, &context);
	Outcome outcome{ passed, machine_.verdict, {} };
	const pfq_roster *roster = rosters_[outcome.verdict.labels.class_id].get();

	if (!passed || roster == nullptr || roster->count == 0)
		return outcome;
	if (outcome.verdict.route == PFQ_ROUTE_HASH)
		outcome.seats = { pfq_roster_pick(roster, outcome.verdict.labels.hash) };
	else
		for (unsigned seat = 0; seat < PFQ_MAX_MEMBERS; seat++)
			if (roster->weight[seat] != 0)
				outcome.seats.push_back(seat);
	return outcome;
}
