// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The two formats of capture file, behind PcapReader.
#pragma once

#include "util/input.hpp"
#include "util/pcap_file.hpp"

inline constexpr std::uint64_t ns_per_second = 1'000'000'000;

// Errors give the cause, but not the file's name.
class CaptureFormat {
public:
	CaptureFormat() = default;
	CaptureFormat(const CaptureFormat &) = delete;
	CaptureFormat &operator=(const CaptureFormat &) = delete;
	virtual ~CaptureFormat() = default;

	// Gives an Ethernet frame, whose bytes last until the next call, or false at the end.
	virtual bool next(FileFrame &frame) = 0;
};

bool is_pcapng(Input &input);

// Each reads the file's header, and throws unless its link type can be read.
std::unique_ptr<CaptureFormat> open_pcap(std::unique_ptr<Input> input);
std::unique_ptr<CaptureFormat> open_pcapng(std::unique_ptr<Input> input);
