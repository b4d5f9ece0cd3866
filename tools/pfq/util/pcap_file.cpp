// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "util/pcap_file.hpp"

#include <array>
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

PcapReader::PcapReader(const std::string &path) : path_(path)
{
	std::array<char, PCAP_ERRBUF_SIZE> error{};

	handle_.reset(pcap_open_offline_with_tstamp_precision(
		path.c_str(), PCAP_TSTAMP_PRECISION_NANO, error.data()));
	if (!handle_) {
		const std::string cause = error.data();

		throw std::runtime_error(cause.starts_with(path) ?
						 "cannot read " + cause :
						 "cannot read " + path +
							 " as pcap or pcapng: " + cause);
	}
	if (const int link = pcap_datalink(handle_.get()); link != DLT_EN10MB)
		throw std::runtime_error(path + " is not an Ethernet capture: its link type is " +
					 pcap_datalink_val_to_description_or_dlt(link));
}

std::optional<FileFrame> PcapReader::next()
{
	pcap_pkthdr *header = nullptr;
	const u_char *data = nullptr;
	const int result = pcap_next_ex(handle_.get(), &header, &data);

	if (result == PCAP_ERROR_BREAK)
		return std::nullopt;
	count_++;
	if (result != 1)
		throw std::runtime_error("cannot read packet " + std::to_string(count_) + " of " +
					 path_ + ": " + pcap_geterr(handle_.get()));
	return FileFrame{ { data, header->caplen },
			  header->len,
			  static_cast<std::uint64_t>(header->ts.tv_sec) * ns_per_s +
				  static_cast<std::uint64_t>(header->ts.tv_usec) };
}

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
