// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Reads pcap in all its dialects, through libpcap.
#include <stdio_ext.h>

#include <array>

#include "util/capture_format.hpp"
#include "util/link_type.hpp"

namespace {

class Pcap final : public CaptureFormat {
public:
	explicit Pcap(std::unique_ptr<Input> input);

	bool next(FileFrame &frame) override;

private:
	static ssize_t read_input(void *cookie, char *to, std::size_t size) noexcept;
	[[noreturn]] void fail(const std::string &cause) const;

	std::unique_ptr<Input> input_;
	std::exception_ptr input_error_; // it cannot be thrown through libpcap
	std::array<char, Input::chunk> stream_buffer_{};
	std::unique_ptr<pcap_t, PcapCloser> handle_;
	const LinkType *link_type_ = nullptr;
	std::vector<std::uint8_t> room_;
};

Pcap::Pcap(std::unique_ptr<Input> input) : input_(std::move(input))
{
	std::array<char, PCAP_ERRBUF_SIZE> error{};
	FILE *stream = fopencookie(this, "r", { .read = read_input });

	if (stream == nullptr)
		throw std::bad_alloc();
	setvbuf(stream, stream_buffer_.data(), _IOFBF, stream_buffer_.size());
	__fsetlocking(stream, FSETLOCKING_BYCALLER);
	handle_.reset(pcap_fopen_offline_with_tstamp_precision(stream, PCAP_TSTAMP_PRECISION_NANO,
							       error.data()));
	if (!handle_) {
		fclose(stream);
		fail(std::string("it does not open as pcap or pcapng: ") + error.data());
	}
	link_type_ = find_link_type(pcap_datalink(handle_.get()));
	if (link_type_ == nullptr)
		refuse_link_type(pcap_datalink(handle_.get()));
}

ssize_t Pcap::read_input(void *cookie, char *to, std::size_t size) noexcept
{
	auto *self = static_cast<Pcap *>(cookie);

	try {
		return static_cast<ssize_t>(
			self->input_->read({ reinterpret_cast<std::uint8_t *>(to), size }));
	} catch (...) {
		self->input_error_ = std::current_exception();
		return -1;
	}
}

void Pcap::fail(const std::string &cause) const
{
	if (input_error_)
		std::rethrow_exception(input_error_);
	throw std::runtime_error(cause);
}

bool Pcap::next(FileFrame &frame)
{
	pcap_pkthdr *header = nullptr;
	const u_char *data = nullptr;
	const int result = pcap_next_ex(handle_.get(), &header, &data);

	if (result == PCAP_ERROR_BREAK)
		return false;
	if (result != 1)
		fail(pcap_geterr(handle_.get()));

	// The file's seconds are unsigned, but libpcap extends their sign.
	frame.time_ns = static_cast<std::uint32_t>(header->ts.tv_sec) * ns_per_second +
			static_cast<std::uint32_t>(header->ts.tv_usec);
	frame.bytes = { data, header->caplen };
	frame.wire_size = header->len;
	to_ethernet(*link_type_, frame, room_);
	return true;
}

} // namespace

std::unique_ptr<CaptureFormat> open_pcap(std::unique_ptr<Input> input)
{
	return std::make_unique<Pcap>(std::move(input));
}
