// SPDX-License-Identifier: GPL-2.0-only OR MIT
// A recorder's folders: where each new file goes, and which old ones make room for it.
#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <mutex>

#include "recording/folder.hpp"
#include "recording/gaps.hpp"
#include "recording/records.hpp"

struct StoreLimits {
	std::optional<std::uint64_t> file_size, keep, keep_for_ns, reserve;
	mode_t mode;
};

// Any thread may call it.
class Store {
	struct Disk;

	struct Place {
		Folder folder;
		Disk *disk;
		unsigned open_files = 0;
		std::uint64_t last_serial = 0;
	};

	struct Entry {
		std::filesystem::path path;
		Place *place;
		std::uint64_t size; // with the index
		Extent extent;
		bool is_open;
	};

	using Entries = std::multimap<std::uint64_t, Entry>; // by serial number

public:
	static constexpr std::uint64_t least_file_size = 4 << 10;

	// Locks the folders, and repairs what an earlier recorder left unfinished.
	Store(const std::vector<std::string> &folders, const StoreLimits &limits, unsigned streams);

	[[nodiscard]] const StoreLimits &limits() const { return limits_; }

	// At most the size that was asked for, so that the open files are a small part of what is
	// kept.
	[[nodiscard]] std::uint64_t file_size() const { return file_size_; }

	std::uint64_t take_serial() { return next_serial_++; }

	// A quiet stream's file is to end while it is still among the newest, since the order of
	// deletion is that of the serial numbers.
	[[nodiscard]] bool has_fallen_behind(std::uint64_t serial) const
	{
		return next_serial_ - serial > 4 * streams_;
	}

	struct NewFile {
		File pcap, index;
		Entries::iterator entry;
	};

	// The pcap file is locked.
	NewFile create(std::uint64_t serial, std::uint64_t time_ns);

	// Deletes old files until this one may grow to that size. Throws if the disk is still too
	// full.
	void make_room(Entries::iterator entry, std::uint64_t size);

	// A file with no packet is deleted.
	void close(Entries::iterator entry, const Extent &extent);

	// Deletes the files that are past --keep-for at that time.
	void expire(std::uint64_t now_ns);

	// Those that repairs and deletions have left since the last call.
	std::vector<Gap> take_gaps();

	// The times of the oldest and the newest packet.
	[[nodiscard]] Extent span() const;

	[[nodiscard]] std::uint64_t size() const { return size_; }
	[[nodiscard]] std::uint64_t created() const { return created_; }
	[[nodiscard]] std::uint64_t deleted() const { return deleted_; }

private:
	using Clock = std::chrono::steady_clock;

	// A file system may free a deleted file's blocks only later. Until then they are counted
	// here, or one shortage would empty the folder.
	struct Disk {
		std::uint64_t reserve = 0;
		std::uint64_t expected = 0; // to be available
		Clock::time_point expected_until;
	};

	Extent repaired(const std::filesystem::path &path);
	void adopt(Place &place);
	Place &choose_place();
	void choose_file_size();
	void resize(Entry &entry, std::uint64_t size);
	Entries::iterator remove(Entries::iterator entry);
	Entries::iterator oldest_closed(const Disk *disk);
	std::optional<std::uint64_t> delete_oldest(Disk &disk);
	void free_space(const Place &place, std::uint64_t bytes);
	void obey_keep();

	const StoreLimits limits_;
	const std::uint64_t streams_;
	std::uint64_t file_size_ = 0;
	std::atomic<std::uint64_t> next_serial_ = 1, size_ = 0, created_ = 0, deleted_ = 0;

	mutable std::mutex lock_; // guards the rest
	std::map<dev_t, Disk> disks_;
	std::deque<Place> places_;
	Entries entries_;
	std::vector<Gap> gaps_;
};
