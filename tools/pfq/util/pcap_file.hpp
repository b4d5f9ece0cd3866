// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Capture files and filter expressions, through libpcap.
#pragma once

#include <pcap/pcap.h>
#include <pfq/pfq.hpp>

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

// Reads Ethernet frames from pcap or pcapng.
class PcapReader {
public:
	explicit PcapReader(const std::string &path);

	// The bytes last until the next call.
	std::optional<FileFrame> next();

private:
	std::string path_;
	std::unique_ptr<pcap_t, PcapCloser> handle_;
	std::uint64_t count_ = 0;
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
