// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The reader of capture files, on files that are made here byte by byte.
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <fstream>
#include <future>
#include <random>

#include "captures.hpp"

using namespace frames;
using testing::ElementsAre;
using testing::HasSubstr;

namespace {

// All that a reader gives, up to its error.
struct Contents {
	std::vector<Bytes> frames;
	std::vector<std::uint32_t> wire_sizes;
	std::vector<std::uint64_t> times;
	std::string error;
};

Contents contents_of(const std::vector<std::string> &paths)
{
	Contents all;

	try {
		for (PcapReader reader(paths); const auto frame = reader.next();) {
			all.frames.emplace_back(frame->bytes.begin(), frame->bytes.end());
			all.wire_sizes.push_back(frame->wire_size);
			all.times.push_back(frame->time_ns);
		}
	} catch (const std::runtime_error &error) {
		all.error = error.what();
	}
	return all;
}

std::string saved(const Bytes &bytes, const std::string &name = "capture")
{
	return write_file(name, { bytes.begin(), bytes.end() });
}

Contents read_back(const Bytes &file)
{
	return contents_of({ saved(file) });
}

Bytes through(const std::string &command, const Bytes &file)
{
	const std::string out = sh(command + " <" + saved(file, "plain"));

	return { out.begin(), out.end() };
}

Bytes first(const Bytes &bytes, std::size_t size)
{
	return { bytes.data(), bytes.data() + size };
}

// Makes the parts of a file in one byte order.
struct Maker {
	bool big;

	[[nodiscard]] Bytes number(std::uint64_t value, unsigned size = 4) const
	{
		Bytes bytes = big_endian(value, size);

		if (!big)
			std::ranges::reverse(bytes);
		return bytes;
	}

	[[nodiscard]] Bytes pcap(unsigned link) const
	{
		return number(0xa1b2c3d4) + number(2, 2) + number(4, 2) + Bytes(8) +
		       number(max_file_snaplen) + number(link);
	}

	[[nodiscard]] Bytes record(const Bytes &data, std::uint32_t uncaptured = 0,
				   std::uint32_t seconds = 0) const
	{
		return number(seconds) + number(0) + number(data.size()) +
		       number(data.size() + uncaptured) + data;
	}

	static Bytes padded(const Bytes &bytes) { return bytes + Bytes(-bytes.size() % 4); }

	[[nodiscard]] Bytes block(std::uint32_t type, const Bytes &body) const
	{
		const Bytes length = number(padded(body).size() + 12);

		return number(type) + length + padded(body) + length;
	}

	[[nodiscard]] Bytes option(unsigned code, const Bytes &value) const
	{
		return number(code, 2) + number(value.size(), 2) + padded(value);
	}

	[[nodiscard]] Bytes section(unsigned version = 1) const
	{
		return block(0x0a0d0d0a,
			     number(0x1a2b3c4d) + number(version, 2) + Bytes(2) + Bytes(8, 0xff));
	}

	[[nodiscard]] Bytes interface(unsigned link, unsigned snaplen = 0,
				      const Bytes &options = {}) const
	{
		return block(1, number(link, 2) + Bytes(2) + number(snaplen) + options);
	}

	[[nodiscard]] Bytes packet(unsigned id, const Bytes &data, std::uint32_t uncaptured = 0,
				   std::uint64_t ticks = 0) const
	{
		return block(6, number(id) + number(ticks >> 32) + number(ticks) +
					number(data.size()) + number(data.size() + uncaptured) +
					padded(data) + option(1, { 'h', 'i' }));
	}
};

constexpr Maker little{ false }, big{ true };

Bytes unaddressed(unsigned ethertype, const Bytes &data)
{
	return Bytes(12) + big_endian(ethertype, 2) + data;
}

Bytes cooked_v1(unsigned protocol, unsigned device = 1)
{
	return Bytes{ 0, 4 } + big_endian(device, 2) + Bytes{ 0, 6, 2, 0, 0, 0, 0, 9, 0, 0 } +
	       big_endian(protocol, 2);
}

Bytes cooked_v2(unsigned protocol, unsigned device = 1)
{
	return big_endian(protocol, 2) + Bytes{ 0, 0, 0, 0, 0, 3 } + big_endian(device, 2) +
	       Bytes{ 4, 6, 2, 0, 0, 0, 0, 9, 0, 0 };
}

Bytes four()
{
	return ip("10.0.0.1", "10.0.0.2", udp(1, 2)).bytes;
}

Bytes six()
{
	return ip("2001:db8::1", "2001:db8::2", tcp(3, 4)).bytes;
}

struct LinkCase {
	unsigned link;
	Bytes header, data;
	unsigned ethertype;
};

std::vector<LinkCase> link_cases()
{
	const Bytes lcp{ 0xc0, 0x21, 9, 1, 0, 4 }, llc{ 0x42, 0x42, 3, 0, 0 };

	return {
		{ 113, cooked_v1(0x0800), four(), 0x0800 },
		{ 113, cooked_v1(0x0806), arp().bytes, 0x0806 },
		{ 113, cooked_v1(0x8100), Bytes{ 0, 5, 8, 0 } + four(), 0x8100 },
		{ 113, cooked_v1(4), llc, 5 + 100 },
		{ 113, cooked_v1(4), llc + Bytes(1500), 0x8870 },
		{ 113, cooked_v1(0x0c), Bytes(16), 0xffff },
		{ 113, cooked_v1(4, 824), Bytes(16), 0xffff },
		{ 276, cooked_v2(0x86dd), six(), 0x86dd },
		{ 276, cooked_v2(4, 824), Bytes(16), 0xffff },
		{ 12, {}, four(), 0x0800 },
		{ 14, {}, six(), 0x86dd },
		{ 101, {}, four(), 0x0800 },
		{ 101, {}, six(), 0x86dd },
		{ 101, {}, Bytes(20), 0xffff },
		{ 228, {}, four(), 0x0800 },
		{ 229, {}, six(), 0x86dd },
		{ 0, { 2, 0, 0, 0 }, four(), 0x0800 },
		{ 0, { 0, 0, 0, 2 }, four(), 0x0800 },
		{ 0, { 10, 0, 0, 0 }, six(), 0x86dd },
		{ 0, { 24, 0, 0, 0 }, six(), 0x86dd },
		{ 0, { 0, 0, 0, 28 }, six(), 0x86dd },
		{ 0, { 30, 0, 0, 0 }, six(), 0x86dd },
		{ 0, { 7, 0, 0, 0 }, Bytes(8), 0xffff },
		{ 108, { 0, 0, 0, 24 }, six(), 0x86dd },
		{ 9, { 0xff, 3, 0, 0x21 }, four(), 0x0800 },
		{ 9, { 0xff, 3, 0x57 }, six(), 0x86dd },
		{ 9, { 0, 0x57 }, six(), 0x86dd },
		{ 9, { 0x21 }, four(), 0x0800 },
		{ 9, { 2, 0x81 }, Bytes{ 0, 1, 1, 64 } + four(), 0x8847 },
		{ 9, { 0xff, 3 }, lcp, 0x880b },
		{ 50, { 0xff, 3, 0, 0x21 }, four(), 0x0800 },
		{ 50, { 0x0f, 0, 0x86, 0xdd }, six(), 0x86dd },
		{ 166, { 1, 3, 0, 0x21 }, four(), 0x0800 },
		{ 204, { 1, 0xff, 3, 0, 0x21 }, four(), 0x0800 },
		{ 204, { 0, 0, 0x57 }, six(), 0x86dd },
		{ 51, {}, pppoe(ip("10.0.0.1", "10.0.0.2", udp(1, 2))).bytes, 0x8864 },
		{ 51, {}, { 0x11, 9, 0, 0, 0, 0 }, 0x8863 },
	};
}

std::vector<Bytes> numbered_frames(unsigned count, std::size_t size)
{
	std::vector<Bytes> all;

	all.reserve(count);
	for (unsigned i = 0; i < count; i++)
		all.push_back(numbered(i, size));
	return all;
}

Bytes as_pcap(const std::vector<Bytes> &all)
{
	Bytes file = little.pcap(1);

	for (const Bytes &frame : all)
		file = std::move(file) + little.record(frame);
	return file;
}

Bytes as_pcapng(const std::vector<Bytes> &all)
{
	Bytes file = little.section() + little.interface(1);

	for (const Bytes &frame : all)
		file = std::move(file) + little.packet(0, frame);
	return file;
}

TEST(PcapReader, EachLinkHeaderBecomesAnEthernetOne)
{
	for (const auto &[link, header, data, ethertype] : link_cases()) {
		SCOPED_TRACE(testing::PrintToString(std::tuple(link, header, ethertype)));
		for (const Bytes &file :
		     { little.pcap(link) + little.record(header + data, 100),
		       big.section() + big.interface(link) + big.packet(0, header + data, 100) }) {
			const Contents got = read_back(file);

			EXPECT_EQ(got.error, "");
			EXPECT_THAT(got.frames, ElementsAre(unaddressed(ethertype, data)));
			EXPECT_THAT(got.wire_sizes, ElementsAre(14 + data.size() + 100));
		}
	}
}

TEST(PcapReader, APacketThatEndsInItsLinkHeaderIsStillGiven)
{
	for (const LinkCase &row : link_cases()) {
		Bytes file = little.pcap(row.link);

		for (std::size_t size = 0; size <= row.header.size(); size++)
			file = std::move(file) + little.record(first(row.header, size));

		const Contents got = read_back(file);

		ASSERT_EQ(got.frames.size(), row.header.size() + 1) << row.link;
		for (std::size_t i = 0; i < got.frames.size(); i++) {
			EXPECT_GE(got.frames[i].size(), 14U);
			EXPECT_EQ(got.frames[i].size(), got.wire_sizes[i]);
		}
	}
}

TEST(PcapReader, LengthsAndTimesAtTheirLimitsDoNotWrap)
{
	const Bytes longest = four() + Bytes(max_file_snaplen - four().size());
	const Contents got = read_back(big.pcap(101) + big.record(longest) +
				       big.record(four(), UINT32_MAX - four().size(), UINT32_MAX) +
				       big.record(four(), -four().size()));

	ASSERT_EQ(got.frames.size(), 3U) << got.error;
	EXPECT_EQ(got.frames[0].size(), max_file_snaplen);
	EXPECT_THAT(got.wire_sizes,
		    ElementsAre(max_file_snaplen + 14, UINT32_MAX, four().size() + 14));
	EXPECT_EQ(got.times[1], UINT32_MAX * 1'000'000'000ULL);
}

TEST(PcapReader, PcapngMayMixInterfacesSectionsAndBlocks)
{
	const Bytes frame = numbered(0, 101);
	const Bytes file =
		little.section() + little.interface(1, 65) +
		little.interface(101, 65535, little.option(2, { 'x' }) + little.option(9, { 9 })) +
		little.packet(0, first(frame, 65), 36, 1'500'000) +
		little.block(0x777, Bytes(200'000)) + little.packet(1, four(), 0, 5'000'000'007) +
		little.block(3, little.number(101) + first(frame, 65)) + big.section() +
		big.interface(113, 0,
			      big.option(9, { 0x8a }) + big.option(14, big.number(100, 8))) +
		big.interface(1, 0, big.option(9, { 12 }) + big.option(14, big.number(-1, 8))) +
		big.packet(0, cooked_v1(0x86dd) + six(), 0, 1536) +
		big.block(2, big.number(1, 2) + big.number(7, 2) +
				     big.number(3'000'000'000'000, 8) + big.number(101) +
				     big.number(101) + frame);
	const Contents got = read_back(file);

	EXPECT_EQ(got.error, "");
	EXPECT_THAT(got.frames, ElementsAre(first(frame, 65), unaddressed(0x0800, four()),
					    first(frame, 65), unaddressed(0x86dd, six()), frame));
	EXPECT_THAT(got.wire_sizes,
		    ElementsAre(101, four().size() + 14, 101, six().size() + 14, 101));
	EXPECT_THAT(got.times, ElementsAre(1'500'000'000, 5'000'000'007, 5'000'000'007,
					   101'500'000'000, 2'000'000'000));
}

TEST(PcapReader, ReadsWhatMergecapWrites)
{
	const Contents got = read_back(through(
		"mergecap -a -F pcapng -w - " + write_capture("ether.pcap", { numbered(0) }) + " " +
			saved(big.pcap(101) + big.record(six(), 0, 7), "raw.pcap"),
		{}));

	EXPECT_THAT(got.frames, ElementsAre(numbered(0), unaddressed(0x86dd, six()))) << got.error;
	EXPECT_THAT(got.times, ElementsAre(1'000'000, 7'000'000'000));
}

TEST(PcapReader, AnotherLinkTypeIsRefusedByName)
{
	const Bytes mixed = little.section() + little.interface(127) + little.interface(1) +
			    little.packet(1, numbered(0));
	const Contents got = read_back(mixed + little.packet(0, Bytes(40)));

	EXPECT_EQ(read_back(mixed).error, "");
	EXPECT_THAT(got.frames, ElementsAre(numbered(0)));
	EXPECT_THAT(got.error, testing::ContainsRegex("packet 2 of .*IEEE802_11_RADIO"));
	EXPECT_THAT(read_back(little.pcap(105)).error, HasSubstr("IEEE802_11 (802.11)"));
	EXPECT_THAT(read_back(big.section() + big.interface(100)).error, HasSubstr("ATM_RFC1483"));
	EXPECT_THAT(read_back(little.pcap(9999)).error, HasSubstr("link type is number 9999"));
}

TEST(PcapReader, CompressionIsKnownByContent)
{
	const std::vector<Bytes> all = numbered_frames(500, 1001);
	const Bytes skippable = little.number(0x184d2a50) + little.number(3) + Bytes(3);

	for (const Bytes &file : { as_pcap(all), as_pcapng(all) }) {
		const Bytes rest(file.begin() + 1000, file.end());

		for (const Bytes &packed :
		     { through("gzip", file), through("zstd", file),
		       through("gzip", first(file, 1000)) + through("gzip", rest),
		       skippable + through("zstd", first(file, 1000)) + through("zstd", rest) }) {
			const Contents got = read_back(packed);

			EXPECT_EQ(got.error, "");
			EXPECT_TRUE(got.frames == all);
		}
	}
}

TEST(PcapReader, AFileCutAnywhereGivesItsWholePacketsAndThenAnError)
{
	const std::vector<Bytes> all = numbered_frames(3, 61);

	for (const auto make : { as_pcap, as_pcapng }) {
		const Bytes file = make(all);
		const std::size_t header = make({}).size(), each = (file.size() - header) / 3;

		for (std::size_t size = header; size < file.size(); size++) {
			const Contents got = read_back(first(file, size));
			const std::size_t whole = (size - header) / each;

			EXPECT_EQ(got.frames, std::vector(all.data(), all.data() + whole));
			if ((size - header) % each == 0)
				EXPECT_EQ(got.error, "");
			else
				EXPECT_THAT(got.error,
					    HasSubstr("packet " + std::to_string(whole + 1) +
						      " of " + saved({}) + ": truncated"));
		}
	}
}

TEST(PcapReader, ACutOrDamagedCompressedFileGivesAllThatItsOwnToolDoes)
{
	const std::vector<Bytes> all = numbered_frames(500, 1001);

	for (const std::string tool : { "gzip", "zstd" }) {
		for (const auto make : { as_pcap, as_pcapng }) {
			Bytes packed = through(tool, make(all));

			for (const std::size_t size :
			     { packed.size() * 2 / 3, packed.size() - 1 }) {
				const Contents got = read_back(first(packed, size));
				const Contents theirs = read_back(
					through("(" + tool + " -d || true)", first(packed, size)));

				EXPECT_THAT(got.error, HasSubstr("truncated " + tool + " data"));
				EXPECT_GE(got.frames.size(),
					  std::max<std::size_t>(theirs.frames.size(), 1));
				EXPECT_TRUE(std::ranges::equal(
					got.frames, std::span(all).first(got.frames.size())));
			}
			packed[packed.size() - (tool == "gzip" ? 5 : 1)] ^= 1; // the checksum

			const Contents got = read_back(packed);

			EXPECT_THAT(got.error, HasSubstr(tool + " data cannot be decoded"));
			EXPECT_TRUE(got.frames == all) << tool << got.frames.size();
		}
	}
}

TEST(PcapReader, WhatIsWrongWithAFileIsNamed)
{
	const Bytes start = little.section() + little.interface(1);
	const auto words = [](std::initializer_list<std::uint32_t> values) {
		Bytes bytes;

		for (const std::uint32_t value : values)
			bytes = std::move(bytes) + little.number(value);
		return bytes;
	};
	const std::pair<Bytes, const char *> cases[] = {
		{ {}, "it is empty" },
		{ through("gzip", {}), "it is empty" },
		{ Bytes(100, 'x'), "does not open as pcap or pcapng" },
		{ through("zstd", Bytes(100, 'x')), "does not open as pcap or pcapng" },
		{ first(little.pcap(1), 10), "truncated" },
		{ first(start, 20), "truncated" },
		{ little.pcap(1) + words({ 0, 0, 0xfffffff0, 60 }), "capture length 4294967280" },
		{ words({ 0xfd2fb528 }) + Bytes{ 0, 0xa8, 1, 0, 0 }, "too much memory" },
		{ words({ 0x0a0d0d0a, 28, 5 }), "no byte-order magic" },
		{ little.section(2), "version is 2" },
		{ start + words({ 6, 0, 0 }), "length is 0" },
		{ start + words({ 6, 33, 0 }), "length is 33" },
		{ start + words({ 6, 0xfffffff0, 0 }), "length is 4294967280" },
		{ start + words({ 99, 0xfffffff0, 0 }), "truncated" },
		{ start + words({ 99, 12, 16 }), "two lengths differ" },
		{ start + little.block(6, words({ 0, 0 })), "too short for its fields" },
		{ start + little.block(6, words({ 0, 0, 0, 0xffffffff, 0 })),
		  "longer than its block" },
		{ start + little.packet(1, Bytes(60)), "interface 1, which has not been" },
		{ start + little.section() + little.packet(0, Bytes(60)), "interface 0, which" },
		{ start + little.interface(1, 0, words({ 0x00ff0002 })), "option is longer" },
		{ start + little.interface(1, 0, little.option(9, { 20 })), "time resolution" },
	};

	for (const auto &[file, cause] : cases) {
		const std::string error = read_back(file).error;

		EXPECT_THAT(error, HasSubstr(cause));
		EXPECT_THAT(error, HasSubstr(saved({})));
	}
	EXPECT_THAT(contents_of({ scratch().string() }).error, HasSubstr("it is a directory"));
}

TEST(PcapReader, RandomDamageNeverGivesAnUnsoundFrame)
{
	std::mt19937 random(1);
	Bytes sound = little.section();
	unsigned id = 0, errors = 0;

	for (const LinkCase &row : link_cases())
		sound = std::move(sound) + little.interface(row.link, 0, little.option(9, { 9 })) +
			little.packet(id++, row.header + first(row.data, 5));
	for (unsigned round = 0; round < 1000; round++) {
		Bytes file = sound;

		for (unsigned i = 0; i < 3; i++)
			file[random() % file.size()] = random();

		const Contents got = read_back(file);

		errors += got.error.empty() ? 0 : 1;
		for (std::size_t i = 0; i < got.frames.size(); i++)
			ASSERT_LE(got.frames[i].size(), got.wire_sizes[i]) << round;
	}
	EXPECT_GT(errors, 100U);
}

TEST(PcapReader, SeveralFilesAreReadInOrderUpToTheFirstError)
{
	const std::string two = saved(as_pcap({ numbered(0), numbered(1) }), "two");
	const std::string none = saved(as_pcapng({}), "none");
	const std::string one = saved(through("gzip", as_pcapng({ numbered(2) })), "one");
	const std::string cut = saved(first(as_pcap({ numbered(3), numbered(4) }), 150), "cut");
	const Contents got = contents_of({ none, two, none, one, cut, two });
	std::vector<bool> firsts;

	EXPECT_THAT(got.frames, ElementsAre(numbered(0), numbered(1), numbered(2), numbered(3)));
	EXPECT_THAT(got.error, HasSubstr("packet 2 of " + cut));
	EXPECT_THROW(PcapReader(std::vector<std::string>{ two, "/no/such" }), std::runtime_error);
	for (PcapReader reader(std::vector{ two, none, one }); reader.next();)
		firsts.push_back(reader.began_file());
	EXPECT_THAT(firsts, ElementsAre(true, false, true));
}

TEST(PcapReader, APacketFromAPipeDoesNotWaitForTheNext)
{
	const std::string pipe = scratch() / "reader-pipe";
	const std::vector<Bytes> one{ numbered(0) };

	ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
	for (const Bytes &file : { as_pcap(one), as_pcapng(one), through("gzip", as_pcap(one)),
				   through("zstd", as_pcapng(one)) }) {
		auto got = std::async(std::launch::async,
				      [&] { return PcapReader(pipe).next().has_value(); });
		std::ofstream writer(pipe);

		writer << std::string(file.begin(), file.end()) << std::flush;
		EXPECT_EQ(got.wait_for(std::chrono::seconds(20)), std::future_status::ready);
		writer.close();
		EXPECT_TRUE(got.get());
	}
}

} // namespace
