// SPDX-License-Identifier: GPL-2.0-only OR MIT
// pfq record on a live link, and on ext4 on the guest's disk.
#include <linux/fs.h>

#include <fstream>
#include <set>
#include <thread>

#include "recordings.hpp"
#include "workers.hpp"

using namespace frames;

namespace {

// Numbered from @first, in 50 flows and of many sizes.
std::vector<Bytes> replay(std::uint32_t count, std::uint32_t first = 0)
{
	std::vector<Bytes> all;

	all.reserve(count);
	for (std::uint32_t i = first; i < first + count; i++)
		all.push_back(numbered(i, 60 + i * 37 % 1400, 1000 + i % 50));
	return all;
}

class Recording : public Veth {
protected:
	void SetUp() override
	{
		Veth::SetUp();
		sh("modprobe virtio_blk && mkdir -p " + disk);
	}

	void TearDown() override
	{
		run("umount " + disk);
		Veth::TearDown();
	}

	void make_disk(const std::string &size = "") const
	{
		sh("mkfs.ext4 -qF -b 4096 -m 0 -E nodiscard /dev/vda " + size +
		   " && mount -t ext4 /dev/vda " + disk);
	}

	[[nodiscard]] std::string recorder(const std::string &options) const
	{
		return "pfq record -i near --json --to " + folder + " " + options;
	}

	[[nodiscard]] std::vector<Bytes> recorded(const std::string &more = "") const
	{
		std::vector<Bytes> all;

		for (StampedFrame &packet : extracted(folder + " " + more))
			all.push_back(std::move(packet.bytes));
		return all;
	}

	// As when the power fails: nothing more reaches the disk, not even the journal.
	void cut_off_disk() const
	{
		const Descriptor root(must(open(disk.c_str(), O_RDONLY), "open"));
		std::uint32_t without_log_flush = 2;

		must(ioctl(root, _IOR('X', 125, std::uint32_t), &without_log_flush), "shut down");
	}

	void mount_again() const { sh("umount " + disk + " && mount -t ext4 /dev/vda " + disk); }

	const std::string disk = scratch() / "ext4", folder = disk + "/packets";
};

TEST_F(Recording, FourThreadsRotateAndEveryPacketComesBack)
{
	const std::vector<Bytes> all = replay(12000);

	make_disk();

	Running record(recorder("-t 4 --buffer 32M --file-size 500K --to " + folder + "2"));

	feed(all);

	const auto totals = last_json_line(record.stop(SIGTERM).out);

	EXPECT_EQ(totals.at("written"), 12000);
	EXPECT_GT(totals.at("files").as_int64(), 16);
	EXPECT_GT(files_in(folder + "2").size(), 5U);
	mount_again();
	EXPECT_TRUE(recorded(folder + "2") == all);
	EXPECT_EQ(recorded(folder + "2 -f 'src port 1007'").size(), 240U);
}

TEST_F(Recording, ADiskThatStallsLosesNothingThoughTheQueuesAreSmall)
{
	const std::vector<Bytes> all = replay(12000);

	make_disk();

	Running record(recorder("-t 2 --queue-size 2M --file-size 1M --buffer 32M"));

	sh("fsfreeze -f " + disk);
	for (auto part = all.begin(); part != all.end(); part += 500) {
		feed({ part, part + 500 });
		std::this_thread::sleep_for(100ms);
	}
	sh("fsfreeze -u " + disk);
	EXPECT_EQ(last_json_line(record.stop(SIGTERM).out).at("lost"), 0);
	EXPECT_TRUE(recorded() == all);
}

TEST_F(Recording, WhatAFullBufferLosesIsCountedAndStoredAsAGap)
{
	make_disk();

	Running record(recorder("--queue-size 256K --buffer 2M"));

	sh("fsfreeze -f " + disk);
	feed(replay(6000));
	sh("fsfreeze -u " + disk);

	const auto totals = last_json_line(record.stop(SIGTERM).out);
	std::int64_t in_gaps = 0;

	for (const auto list = listing(folder); const auto &gap : list.at("gaps").as_array())
		in_gaps += gap.at("packets").as_int64();
	EXPECT_GT(in_gaps, 0);
	EXPECT_EQ(totals.at("lost"), in_gaps);
	EXPECT_EQ(std::ssize(recorded()), 6000 - in_gaps);
	EXPECT_THAT(run("pfq extract -w /dev/null --since '5 min ago' " + folder).err,
		    HasSubstr("queue full"));
}

TEST_F(Recording, WhatIsTwoSecondsOldCanBeExtractedAndOutlivesAKillAndAPowerCut)
{
	std::vector<Bytes> all;

	make_disk();
	for (const bool power_cut : { false, true }) {
		Running record(recorder("-t 2 --buffer 8M"));

		for (const std::uint32_t count : { 1, 1000 }) {
			const std::vector<Bytes> more = replay(count, all.size());

			feed(more);
			all.insert(all.end(), more.begin(), more.end());
			std::this_thread::sleep_for(2s);
			if (count == 1) {
				EXPECT_TRUE(recorded() == all);
			}
		}
		if (power_cut)
			cut_off_disk();
		record.stop(SIGKILL);
		mount_again();
		EXPECT_THAT(run(recorder("-d 0.1 --buffer 2M")).err, HasSubstr("repaired"));
		EXPECT_TRUE(recorded() == all);
	}
	EXPECT_EQ(listing(folder).at("gaps").at(0).at("cause"), "not recording");
}

TEST_F(Recording, ASmallDiskNeverFillsAndIsReadWhileFilesGo)
{
	const std::vector<Bytes> all = replay(30000);

	make_disk("12M");

	Running record(recorder("-t 2 --buffer 64M"));
	Process reader("until [ -e " + scratch().string() + "/fed ]; do pfq extract " + folder +
		       " -w /dev/null || exit; done");

	for (auto part = all.begin(); part != all.end(); part += 3000)
		feed({ part, part + 3000 });
	write_file("fed", "");

	const Result read = reader.wait(), result = record.stop(SIGTERM);

	EXPECT_EQ(read.status, 0) << read.err;
	EXPECT_EQ(result.status, 0) << result.err;
	EXPECT_EQ(last_json_line(result.out).at("written"), 30000);
	EXPECT_GT(std::filesystem::space(disk).available, 150'000U);
	EXPECT_GT(listing(folder).at("bytes").as_int64(), 4'000'000);
	EXPECT_EQ(recorded().back(), all.back());
}

TEST_F(Recording, DeletedFilesThatAReaderHoldsOpenDoNotEndIt)
{
	const std::vector<Bytes> all = replay(24000);
	std::set<std::filesystem::path> files;
	std::vector<std::ifstream> held;

	make_disk("12M");

	Running record(recorder("--buffer 64M --file-size 1M"));

	for (auto part = all.begin(); part != all.end(); part += 3000) {
		feed({ part, part + 3000 });
		if (part != all.begin() + 3000)
			continue;
		ASSERT_TRUE(soon([&] {
			return record.out().find("\"written\":6000") != std::string::npos;
		}));
		for (const auto &entry : std::filesystem::directory_iterator(folder))
			if (entry.path().extension() == ".pcap")
				files.insert(entry.path());
		ASSERT_GE(files.size(), 4U);
		held = std::vector<std::ifstream>(files.begin(), std::next(files.begin(), 3));
	}

	const Result result = record.stop(SIGTERM);

	EXPECT_EQ(result.status, 0) << result.err;
	EXPECT_EQ(last_json_line(result.out).at("written"), 24000);

	const std::vector<Bytes> kept = recorded();

	EXPECT_GT(kept.size(), 2000U);
	EXPECT_TRUE(kept == std::vector(all.end() - std::ssize(kept), all.end()));
}

TEST_F(Recording, DisksOfUnequalSizeBothFillAndKeepTheNewestPackets)
{
	const std::string small = scratch() / "small";
	const std::vector<Bytes> all = replay(20000);

	make_disk("12M");
	sh("mkdir " + small + " && mount -t tmpfs -o size=2M none " + small);
	sh("pfq record --buffer 2M --to " + folder + " " + small + " -r " +
	   write_capture("replay.pcap", all));

	const std::vector<Bytes> kept = recorded(small);

	EXPECT_GT(kept.size(), 8000U);
	EXPECT_TRUE(kept == std::vector(all.end() - std::ssize(kept), all.end()));
	sh("umount " + small);
}

TEST_F(Recording, AFullFailingOrReadOnlyDiskEndsItWithTheCauseAndExactTotals)
{
	for (const bool fails : { false, true }) {
		make_disk("12M");

		Running record(recorder("--buffer 8M --file-size 2M"));

		feed(replay(100));
		ASSERT_TRUE(soon(
			[&] { return record.out().find("\"written\":100") != std::string::npos; }));
		std::this_thread::sleep_for(1s);
		if (fails)
			cut_off_disk();
		else
			run("cat /dev/zero >" + disk + "/other; sync");
		Wire("far").send(replay(3000, 100));

		const Result result = record.wait();
		const auto totals = last_json_line(result.out);

		EXPECT_EQ(result.status, 1);
		EXPECT_THAT(result.err, HasSubstr(fails ? "Input/output error" : "is too full"));
		EXPECT_EQ(totals.at("written"), 100);
		EXPECT_EQ(totals.at("unwritten"), totals.at("packets").as_int64() - 100);
		mount_again();
		sh("mount -o remount,ro " + disk);
		EXPECT_TRUE(recorded() == replay(100));
		EXPECT_THAT(run(recorder("")).err, HasSubstr("Read-only file system"));
		sh("umount " + disk);
	}
}

} // namespace
