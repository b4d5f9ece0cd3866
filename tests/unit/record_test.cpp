// SPDX-License-Identifier: GPL-2.0-only OR MIT
// pfq record on files: what it writes, what it deletes, and what it makes of faults.
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <csignal>
#include <thread>

#include "recordings.hpp"

using namespace frames;
using testing::HasSubstr;
namespace fs = std::filesystem;

namespace {

constexpr std::uint64_t second = 1'000'000'000, start = 1'700'000'000 * second;

std::vector<StampedFrame> steady(std::uint32_t count, std::uint64_t gap = 1000,
				 std::size_t size = 1000)
{
	std::vector<StampedFrame> all;

	all.reserve(count);
	for (std::uint32_t i = 0; i < count; i++)
		all.push_back({ start + i * gap, numbered(i, size, 1000 + i % 50) });
	return all;
}

class Record : public testing::Test {
protected:
	void TearDown() override { sh("rm -rf " + folder + "*"); }

	[[nodiscard]] Result import(const std::vector<StampedFrame> &all,
				    const std::string &options = "",
				    const std::string &before = "") const
	{
		return run(before + "pfq record --json -q -r " + write_timed("in.pcap", all) +
			   " --to " + folder + " " + options);
	}

	static std::int64_t total(const Result &result, const char *key)
	{
		return boost::json::parse(result.out).at(key).as_int64();
	}

	[[nodiscard]] std::uint64_t stored() const
	{
		const auto list = listing(folder);

		return list.at("bytes").as_int64() + list.at("index_bytes").as_int64();
	}

	const std::string folder = scratch() / "recording";
};

TEST_F(Record, FilesAreOrdinaryPrivateAndNamedByTheirTime)
{
	const std::vector<StampedFrame> all = steady(3000);
	const Result result = import(all, "--file-size 1M");
	std::vector<StampedFrame> joined;

	EXPECT_EQ(total(result, "written"), 3000);
	EXPECT_EQ(total(result, "files"), 3);
	EXPECT_THAT(files_in(folder).at(0).filename(),
		    testing::StartsWith("20231114T221320.000000000Z_"));
	for (const fs::path &file : files_in(folder)) {
		EXPECT_LE(fs::file_size(file), 1U << 20);
		std::ranges::copy(read_timed(file), std::back_inserter(joined));
	}
	EXPECT_TRUE(joined == all);
	EXPECT_EQ(sh("find " + folder + " -perm /077"), "");
	sh("rm -r " + folder);
	EXPECT_EQ(import(all, "--mode 640").status, 0);
	EXPECT_EQ(sh("stat -c %a " + folder + " " + folder + "/*"), "750\n640\n640\n");
}

TEST_F(Record, FramesOfEverySizePassThroughASmallBufferIntoSeveralFolders)
{
	std::vector<StampedFrame> all{ { 0, {}, 60 } };

	for (std::uint32_t i = 1; i < 300; i++)
		all.push_back({ start, payload(i % 3 == 0 ? max_file_snaplen - i + 3 : 4 + i, i) });
	EXPECT_EQ(import(all, "--buffer 2M --file-size 3M --to " + folder + "2/").status, 0);
	EXPECT_TRUE(extracted(folder + " " + folder + "2") == all);
	EXPECT_NEAR(files_in(folder).size(), files_in(folder + "2").size(), 1);
}

TEST_F(Record, TheProgramAndTheFilterSeeWholeFramesBeforeTheyAreCut)
{
	EXPECT_EQ(import(steady(500), "-t 4 -p 'first_packets 3' -f 'udp src port 1007' -s 20")
			  .status,
		  0);

	const std::vector<StampedFrame> kept = extracted(folder);

	ASSERT_EQ(kept.size(), 3U);
	EXPECT_EQ(kept[2].time_ns, start + 107'000);
	EXPECT_EQ(kept[2].bytes.size(), 20U);
	EXPECT_EQ(kept[2].wire_size, 1000U);
}

TEST_F(Record, TheOldestGoFirstAndOnlyItsOwn)
{
	const std::vector<StampedFrame> all = steady(8000);

	EXPECT_EQ(import(steady(10)).status, 0);

	const std::string own = files_in(folder).at(0).filename();
	const std::string lookalike = folder + "/1999" + own.substr(4);

	fs::copy(folder + "/" + own, folder + "/mine.pcap");
	fs::copy(folder + "/" + own, lookalike);
	EXPECT_GT(total(import(all, "--keep 2M"), "deleted"), 0);
	EXPECT_TRUE(fs::remove(lookalike));
	EXPECT_TRUE(fs::exists(folder + "/mine.pcap"));
	EXPECT_LE(stored(), 2U << 20);
	EXPECT_GT(stored(), 3U << 19);

	const std::vector<StampedFrame> kept = extracted(folder);

	EXPECT_TRUE(kept == std::vector(all.end() - std::ssize(kept), all.end()));
}

TEST_F(Record, FoldersThatWereRecordedToApartKeepTheirOrder)
{
	const std::string other = folder + "2";

	EXPECT_EQ(import(steady(1500), "--file-size 100K").status, 0);
	std::this_thread::sleep_for(std::chrono::milliseconds(200));
	sh("pfq record --file-size 100K --to " + other + " -r " +
	   write_timed("later.pcap", steady(500)));
	EXPECT_GT(total(import({}, "--keep 1M --to " + other), "deleted"), 0);
	EXPECT_EQ(extracted(other).size(), 500U);
}

TEST_F(Record, AFileThatWasCutShortIsAGapBeforeAndAfterItsRepair)
{
	const std::string gap =
		"T22:13:29.000Z to 2023-11-14T22:14:59.000Z, 90 packets: damaged file";

	EXPECT_EQ(import(steady(100, second)).status, 0);
	fs::resize_file(files_in(folder).at(0), 24 + 10 * 1016 + 5);
	for (int round = 0; round < 3; round++) {
		EXPECT_THAT(run("pfq extract -w /dev/null " + folder).err, HasSubstr(gap));
		if (round == 1)
			sh("pfq record --to " + folder + " -r " + write_timed("none.pcap", {}));
	}
}

TEST_F(Record, AgeIsKeptToWithinATenth)
{
	EXPECT_EQ(import(steady(1001, second, 100), "--keep-for 100s").status, 0);
	EXPECT_THAT(extracted(folder).size(), testing::AllOf(testing::Ge(101U), testing::Le(112U)));
}

TEST_F(Record, AClockThatStepsBackLosesNothingAndOldMeansWrittenEarlier)
{
	std::vector<StampedFrame> all = steady(4000);

	for (std::size_t i = 2000; i < all.size(); i++)
		all[i].time_ns -= 3600 * second;
	EXPECT_EQ(import(all, "--file-size 300K --keep-for 1min").status, 0);
	EXPECT_EQ(extracted(folder).size(), all.size());
	EXPECT_EQ(import({}, "--keep 1M").status, 0);
	EXPECT_TRUE(extracted(folder).back() == all.back());
}

TEST_F(Record, TheNextStartRepairsWhatACrashLeaves)
{
	const std::vector<StampedFrame> all = steady(100);
	const std::tuple<std::string, std::ptrdiff_t, bool> cases[] = {
		{ "truncate -s -500 *.pcap", 99, false },
		{ "truncate -s -1010 *.pcap && rm *.idx", 99, false },
		{ "truncate -s 10 *.pcap *.idx", 0, false },
		{ "truncate -s +5000 *.pcap", 100, true },
		{ "yes | head -c 999 >>$(ls *.pcap) && truncate -s 0 *.idx", 100, true },
	};

	for (const auto &[crash, left, sets_aside] : cases) {
		SCOPED_TRACE(crash);
		EXPECT_EQ(import(all).status, 0);
		sh("cd " + folder + " && " + crash);
		EXPECT_THAT(import({}).err, HasSubstr("repaired"));
		EXPECT_TRUE(extracted(folder) == std::vector(all.begin(), all.begin() + left));
		for (const fs::path &file : files_in(folder))
			EXPECT_EQ(std::ssize(read_timed(file)), left);
		EXPECT_EQ(files_in(folder, ".damaged").size(), sets_aside ? 1U : 0U);
		EXPECT_EQ(import({}).err, "");
		fs::remove_all(folder);
	}
}

TEST_F(Record, AWriteThatFailsLeavesWholeRecordsAndExactTotals)
{
	const std::vector<StampedFrame> all = steady(20000);
	const Result result = import(all, "--buffer 2M", "prlimit --fsize=3000000 ");

	EXPECT_EQ(result.status, 1);
	EXPECT_THAT(result.err, HasSubstr("File too large"));
	EXPECT_EQ(total(result, "written"), (3000000 - 24) / 1016);
	EXPECT_EQ(total(result, "written") + total(result, "unwritten"), total(result, "packets"));
	EXPECT_EQ(std::ssize(read_timed(files_in(folder).at(0))), total(result, "written"));
	EXPECT_EQ(listing(folder).at("gaps").at(0).at("packets"), total(result, "unwritten"));
}

TEST_F(Record, ASecondRecorderIsRefusedAndASignalEndsAWaitForInput)
{
	const std::string fifo = scratch() / "recording-input";

	mkfifo(fifo.c_str(), 0600);

	const Process feeder("exec >" + fifo + "; cat " + write_timed("fed.pcap", steady(300)) +
			     "; exec sleep 100");
	Process first("pfq record --json -q -r " + fifo + " --to " + folder + " --metrics " +
		      folder + ".prom");

	ASSERT_TRUE(eventually([&] { return fs::exists(folder) && !files_in(folder).empty(); }));
	EXPECT_THAT(import({}).err, HasSubstr("another recorder is writing to " + folder));
	ASSERT_TRUE(eventually([&] { return listing(folder).at("packets") == 300; }));

	const Result result = first.stop(SIGTERM);

	EXPECT_EQ(result.status, 0);
	EXPECT_EQ(total(result, "written"), 300);
	EXPECT_THAT(read_file(folder + ".prom"),
		    HasSubstr("\npfq_record_written_packets_total 300\n"));
}

TEST_F(Record, AnInputThatIsCutShortGivesItsWholePacketsAndAnError)
{
	const Result result = run("head -c 5000 " + write_timed("in.pcap", steady(10)) +
				  " | pfq record --json -q -r - --to " + folder);

	EXPECT_EQ(result.status, 1);
	EXPECT_THAT(result.err, HasSubstr("cannot read packet 5 of standard input"));
	EXPECT_TRUE(extracted(folder) == steady(4));
}

TEST_F(Record, WhatCannotWorkIsRefusedWithTheCause)
{
	const std::pair<std::string, std::string> cases[] = {
		{ "--keep lots", "--keep takes a size such as" },
		{ "--keep 2", "of at least 64.0 KiB" },
		{ "--keep-for 7", "it has no unit" },
		{ "--keep-for 6M", "minutes or months" },
		{ "--mode 777", "permissions such as" },
		{ "--reserve 1P", "is too full" },
		{ "--buffer 1P", "the host can spare" },
		{ "--to " + folder + "/.", "named twice" },
		{ "--to /proc/x", "cannot make /proc/x" },
		{ "-i lo", "does not go with -i" },
		{ "--busy-poll", "is for a live capture" },
		{ "-f 'hots 1'", "does not compile" },
		{ "--metrics /dev/null", "holds something else" },
		{ "--metrics " + (scratch() / "in.pcap").string(), "holds something else" },
	};

	for (const auto &[options, message] : cases) {
		const Result result = import(steady(1), options);

		EXPECT_NE(result.status, 0) << options;
		EXPECT_THAT(result.err, HasSubstr(message));
	}
	EXPECT_TRUE(files_in(folder).empty());
}

} // namespace
