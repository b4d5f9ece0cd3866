// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "cmd/extract/selection.hpp"

extern "C" {
#include "lang/packet/bpf.h"
}

namespace {

// The handle is that of an empty file, so that libpcap refuses what a file cannot tell.
std::vector<bpf_insn> compile(const std::string &expression, bool optimise)
{
	pcap_file_header header = file_header(max_file_snaplen);
	std::array<char, PCAP_ERRBUF_SIZE> error{};
	FILE *empty = fmemopen(&header, sizeof(header), "r");
	const std::unique_ptr<pcap_t, PcapCloser> handle(
		empty != nullptr ? pcap_fopen_offline(empty, error.data()) : nullptr);
	bpf_program program{};

	if (!handle)
		throw std::bad_alloc();
	if (pcap_compile(handle.get(), &program, expression.c_str(), optimise ? 1 : 0, 0) != 0)
		throw std::runtime_error("the filter '" + expression +
					 "' does not compile: " + pcap_geterr(handle.get()));

	std::vector<bpf_insn> code(program.bf_insns, program.bf_insns + program.bf_len);

	pcap_freecode(&program);
	return code;
}

bool is_same(const std::vector<bpf_insn> &a, const std::vector<bpf_insn> &b)
{
	return std::ranges::equal(std::as_bytes(std::span(a)), std::as_bytes(std::span(b)));
}

} // namespace

Selection::Selection(TimeRange range, const std::string &expression, bool inner)
	: range_(range), inner_(inner)
{
	const std::vector<bpf_insn> literal = compile(expression, false);

	code_ = compile(expression, true);
	// A host's name may get another answer each time, and the index must go by the filter's
	// own.
	if (!is_same(literal, compile(expression, false)))
		code_ = literal;
	query_ = IndexQuery(literal);
	with_tag_ = pfq_bpf_expects_tag(reinterpret_cast<const sock_filter *>(code_.data()),
					code_.size());
}

bool Selection::accepts(const FileFrame &frame)
{
	if (!range_.overlaps(frame.time_ns, frame.time_ns))
		return false;

	const ByteView seen = inner_ ? parser_.as_frame(frame.bytes, with_tag_) : frame.bytes;
	const auto caplen = static_cast<bpf_u_int32>(seen.size());
	const pcap_pkthdr header{ .caplen = caplen,
				  .len = static_cast<bpf_u_int32>(frame.wire_size -
								  frame.bytes.size() + caplen) };
	const bpf_program program{ static_cast<u_int>(code_.size()), code_.data() };

	return pcap_offline_filter(&program, &header, seen.data()) != 0;
}
