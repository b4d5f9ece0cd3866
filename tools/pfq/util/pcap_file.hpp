// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Capture files and filter expressions.
#pragma once

#include <pcap/pcap.h>
#include <pfq/pfq.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

// The most of one frame that tcpdump and Wireshark will read.
inline constexpr std::uint32_t max_file_snaplen = 262144;

struct PcapCloser {
	void operator()(pcap_t *handle) const { pcap_close(handle); }
	void operator()(pcap_dumper_t *dumper) const { pcap_dump_close(dumper); }
};

struct FileFrame {
	std::span<const std::uint8_t> bytes;
	std::uint32_t wire_size;
	std::uint64_t time_ns;
};

class CaptureFormat;

// Reads pcap and pcapng files, plain or compressed, one after another. The path "-" is standard
// input. Every packet comes as an Ethernet frame of at most max_file_snaplen bytes.
class PcapReader {
public:
	explicit PcapReader(const std::string &path);

	// @before_waiting is as for open_input().
	explicit PcapReader(std::vector<std::string> paths,
			    std::function<bool()> before_waiting = {});
	PcapReader(PcapReader &&) noexcept;
	~PcapReader();

	// The bytes last until the next call. A damaged file gives its whole packets, and then
	// throws.
	std::optional<FileFrame> next()
	{
		FileFrame frame{};

		return next(frame) ? std::optional(frame) : std::nullopt;
	}

	// The same with no copy, which would cost as much as the rest of the call.
	bool next(FileFrame &frame);

	// Whether the last frame was the first of its file.
	[[nodiscard]] bool began_file() const { return number_ == 1; }

	// Whether this is one of the files, by any name.
	[[nodiscard]] bool reads(const std::string &path) const;

private:
	std::vector<std::string> paths_;
	std::function<bool()> before_waiting_;
	std::size_t index_ = 0;
	std::unique_ptr<CaptureFormat> file_;
	std::uint64_t number_ = 0; // of the packet in its file
};

// Writes pcap with nanosecond times. The path "-" is standard output.
class PcapWriter {
public:
	PcapWriter(const std::string &path, std::uint32_t snaplen);

	// Takes over the stream, and only buffers the file's header.
	PcapWriter(std::string name, FILE *stream, std::uint32_t snaplen);

	void write(const FileFrame &frame);

	// Throws if anything written so far did not reach the file.
	void flush();

private:
	std::string path_;
	std::unique_ptr<pcap_dumper_t, PcapCloser> dumper_;
};

// It matches what the expression would on a live device.
class PcapFilter {
public:
	explicit PcapFilter(const std::string &expression);

	[[nodiscard]] pfq::filter_view view() const
	{
		return { reinterpret_cast<const sock_filter *>(insns_.data()), insns_.size() };
	}

private:
	std::vector<bpf_insn> insns_;
};
