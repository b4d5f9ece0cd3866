// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "recording/recorded_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "recording/index_reader.hpp"

namespace {

// Whether these last bytes of a file are the start of a record.
bool is_torn(RawBytes rest)
{
	RecordHeader header{};

	if (rest.size() < sizeof(header))
		return true;
	std::memcpy(&header, rest.data(), sizeof(header));
	return header.is_plausible();
}

// A file beside another is as private as that is, whoever makes it.
File create_like(const File &model, const std::filesystem::path &path)
{
	const struct stat status = model.status();

	if (geteuid() != 0 && geteuid() != status.st_uid)
		model.fail("repair", EPERM);

	File file = File::try_open(path, O_WRONLY | O_CREAT | O_EXCL, 0);

	if (!file) {
		file = File(path, O_WRONLY | O_NOFOLLOW | O_NONBLOCK);
		if (file.status().st_nlink > 1 && file.status().st_uid != status.st_uid)
			file.fail("write", EPERM);
		return file;
	}
	std::ignore = fchown(file.fd(), status.st_uid, status.st_gid);
	fchmod(file.fd(), status.st_mode & DEFFILEMODE);
	return file;
}

} // namespace

RecordedFile::RecordedFile(File pcap) : pcap_(std::move(pcap)), size_(pcap_.size()) {}

RawBytes RecordedFile::read(const Extent &block, std::vector<std::byte> &room) const
{
	room.resize(std::max<std::size_t>(room.size(), block.size()));
	return std::span(room).first(
		pcap_.read_at(block.begin, std::span(room).first(block.size())));
}

// Visits blocks of whole records, as far as they go.
void RecordedFile::scan(std::uint64_t offset, const Visit &visit)
{
	std::vector<std::byte> room;
	pcap_file_header header{};

	damaged_ = pcap_.read_at(0, room_in(header)) == sizeof(header) &&
		   !std::ranges::equal(bytes_in(header), bytes_in(file_header(header.snaplen)));
	while (!damaged_ && offset < size_) {
		const RawBytes bytes = read({ offset, std::min(offset + block_size, size_) }, room);
		Extent block{ offset };

		if (block.add(bytes) == 0) {
			damaged_ = !is_torn(bytes);
			return;
		}
		visit(bytes.first(block.size()), block);
		offset = block.end;
	}
}

Extent RecordedFile::finish_index(bool from_start)
{
	size_ = pcap_.size();

	IndexReader reader(path(), size_);
	KeyTable keys;

	while (!from_start && reader.next_segment())
		continue;

	IndexWriter writer(create_like(pcap_, index_path(path())), reader.progress(), keys);

	scan(reader.progress().covered.end,
	     [&](RawBytes records, const Extent &) { writer.add(records); });
	writer.finish();
	return writer.covered();
}

// An empty file may be one that a recorder has made, and is about to lock. The index of one that
// was cut short is the only sign of that, until a recorder has stored the gap.
void RecordedFile::try_to_finish_index(bool from_start)
{
	if (size_ == 0 || IndexReader(path(), size_).before_cut() || !pcap_.try_lock())
		return;
	try {
		if (pcap_.status().st_nlink != 0)
			finish_index(from_start);
		if (pcap_.status().st_nlink == 0)
			unlink(index_path(path()).c_str());
	} catch (const std::system_error &) { // NOLINT(bugprone-empty-catch)
		// A scan does without the index.
	}
	pcap_.unlock();
}

void RecordedFile::note_loss(const Extent &left, const Extent &before)
{
	const std::uint64_t start_ns = left.packets != 0 ? left.last_ns : before.first_ns;

	loss_ = { std::min(start_ns, before.last_ns), std::max(start_ns, before.last_ns),
		  "damaged file", before.packets - std::min(before.packets, left.packets) };
}

Extent RecordedFile::extent()
{
	if (const auto whole = IndexReader(path(), size_).whole())
		return *whole;
	try_to_finish_index(false);

	IndexReader reader(path(), size_);

	while (reader.next_segment())
		continue;

	Extent all = reader.progress().covered;

	scan(all.end, [&](RawBytes, const Extent &block) { all.add(block); });
	if (const auto before = reader.before_cut())
		note_loss(all, *before);
	return all;
}

std::vector<Extent> RecordedFile::select(const IndexQuery &query)
{
	std::vector<Extent> chosen;

	for (bool first_try = true;; first_try = false) {
		IndexReader reader(path(), size_);

		chosen.clear();
		while (reader.next_segment()) {
			const std::uint64_t mask = query.candidates(
				[&](KeyRange range) { return reader.blocks_with(range); });

			for (std::size_t i = 0; i < reader.blocks().size(); i++)
				if ((mask >> i & 1) != 0)
					chosen.push_back(reader.blocks()[i]);
		}

		const std::uint64_t end = reader.progress().covered.end;

		if (first_try && (reader.met_damaged_page() || end < size_)) {
			try_to_finish_index(reader.met_damaged_page());
			continue;
		}
		if (end < size_)
			scan(end, [&](RawBytes, const Extent &block) { chosen.push_back(block); });
		return chosen;
	}
}

void RecordedFile::set_aside(std::uint64_t offset) const
{
	const File aside = create_like(pcap_, damaged_path(path()));
	std::vector<std::byte> room;

	for (; offset < size_; offset += block_size)
		aside.write_at(aside.size(), read({ offset, offset + block_size }, room));
	aside.sync();
}

Extent RecordedFile::repair()
{
	pcap_.lock();

	const auto before = IndexReader(path(), size_).before_cut();
	const Extent whole = finish_index(false);
	const std::uint64_t sound = whole.packets != 0 ? whole.end : 0;

	if (damaged_) {
		const timespec written = pcap_.status().st_mtim;
		const std::uint64_t written_ns = written.tv_sec * ns_per_second + written.tv_nsec;

		note_loss(whole, { .first_ns = written_ns, .last_ns = written_ns });
		set_aside(sound);
	}
	if (before)
		note_loss(whole, *before);
	pcap_.truncate(sound);
	pcap_.sync();
	pcap_.unlock();
	return whole;
}
