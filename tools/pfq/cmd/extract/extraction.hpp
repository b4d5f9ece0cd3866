// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Merges a recording's files by time, while a recorder may add to them and delete them.
//
// One queue holds files that are not yet open, blocks that are not yet read, and the matching
// packets of blocks that are. Each stands at the earliest place that a packet of it could have, so
// only what overlaps the present time is ever open or in memory.
#pragma once

#include <map>
#include <set>

#include "cmd/extract/selection.hpp"
#include "recording/folder.hpp"
#include "recording/recorded_file.hpp"

class Extraction {
public:
	struct Source {
		std::filesystem::path path;
		Extent extent;
	};

	// Looks at the summary of each file.
	explicit Extraction(const std::vector<std::string> &folders);

	// In the order in which they were begun.
	[[nodiscard]] const std::vector<Source> &sources() const { return sources_; }

	using Emit = std::function<void(const FileFrame &)>;

	// Packets of one time come in the order in which they were recorded. @on_progress gets the
	// part that is done, from 0 to 1.
	void run(Selection &selection, const Emit &emit,
		 const std::function<void(double)> &on_progress);

	// What files that were cut short have lost.
	[[nodiscard]] const std::vector<Gap> &losses() const { return losses_; }

	// Files of the range that were deleted before their turn.
	[[nodiscard]] std::size_t vanished() const { return vanished_; }

	// A sentence for each file that could not be read whole.
	[[nodiscard]] const std::set<std::string> &faults() const { return faults_; }

private:
	struct Position {
		std::uint64_t time_ns;
		std::size_t source;
		std::uint64_t offset;

		auto operator<=>(const Position &) const = default;
	};

	struct Task {
		std::shared_ptr<RecordedFile> file; // null until it is open
		Extent block;
		std::vector<std::byte> matches; // records in order, once the block is read
		std::size_t emitted = 0; // bytes of those
		std::optional<Position> rest; // where to read the block again, if some did not fit
	};

	using Queue = std::multimap<Position, Task>;

	std::shared_ptr<RecordedFile> open(const std::filesystem::path &path);
	void note_damage(const RecordedFile &file);
	void expand(std::size_t source, const Selection &selection);
	void load(Task &task, const Position &from, Selection &selection);
	bool emit_until_overtaken(Queue::node_type &node, const Emit &emit);

	std::vector<Source> sources_;
	std::vector<Gap> losses_;
	Queue queue_;
	std::vector<std::byte> room_;
	std::size_t held_ = 0; // bytes of matches
	std::uint64_t bytes_left_ = 0;
	std::size_t vanished_ = 0;
	std::set<std::string> faults_;
};
