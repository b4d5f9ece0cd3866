// SPDX-License-Identifier: GPL-2.0-only OR MIT
// A group with no kernel: the module's own verifier, tables and queues, in a process's memory.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "checked_program.hpp"
#include "offline_engine.hpp"
#include "offline_map.hpp"
#include "offline_set.hpp"

class OfflineGroup {
public:
	// What became of one packet.
	struct Outcome : pfq_outcome {
		bool passed;
		std::vector<unsigned> members; // those that got it, in ascending order
	};

	// With no program, it passes everything. Throws std::runtime_error with the compiler's
	// message.
	OfflineGroup(const std::optional<std::string> &program, std::uint64_t key, unsigned id = 0);

	// For code that came from no text. Its sets are empty.
	OfflineGroup(CheckedProgram program, std::uint64_t key, unsigned id = 0);

	// Adds or changes the member with that index, or with weight 0 removes it.
	void set_member(unsigned index, unsigned weight = 1,
			std::uint64_t classes = PFQ_CLASS_BIT(0));

	// For a member that is to be another socket than one of its own, before set_member().
	void set_socket(unsigned index, std::shared_ptr<OfflineSocket> socket);
	OfflineSocket &socket(unsigned index) { return *sockets_.at(index); }

	// The filter must outlive the group.
	void set_filter(pfq_filter *filter) { context_->filter = filter; }

	// Of the frames that follow, for maps and fragments, in nanoseconds.
	void set_time(std::uint64_t now) { now_ = now; }

	// Whether a packet of a file may join a batch of the time that was set. Each is to meet
	// maps at its own time, and the fragment cache at nearly that.
	[[nodiscard]] bool is_near(std::uint64_t time) const
	{
		return time - now_ <= (maps_.empty() ? 100 * PFQ_NS_PER_MS : 0);
	}

	// Takes the group's turn at the engine's batch, and returns the packets that passed.
	std::uint64_t take_turn(OfflineEngine &engine);

	// Runs a batch as a device's only group.
	void run_on(OfflineEngine &engine, std::span<const pfq_frame> frames,
		    const u64 *times = nullptr)
	{
		engine.start(frames, times);
		take_turn(engine);
		engine.finish();
	}

	// Likewise, and says what became of each. Their records replace those in the queues.
	std::vector<Outcome> run(OfflineEngine &engine, std::span<const pfq_frame> frames,
				 const u64 *times = nullptr);
	std::vector<Outcome> run(std::span<const pfq_frame> frames, const u64 *times = nullptr);
	Outcome run(const pfq_frame &frame) { return run(std::span(&frame, 1)).front(); }
	Outcome run(std::span<const std::uint8_t> bytes)
	{
		const auto size = static_cast<std::uint32_t>(bytes.size());

		return run(pfq_flat_frame(bytes.data(), size, size));
	}

	[[nodiscard]] const pfq_verified &program() const { return program_->verified(); }
	[[nodiscard]] const pfq_group_counts &counts() const { return counts_; }
	[[nodiscard]] const pfq_local &counters() const { return counts_.local; }
	[[nodiscard]] const std::vector<std::unique_ptr<OfflineMap>> &maps() const { return maps_; }
	[[nodiscard]] std::uint64_t time() const { return now_; }

private:
	void load(CheckedProgram program, std::uint64_t key, bool with_files);

	std::unique_ptr<CheckedProgram> program_;
	std::unique_ptr<pfq_group_context> context_ = std::make_unique<pfq_group_context>();
	std::vector<std::unique_ptr<OfflineMap>> maps_;
	std::vector<std::unique_ptr<OfflineSet>> sets_;
	std::vector<std::unique_ptr<pfq_indir>> tables_;
	std::vector<std::shared_ptr<OfflineSocket>> sockets_;
	std::uint64_t now_ = 0;
	pfq_group_counts counts_{};
};
