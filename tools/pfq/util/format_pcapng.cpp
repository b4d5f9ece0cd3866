// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Reads pcapng, after draft-ietf-opsawg-pcapng.
//
// libpcap refuses a file whose interfaces differ in link type or snap length. Wireshark's wiretap
// reads it, but has no stable ABI, and would bring GLib and GnuTLS into the package.
#include <boost/endian/conversion.hpp>

#include <algorithm>
#include <cstring>

#include "util/capture_format.hpp"
#include "util/link_type.hpp"

namespace {

enum BlockType : std::uint32_t {
	interface_description = 1,
	obsolete_packet = 2,
	simple_packet = 3,
	enhanced_packet = 6,
	section_header = 0x0a0d0d0a, // the same in both byte orders
};

enum OptionCode : std::uint16_t { opt_endofopt = 0, if_tsresol = 9, if_tsoffset = 14 };

constexpr std::uint32_t byte_order_magic = 0x1a2b3c4d;

// A block is its type and length, a body, and its length again.
constexpr std::size_t block_head = 8, block_tail = 4;

// These bound the memory that a file can ask for. A block that is skipped may have any length.
constexpr std::size_t longest_block = 16 << 20, most_interfaces = 1 << 16;

struct Interface {
	unsigned link_number;
	const LinkType *link_type; // null, if its packets cannot be read
	std::uint32_t snaplen;
	std::uint64_t ticks_per_second = 1'000'000;
	std::uint64_t offset_seconds = 0; // in two's complement

	[[nodiscard]] std::uint64_t time_ns(std::uint64_t ticks) const
	{
		return static_cast<__uint128_t>(ticks) * ns_per_second / ticks_per_second +
		       offset_seconds * ns_per_second;
	}
};

[[noreturn]] void damaged(const std::string &cause)
{
	throw std::runtime_error("damaged pcapng: " + cause);
}

// The top bit chooses between a negative power of 2 and one of 10.
std::uint64_t ticks_per_second(std::uint8_t resolution)
{
	const unsigned base = (resolution & 0x80) != 0 ? 2 : 10;
	std::uint64_t ticks = 1;

	for (unsigned power = resolution & 0x7f; power != 0; power--)
		if (__builtin_mul_overflow(ticks, base, &ticks))
			damaged("an interface's time resolution is too fine for 64 bits");
	return ticks;
}

class Pcapng final : public CaptureFormat {
public:
	explicit Pcapng(std::unique_ptr<Input> input);

	bool next(FileFrame &frame) override;

private:
	[[nodiscard]] bool has_ended() const { return input_->peek(1).empty(); }
	[[nodiscard]] ByteView need(std::size_t size) const;
	std::optional<FileFrame> read_block();
	ByteView take_body(std::uint32_t length);
	void skip_block(std::uint32_t length);
	void check_tail(ByteView tail, std::uint32_t length) const;
	void read_byte_order(ByteView body);
	void start_section(ByteView body);
	void add_interface(ByteView body);
	[[nodiscard]] const Interface &readable_interface(std::uint32_t id) const;
	FileFrame timed_packet(std::uint32_t id, ByteView body);
	FileFrame untimed_packet(ByteView body);
	FileFrame frame_of(const Interface &interface, ByteView data, std::uint32_t captured,
			   std::uint32_t wire_size);

	template <typename T>
	[[nodiscard]] T field(ByteView bytes, std::size_t at) const
	{
		T value;

		if (bytes.size() < at + sizeof(value))
			damaged("a block is too short for its fields");
		std::memcpy(&value, bytes.data() + at, sizeof(value));
		return swapped_ ? boost::endian::endian_reverse(value) : value;
	}

	std::unique_ptr<Input> input_;
	bool swapped_ = false;
	std::vector<Interface> interfaces_; // of this section
	std::uint64_t time_ns_ = 0; // of the last packet that had one
	std::vector<std::uint8_t> room_;
};

// An interface that cannot be read does no harm while it has no packets, unless it is the only
// kind.
Pcapng::Pcapng(std::unique_ptr<Input> input) : input_(std::move(input))
{
	while (interfaces_.empty() || interfaces_.back().link_type == nullptr) {
		if (!has_ended())
			read_block();
		else if (interfaces_.empty())
			return;
		else
			refuse_link_type(interfaces_.back().link_number);
	}
}

bool Pcapng::next(FileFrame &frame)
{
	while (!has_ended())
		if (const auto found = read_block()) {
			frame = *found;
			return true;
		}
	return false;
}

ByteView Pcapng::need(std::size_t size) const
{
	const ByteView bytes = input_->peek(size);

	if (bytes.size() < size)
		throw std::runtime_error("truncated pcapng: it ends in the middle of a block");
	return bytes.first(size);
}

std::optional<FileFrame> Pcapng::read_block()
{
	const ByteView head = need(block_head + block_tail);
	const auto type = field<std::uint32_t>(head, 0);

	if (type == section_header)
		read_byte_order(head.subspan(block_head));

	const auto length = field<std::uint32_t>(head, 4);

	if (length < block_head + block_tail || length % 4 != 0)
		damaged("a block's length is " + std::to_string(length));
	switch (type) {
	case enhanced_packet:
	case obsolete_packet: {
		const ByteView body = take_body(length);

		return timed_packet(type == enhanced_packet ? field<std::uint32_t>(body, 0) :
							      field<std::uint16_t>(body, 0),
				    body);
	}
	case simple_packet:
		return untimed_packet(take_body(length));
	case section_header:
		start_section(take_body(length));
		break;
	case interface_description:
		add_interface(take_body(length));
		break;
	default:
		skip_block(length);
	}
	return std::nullopt;
}

ByteView Pcapng::take_body(std::uint32_t length)
{
	if (length > longest_block)
		damaged("a block's length is " + std::to_string(length) + ", and the most is " +
			std::to_string(longest_block));

	const ByteView block = need(length);

	check_tail(block.last(block_tail), length);
	input_->consume(length);
	return block.subspan(block_head, length - block_head - block_tail);
}

void Pcapng::skip_block(std::uint32_t length)
{
	for (std::size_t left = length - block_tail; left != 0;) {
		const std::size_t size = need(std::min(left, Input::chunk)).size();

		input_->consume(size);
		left -= size;
	}
	check_tail(need(block_tail), length);
	input_->consume(block_tail);
}

void Pcapng::check_tail(ByteView tail, std::uint32_t length) const
{
	if (field<std::uint32_t>(tail, 0) != length)
		damaged("a block's two lengths differ");
}

void Pcapng::read_byte_order(ByteView body)
{
	if (field<std::uint32_t>(body, 0) != byte_order_magic)
		swapped_ = !swapped_;
	if (field<std::uint32_t>(body, 0) != byte_order_magic)
		damaged("a section has no byte-order magic");
}

void Pcapng::start_section(ByteView body)
{
	if (const auto major = field<std::uint16_t>(body, 4); major != 1)
		throw std::runtime_error("its pcapng version is " + std::to_string(major) +
					 ", not 1");
	interfaces_.clear();
}

void Pcapng::add_interface(ByteView body)
{
	const auto link_number = field<std::uint16_t>(body, 0);
	Interface interface {
		link_number, find_link_type(link_number), field<std::uint32_t>(body, 4)
	};

	for (ByteView options = body.subspan(8); !options.empty();) {
		const auto code = field<std::uint16_t>(options, 0);
		const std::size_t size = field<std::uint16_t>(options, 2);
		const std::size_t padded = 4 + (size + 3) / 4 * 4;

		if (code == opt_endofopt)
			break;
		if (padded > options.size())
			damaged("an interface's option is longer than its block");

		const ByteView value = options.subspan(4, size);

		if (code == if_tsresol)
			interface.ticks_per_second =
				ticks_per_second(field<std::uint8_t>(value, 0));
		else if (code == if_tsoffset)
			interface.offset_seconds = field<std::uint64_t>(value, 0);
		options = options.subspan(padded);
	}
	if (interfaces_.size() == most_interfaces)
		damaged("a section has more than " + std::to_string(most_interfaces) +
			" interfaces");
	interfaces_.push_back(interface);
}

const Interface &Pcapng::readable_interface(std::uint32_t id) const
{
	if (id >= interfaces_.size())
		damaged("a packet is of interface " + std::to_string(id) +
			", which has not been described");
	if (interfaces_[id].link_type == nullptr)
		refuse_link_type(interfaces_[id].link_number);
	return interfaces_[id];
}

// The enhanced block and the obsolete one differ only in their first four bytes.
FileFrame Pcapng::timed_packet(std::uint32_t id, ByteView body)
{
	const Interface &interface = readable_interface(id);
	const std::uint64_t high = field<std::uint32_t>(body, 4);
	const auto low = field<std::uint32_t>(body, 8);
	const auto captured = field<std::uint32_t>(body, 12);
	const auto wire_size = field<std::uint32_t>(body, 16);

	time_ns_ = interface.time_ns(high << 32 | low);
	return frame_of(interface, body.subspan(20), captured, wire_size);
}

// A simple block is of the first interface, and only its snap length tells what was captured.
FileFrame Pcapng::untimed_packet(ByteView body)
{
	const Interface &interface = readable_interface(0);
	const auto wire_size = field<std::uint32_t>(body, 0);

	return frame_of(interface, body.subspan(4),
			interface.snaplen != 0 ? std::min(wire_size, interface.snaplen) : wire_size,
			wire_size);
}

FileFrame Pcapng::frame_of(const Interface &interface, ByteView data, std::uint32_t captured,
			   std::uint32_t wire_size)
{
	if (captured > data.size())
		damaged("a packet of " + std::to_string(captured) +
			" bytes is longer than its block");

	FileFrame frame{ data.first(std::min(captured, max_file_snaplen)),
			 std::max(wire_size, captured), time_ns_ };

	to_ethernet(*interface.link_type, frame, room_);
	return frame;
}

} // namespace

bool is_pcapng(Input &input)
{
	const ByteView start = input.peek(sizeof(section_header));

	return start.size() >= sizeof(section_header) &&
	       boost::endian::load_big_u32(start.data()) == section_header;
}

std::unique_ptr<CaptureFormat> open_pcapng(std::unique_ptr<Input> input)
{
	return std::make_unique<Pcapng>(std::move(input));
}
