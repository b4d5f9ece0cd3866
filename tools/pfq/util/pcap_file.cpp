// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "util/pcap_file.hpp"

#include <climits>
#include <system_error>

extern "C" {
#include "lib/filter.h"
}

namespace {

constexpr std::uint64_t ns_per_s = 1'000'000'000;

std::unique_ptr<pcap_t, PcapCloser> dead_handle(std::uint32_t snaplen)
{
	pcap_t *handle = pcap_open_dead_with_tstamp_precision(DLT_EN10MB, static_cast<int>(snaplen),
							      PCAP_TSTAMP_PRECISION_NANO);

	if (handle == nullptr)
		throw std::bad_alloc();
	return std::unique_ptr<pcap_t, PcapCloser>(handle);
}

} // namespace

PcapWriter::PcapWriter(const std::string &path, std::uint32_t snaplen) : path_(path)
{
	const auto handle = dead_handle(snaplen);

	dumper_.reset(pcap_dump_open(handle.get(), path.c_str()));
	if (!dumper_)
		throw std::runtime_error(std::string("cannot write ") + pcap_geterr(handle.get()));
	flush();
}

PcapWriter::PcapWriter(std::string name, FILE *stream, std::uint32_t snaplen)
	: path_(std::move(name)), dumper_(pcap_dump_fopen(dead_handle(snaplen).get(), stream))
{
	if (!dumper_)
		throw std::runtime_error("cannot write " + path_);
}

void PcapWriter::write(const FileFrame &frame)
{
	const pcap_pkthdr header{
		.ts = { static_cast<time_t>(frame.time_ns / ns_per_s),
			static_cast<suseconds_t>(frame.time_ns % ns_per_s) },
		.caplen = static_cast<bpf_u_int32>(frame.bytes.size()),
		.len = frame.wire_size,
	};

	pcap_dump(reinterpret_cast<u_char *>(dumper_.get()), &header, frame.bytes.data());
}

void PcapWriter::flush()
{
	if (pcap_dump_flush(dumper_.get()) != 0 || ferror(pcap_dump_file(dumper_.get())) != 0)
		throw std::system_error(errno, std::generic_category(), "cannot write " + path_);
}

// A filter returns the handle's snap length, which must not cut what it accepts.
PcapFilter::PcapFilter(const std::string &expression)
{
	const auto handle = dead_handle(INT_MAX);
	bpf_program program{};

	if (pfq_filter_compile(handle.get(), &program, expression.c_str(), 1,
			       PCAP_NETMASK_UNKNOWN) != 0)
		throw std::runtime_error("the filter '" + expression +
					 "' does not compile: " + pcap_geterr(handle.get()));
	insns_.assign(program.bf_insns, program.bf_insns + program.bf_len);
	pcap_freecode(&program);
}
