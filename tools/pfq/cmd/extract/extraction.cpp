// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cmd/extract/extraction.hpp"

#include <fcntl.h>

namespace {

// Past the budget, which takes blocks that overlap in their hundreds, a block is read several
// times and gives so much each time.
constexpr std::size_t budget = 256 << 20, ration = 32 << 10;

} // namespace

Extraction::Extraction(const std::vector<std::string> &folders)
{
	std::vector<NamedFile> files;
	std::set<std::filesystem::path> seen;

	for (const std::string &folder : folders) {
		const std::vector<NamedFile> found = recorded_files(folder);

		if (found.empty() && !has_been_recorded_to(folder))
			throw std::runtime_error(
				folder +
				" has no recording; 'pfq record -r' imports capture files");
		if (seen.insert(std::filesystem::canonical(folder)).second)
			files.insert(files.end(), found.begin(), found.end());
	}
	std::ranges::stable_sort(files, {}, &NamedFile::serial);
	for (const NamedFile &named : files) {
		try {
			if (const auto file = open(named.path)) {
				sources_.push_back({ named.path, file->extent() });
				if (const auto &loss = file->loss())
					losses_.push_back(*loss);
				if (file->is_damaged())
					note_damage(*file);
			}
		} catch (const std::system_error &error) {
			faults_.insert(error.what());
		}
	}
}

// Null if it has been deleted.
std::shared_ptr<RecordedFile> Extraction::open(const std::filesystem::path &path)
{
	File pcap = File::try_open(path, O_RDONLY);

	if (!pcap && errno != ENOENT)
		pcap.fail("read");
	return pcap ? std::make_shared<RecordedFile>(std::move(pcap)) : nullptr;
}

void Extraction::note_damage(const RecordedFile &file)
{
	faults_.insert(file.path().string() +
		       " is damaged, and some of its packets cannot be read");
}

void Extraction::expand(std::size_t source, const Selection &selection)
{
	const auto file = open(sources_[source].path);
	const Extent &listed = sources_[source].extent;

	bytes_left_ -= listed.size();
	if (!file) {
		vanished_++;
		return;
	}
	// What has been added since the listing could be older than packets that have gone out.
	for (Extent block : file->select(selection.query())) {
		if (block.begin >= listed.end ||
		    !selection.range().overlaps(block.first_ns, block.last_ns))
			continue;
		block.end = std::min(block.end, listed.end);
		queue_.insert({ { block.first_ns, source, block.begin }, { file, block } });
		bytes_left_ += block.size();
	}
	if (file->is_damaged())
		note_damage(*file);
}

void Extraction::load(Task &task, const Position &from, Selection &selection)
{
	const RawBytes all = task.file->read(task.block, room_);
	std::vector<std::pair<Position, RawBytes>> found;
	RawBytes rest = all;
	std::size_t size = 0;

	for (std::size_t at = 0; const auto frame = take_record(rest);
	     at = all.size() - rest.size()) {
		const Position position{ frame->time_ns, from.source, task.block.begin + at };

		if (position >= from && selection.accepts(*frame)) {
			found.emplace_back(position, all.subspan(at, record_size(*frame)));
			size += record_size(*frame);
		}
	}
	if (!rest.empty() || all.size() != task.block.size())
		note_damage(*task.file);
	if (!std::ranges::is_sorted(found, {}, [](const auto &match) { return match.first; }))
		std::ranges::sort(found, {}, [](const auto &match) { return match.first; });

	const std::size_t most = held_ < budget ? size : std::min(size, ration);

	task.matches.reserve(most);
	for (const auto &[position, record] : found) {
		if (!task.matches.empty() && task.matches.size() + record.size() > most) {
			task.rest = position;
			break;
		}
		task.matches.insert(task.matches.end(), record.begin(), record.end());
	}
	held_ += task.matches.size();
}

// Moves the node to its next position. False if it has none.
bool Extraction::emit_until_overtaken(Queue::node_type &node, const Emit &emit)
{
	Task &task = node.mapped();
	RawBytes rest = std::span(task.matches).subspan(task.emitted);

	while (const auto frame = take_record(rest)) {
		node.key().time_ns = frame->time_ns;
		if (!queue_.empty() && queue_.begin()->first < node.key())
			return true;
		emit(*frame);
		task.emitted += record_size(*frame);
	}
	held_ -= task.matches.size();
	if (!task.rest) {
		bytes_left_ -= task.block.size();
		return false;
	}
	node.key() = *task.rest;
	task = { task.file, task.block };
	return true;
}

void Extraction::run(Selection &selection, const Emit &emit,
		     const std::function<void(double)> &on_progress)
{
	for (std::size_t source = 0; source < sources_.size(); source++) {
		const Extent &extent = sources_[source].extent;

		if (extent.packets == 0 ||
		    !selection.range().overlaps(extent.first_ns, extent.last_ns))
			continue;
		queue_.insert({ { extent.first_ns, source, 0 }, {} });
		bytes_left_ += extent.size();
	}
	for (const auto total = static_cast<double>(bytes_left_); !queue_.empty();) {
		Queue::node_type node = queue_.extract(queue_.begin());
		Task &task = node.mapped();
		const bool reads = task.matches.empty();

		try {
			if (!task.file)
				expand(node.key().source, selection);
			else if (reads)
				load(task, node.key(), selection);
		} catch (const std::system_error &error) {
			faults_.insert(error.what());
		}
		if (task.file && emit_until_overtaken(node, emit))
			queue_.insert(std::move(node));
		if (reads)
			on_progress(1 - static_cast<double>(bytes_left_) / total);
	}
}
