// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The oracle for the batch engine: a plain interpreter that takes one packet from the first
// instruction to an exit. It has its own jumps, slots, layers and effects, and borrows only the
// code of the functions that judge or label a packet, which functions_test.cpp checks.
#pragma once

#include <map>

#include "engine/offline_group.hpp"

extern "C" {
#include "lang/ops/follow.h"
#include "lang/run.h"
}

class OnePacketInterpreter {
public:
	OnePacketInterpreter(const std::string &text, std::uint64_t key) : program_(text)
	{
		pfq_verified &program = program_.verified();

		pfq_key_expand(&shared_->key, key);
		shared_->share_key = shared_->key;
		sets_ = OfflineSet::for_program(program, true);
		for (unsigned i = 0; i < program.nr_maps; i++) {
			maps.push_back(std::make_unique<OfflineMap>(*program.specs[i], ~key));
			program.maps[i] = maps.back()->get();
		}
		m_->descs = &d_;
		m_->program = &program;
		m_->shared = shared_.get();
		m_->local = &local;
	}

	OfflineGroup::Outcome run(const pfq_frame &frame, std::uint64_t now)
	{
		unsigned pc = 0;

		d_ = { .frame = frame };
		pfq_parse_outer(&d_, 1, &m_->parsed);
		pfq_parse_tunnels(&d_, &m_->parsed, pfq_ports_of(m_->program));
		d_.h = d_.layers;
		d_.verdict.snap = UINT32_MAX;
		m_->now = now;
		m_->to_host = 0;
		m_->deduped = 0;
		m_->fell_back = 0;
		m_->strays = 0;
		m_->unfollowed = 0;
		std::memset(m_->later, 0, sizeof(m_->later));
		std::ranges::fill(m_->forwards, 0);
		if (program_.verified().tests_ports)
			pfq_inherit_ports(m_.get(), m_->parsed.fragments);
		while (pc < PFQ_EXIT_PASS) {
			const pfq_insn &insn = program_.verified().insns[pc];

			pc = step(insn) ? insn.on_true : insn.on_false;
		}
		if (pc == PFQ_EXIT_PASS)
			pfq_keep_together(m_.get(), m_->parsed.fragments);
		return { outcome(), pc == PFQ_EXIT_PASS };
	}

	pfq_local local{};
	std::vector<std::unique_ptr<OfflineMap>> maps;

private:
	struct Slot {
		pfq_outcome before;
		const pfq_insn *enter;
		const pfq_headers *layer;
		bool passed;
	};

	[[nodiscard]] pfq_outcome outcome() const
	{
		pfq_outcome so_far{};

		pfq_get_outcome(m_.get(), 0, &so_far);
		return so_far;
	}

	bool step(const pfq_insn &insn)
	{
		switch (insn.op) {
		case PFQ_OP_save:
			slots_[insn.arg[0]].before.verdict = d_.verdict;
			return true;
		case PFQ_OP_restore:
			d_.verdict = slots_.at(insn.arg[0]).before.verdict;
			return true;
		case PFQ_OP_enter:
			return enter(insn);
		case PFQ_OP_leave:
			return leave(insn);
		case PFQ_OP_compare:
			return compare(insn);
		default:
			return pfq_step(m_.get(), &insn, 1) != 0;
		}
	}

	[[nodiscard]] bool compare(const pfq_insn &insn) const
	{
		const std::uint64_t bound = pfq_wide(&insn.arg[1]);

		return (insn.arg[0] & (d_.value < bound	 ? PFQ_LESS :
				       d_.value == bound ? PFQ_EQUAL :
							   PFQ_GREATER)) != 0;
	}

	bool enter(const pfq_insn &insn)
	{
		Slot &slot = slots_[insn.arg[0]];
		std::uint32_t left = insn.arg[1];

		slot = { outcome(), &insn, d_.h, true };
		for (; left != 0 && pfq_is_tunnel(m_.get(), &d_); left--)
			d_.h++;
		if (left != 0 && (d_.h->has & PFQ_LATER_FRAGMENT) != 0)
			return !pfq_follow(m_.get(), &insn, 0, &slot.passed);
		if (left != 0 && (d_.h->has & PFQ_FIRST_FRAGMENT) != 0)
			pfq_follow_nowhere(m_.get(), &insn, d_.h);
		return true;
	}

	bool leave(const pfq_insn &insn)
	{
		const Slot &slot = slots_.at(insn.arg[0]);
		const bool passed = insn.arg[1] == PFQ_ENDING_FOLLOW ?
					    slot.passed :
					    insn.arg[1] == PFQ_ENDING_PASS;

		while (d_.h > slot.layer)
			if (((--d_.h)->has & PFQ_FIRST_FRAGMENT) != 0)
				pfq_follow_lead(m_.get(), slot.enter, 0, d_.h, &slot.before,
						passed);
		return passed;
	}

	CheckedProgram program_;
	std::vector<std::unique_ptr<OfflineSet>> sets_;
	std::unique_ptr<pfq_shared> shared_ = std::make_unique<pfq_shared>();
	std::unique_ptr<pfq_machine> m_ = std::make_unique<pfq_machine>();
	pfq_desc d_{};
	std::map<unsigned, Slot> slots_;
};
