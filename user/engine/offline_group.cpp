// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "offline_group.hpp"

#include <stdexcept>

extern "C" {
#include "lang/ops/follow.h"
}

OfflineGroup::OfflineGroup(const std::optional<std::string> &program, std::uint64_t key,
			   unsigned id)
{
	context_->id = id;
	if (program)
		load(CheckedProgram(*program), key, true);
}

OfflineGroup::OfflineGroup(CheckedProgram program, std::uint64_t key, unsigned id)
{
	context_->id = id;
	load(std::move(program), key, false);
}

void OfflineGroup::load(CheckedProgram program, std::uint64_t key, bool with_files)
{
	program_ = std::make_unique<CheckedProgram>(std::move(program));

	pfq_verified &verified = program_->verified();

	for (const pfq_import *import : verified.imports)
		if (import != nullptr)
			throw std::runtime_error(
				std::string("'") + import->name +
				"' is a plug-in's function, which runs only in the kernel");
	pfq_key_expand(&context_->shared.key, key);
	pfq_key_expand(&context_->shared.share_key, key != 0 ? key : PFQ_DEFAULT_SHARE_KEY);
	sets_ = OfflineSet::for_program(verified, with_files);
	for (unsigned i = 0; i < verified.nr_maps; i++) {
		maps_.push_back(std::make_unique<OfflineMap>(*verified.specs[i], ~key));
		verified.maps[i] = maps_.back()->get();
	}
}

void OfflineGroup::set_socket(unsigned index, std::shared_ptr<OfflineSocket> socket)
{
	sockets_.resize(std::max<std::size_t>(sockets_.size(), index + 1));
	context_->targets[index] = &socket->target();
	sockets_[index] = std::move(socket);
}

void OfflineGroup::set_member(unsigned index, unsigned weight, std::uint64_t classes)
{
	if (context_->targets[index] == nullptr)
		set_socket(index, std::make_shared<OfflineSocket>());
	for (unsigned class_id = 0; class_id < PFQ_CLASS_CONTROL; class_id++) {
		const bool member = (classes & PFQ_CLASS_BIT(class_id)) != 0;
		pfq_indir *&table = context_->tables[class_id];

		if (member && table == nullptr)
			table = tables_.emplace_back(std::make_unique<pfq_indir>()).get();
		if (table != nullptr)
			pfq_indir_set(table, index, member ? weight : 0);
	}
}

std::uint64_t OfflineGroup::take_turn(OfflineEngine &engine)
{
	engine.get()->machine.now = now_;
	return pfq_engine_run_group(engine.get(), context_.get(),
				    program_ ? &program_->verified() : nullptr, &counts_);
}

std::vector<OfflineGroup::Outcome> OfflineGroup::run(std::span<const pfq_frame> frames,
						     const u64 *times)
{
	static thread_local OfflineEngine engine;

	return run(engine, frames, times);
}

std::vector<OfflineGroup::Outcome>
OfflineGroup::run(OfflineEngine &engine, std::span<const pfq_frame> frames, const u64 *times)
{
	std::vector<Outcome> outcomes(frames.size());

	engine.start(frames, times);

	const pfq_machine &machine = engine.get()->machine;
	const std::uint64_t passed = take_turn(engine);

	for (std::size_t i = 0; i < frames.size(); i++) {
		const pfq_desc &desc = machine.descs[i];

		outcomes[i] = { { desc.verdict }, (passed >> i & 1) != 0 };
		if (program_)
			pfq_get_outcome(&machine, i, &outcomes[i]);
	}
	for (unsigned index = 0; index < sockets_.size(); index++) {
		std::size_t i = 0;

		if (!sockets_[index])
			continue;
		sockets_[index]->read();
		pfq_for_each_packet(i, sockets_[index]->target().packets) outcomes[i]
			.members.push_back(index);
	}
	engine.finish();
	return outcomes;
}
