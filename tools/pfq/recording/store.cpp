// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "recording/store.hpp"

#include <fcntl.h>

#include <iostream>

#include "recording/index_reader.hpp"
#include "recording/recorded_file.hpp"
#include "util/text.hpp"
#include "util/time_text.hpp"

namespace fs = std::filesystem;

namespace {

constexpr std::uint64_t default_file_size = 1 << 30, most_default_reserve = 4ULL << 30;
constexpr std::uint64_t serial_period_ns = ns_per_second / 100;
constexpr auto time_to_free = std::chrono::seconds(30);

// The pcap file is the last to go, so that nothing is left that no later start would find.
std::array<fs::path, 3> parts_of(const fs::path &pcap)
{
	return { damaged_path(pcap), index_path(pcap), pcap };
}

std::uint64_t size_with_parts(const fs::path &pcap)
{
	std::uint64_t sum = 0;

	for (const fs::path &part : parts_of(pcap))
		if (struct stat status = {}; lstat(part.c_str(), &status) == 0)
			sum += status.st_size;
	return sum;
}

std::runtime_error too_full(const fs::path &folder, std::uint64_t reserve)
{
	return std::runtime_error(
		"the disk of " + folder.string() + " is too full: " + size_text(reserve) +
		" are to stay free (--reserve), and deleting old recordings cannot make room");
}

} // namespace

Store::Store(const std::vector<std::string> &folders, const StoreLimits &limits, unsigned streams)
	: limits_(limits), streams_(streams)
{
	for (const std::string &path : folders) {
		for (std::error_code ignored; const Place &earlier : places_)
			if (fs::equivalent(earlier.folder.path(), path, ignored))
				throw std::runtime_error("the folder " + path + " is named twice");

		Place &place = places_.emplace_back(Place{ Folder(path, limits.mode) });

		place.disk = &disks_[place.folder.device()];
		place.disk->reserve = limits.reserve.value_or(
			std::min(place.folder.space().total / 20, most_default_reserve));
	}
	// The clock keeps the order of folders that have been recorded to apart.
	next_serial_ = wall_clock_ns() / serial_period_ns;
	for (Place &place : places_)
		adopt(place);
	choose_file_size();
}

Extent Store::repaired(const fs::path &path)
{
	if (const auto whole = IndexReader(path, fs::file_size(path)).whole())
		return *whole;

	RecordedFile file(File(path, O_RDWR | O_NOFOLLOW));
	const Extent whole = file.repair();

	std::cerr << "pfq: " +
			     printable("repaired " + path.string() + ", which has " +
				       std::to_string(whole.packets) + " packets" +
				       (file.is_damaged() ? "; the rest was damaged, and is in " +
								    damaged_path(path).string() :
							    "")) +
			     '\n';
	if (const auto &loss = file.loss())
		gaps_.push_back(*loss);
	return whole;
}

// A file that cannot be repaired is kept until its turn comes, and does not stop the recording.
void Store::adopt(Place &place)
{
	std::size_t others = 0;

	for (const auto &[serial, path] : recorded_files(place.folder.path())) {
		next_serial_ =
			std::max(next_serial_.load(), place.folder.owns(path) ? serial + 1 : 0);
		if (!place.folder.owns(path)) {
			others++;
			continue;
		}

		const auto entry = entries_.insert({ serial, { path, &place } });

		try {
			const Extent whole = repaired(path);

			entry->second.extent = whole;
			if (whole.packets == 0 && !fs::exists(damaged_path(path))) {
				remove(entry);
				continue;
			}
		} catch (const std::system_error &error) {
			std::cerr << "pfq: " + printable(error.what()) + '\n';
		}
		resize(entry->second, size_with_parts(path));
	}
	if (others != 0)
		std::cerr << "pfq: " + printable(place.folder.path()) + " has " +
				     std::to_string(others) +
				     " files of another recording, which are neither counted nor "
				     "deleted\n";
}

void Store::choose_file_size()
{
	const std::uint64_t parts = streams_ * (limits_.file_size ? 2 : 8);

	file_size_ = std::min(limits_.file_size.value_or(default_file_size),
			      limits_.keep.value_or(UINT64_MAX) / parts);
	for (const Place &place : places_) {
		const Folder::Space space = place.folder.space();
		std::uint64_t usable = space.available;

		for (const auto &[serial, entry] : entries_)
			usable += entry.place->disk == place.disk ? entry.size : 0;
		if (space.total == 0)
			continue;
		if (usable < place.disk->reserve + parts * least_file_size)
			throw too_full(place.folder.path(), place.disk->reserve);
		file_size_ = std::min(file_size_, (usable - place.disk->reserve) / parts);
	}
	file_size_ = std::max(file_size_, least_file_size);
}

void Store::resize(Entry &entry, std::uint64_t size)
{
	size_ += size - std::exchange(entry.size, size);
}

Store::Entries::iterator Store::remove(Entries::iterator entry)
{
	for (const fs::path &part : parts_of(entry->second.path))
		if (unlink(part.c_str()) != 0 && errno != ENOENT)
			throw std::system_error(errno, std::generic_category(),
						"cannot delete " + part.string());
	unlink(index_path(entry->second.path).c_str()); // a reader may have rebuilt it meanwhile
	resize(entry->second, 0);
	return entries_.erase(entry);
}

// On that disk, or with null on any.
Store::Entries::iterator Store::oldest_closed(const Disk *disk)
{
	return std::ranges::find_if(entries_, [&](const auto &numbered) {
		return !numbered.second.is_open &&
		       (disk == nullptr || numbered.second.place->disk == disk);
	});
}

void Store::obey_keep()
{
	for (;
	     size_ > limits_.keep.value_or(UINT64_MAX) && oldest_closed(nullptr) != entries_.end();
	     deleted_++)
		remove(oldest_closed(nullptr));
}

// Returns the file's size, or nothing if the disk has no closed file.
std::optional<std::uint64_t> Store::delete_oldest(Disk &disk)
{
	const auto oldest = oldest_closed(&disk);

	if (oldest == entries_.end())
		return {};

	const std::uint64_t size = size_with_parts(oldest->second.path);

	if (const Extent &lost = oldest->second.extent;
	    oldest != oldest_closed(nullptr) && lost.packets != 0)
		gaps_.push_back(
			{ lost.first_ns, lost.last_ns, "deleted from a full disk", lost.packets });
	remove(oldest);
	deleted_++;
	disk.expected_until = Clock::now() + time_to_free;
	return size;
}

void Store::free_space(const Place &place, std::uint64_t bytes)
{
	const Folder::Space space = place.folder.space();
	Disk &disk = *place.disk;
	std::uint64_t available = space.available;

	if (space.total == 0)
		return;
	// What is expected does not count once the disk is really about to fill.
	if (Clock::now() < disk.expected_until && available >= disk.reserve / 2 + bytes)
		available = std::max(available, disk.expected);
	while (available < disk.reserve + bytes) {
		const auto freed = delete_oldest(disk);

		if (!freed)
			throw too_full(place.folder.path(), disk.reserve);
		available += *freed;
	}
	disk.expected = available - bytes;
}

// Disks of unequal size all fill before any file goes. Then the one with the oldest file is next.
Store::Place &Store::choose_place()
{
	return *std::ranges::min_element(places_, {}, [&](const Place &place) {
		const Folder::Space space = place.folder.space();
		const auto oldest = oldest_closed(place.disk);
		const bool has_room = space.total == 0 ||
				      space.available >= place.disk->reserve + (place.open_files +
										1) * file_size_;
		const std::uint64_t turn = oldest != entries_.end() ? oldest->first : UINT64_MAX;

		return std::tuple(!has_room, place.open_files, has_room ? 0 : turn,
				  place.last_serial);
	});
}

Store::NewFile Store::create(std::uint64_t serial, std::uint64_t time_ns)
{
	std::unique_lock guard(lock_);
	Place &place = choose_place();
	const fs::path path = place.folder.name_file(serial, time_ns);

	free_space(place, 0);

	NewFile file{
		.pcap = File(path, O_WRONLY | O_CREAT | O_EXCL),
		.entry = entries_.insert(
			{ serial,
			  { path, &place, 0, { .first_ns = time_ns, .last_ns = time_ns }, true } })
	};

	place.open_files++;
	place.last_serial = serial;
	created_++;
	guard.unlock();
	file.pcap.lock();
	file.index = File(index_path(path), O_WRONLY | O_CREAT | O_NOFOLLOW);
	for (File *part : { &file.pcap, &file.index }) {
		fchmod(part->fd(), limits_.mode);
		// A deleted file keeps its room for as long as a reader has it open.
		part->on_full_disk([this, disk = place.disk] {
			const std::scoped_lock deleting(lock_);

			return delete_oldest(*disk).has_value();
		});
	}
	place.folder.sync();
	return file;
}

void Store::make_room(Entries::iterator entry, std::uint64_t size)
{
	const std::scoped_lock guard(lock_);
	const std::uint64_t growth = size - std::min(size, entry->second.size);

	resize(entry->second, size);
	obey_keep();
	free_space(*entry->second.place, growth);
}

void Store::close(Entries::iterator entry, const Extent &extent)
{
	const std::scoped_lock guard(lock_);
	Entry &closed = entry->second;

	closed.place->open_files--;
	closed.extent = extent;
	resize(closed, size_with_parts(closed.path));
	obey_keep();
	closed.is_open = false;
	if (extent.packets == 0) {
		created_--;
		remove(entry);
	}
}

void Store::expire(std::uint64_t now_ns)
{
	const std::uint64_t limit = now_ns - std::min(now_ns, limits_.keep_for_ns.value_or(now_ns));
	const std::scoped_lock guard(lock_);

	obey_keep();
	for (auto entry = entries_.begin(); limit != 0 && entry != entries_.end();) {
		const Entry &file = entry->second;
		const bool expired =
			!file.is_open && file.extent.packets != 0 && file.extent.last_ns < limit;

		entry = expired ? remove(entry) : std::next(entry);
		deleted_ += expired ? 1 : 0;
	}
}

std::vector<Gap> Store::take_gaps()
{
	const std::scoped_lock guard(lock_);

	return std::exchange(gaps_, {});
}

Extent Store::span() const
{
	const std::scoped_lock guard(lock_);
	Extent all;

	for (const auto &[serial, entry] : entries_)
		all.add(entry.extent);
	return all;
}
