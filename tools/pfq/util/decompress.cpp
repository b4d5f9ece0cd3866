// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "util/decompress.hpp"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include <boost/endian/conversion.hpp>

#include <stdexcept>

namespace {

// Both formats allow several compressed streams in a row, as cat(1) makes of several files.
class Decompressor : public Input {
protected:
	struct Step {
		std::size_t consumed, produced;
		bool stream_ended;
	};

	Decompressor(const char *format, std::unique_ptr<Input> source)
		: format_(format), source_(std::move(source))
	{
	}

	[[noreturn]] void fail(const std::string &cause) const
	{
		throw std::runtime_error("its " + format_ + " data cannot be decoded: " + cause);
	}

private:
	virtual Step decode(ByteView from, std::span<std::uint8_t> to) = 0;

	// The decoder may hold output back, so it is asked before the source is waited for.
	std::size_t produce(std::span<std::uint8_t> to) final
	{
		for (;;) {
			const Step step = decode(source_->peek(0), to);

			source_->consume(step.consumed);
			if (step.consumed + step.produced != 0)
				complete_ = step.stream_ended;
			if (step.produced != 0)
				return step.produced;
			if (!source_->peek(1).empty())
				continue;
			if (!complete_)
				throw std::runtime_error("truncated " + format_ + " data");
			return 0;
		}
	}

	std::string format_;
	std::unique_ptr<Input> source_;
	bool complete_ = false;
};

class Gzip final : public Decompressor {
public:
	static constexpr std::uint16_t magic = 0x8b1f;

	explicit Gzip(std::unique_ptr<Input> source) : Decompressor("gzip", std::move(source))
	{
		constexpr int with_gzip_header = 16;

		if (inflateInit2(&stream_, MAX_WBITS + with_gzip_header) != Z_OK)
			throw std::bad_alloc();
	}

	~Gzip() override { inflateEnd(&stream_); }

private:
	Step decode(ByteView from, std::span<std::uint8_t> to) override
	{
		stream_.next_in = from.data();
		stream_.avail_in = from.size();
		stream_.next_out = to.data();
		stream_.avail_out = to.size();

		const int result = inflate(&stream_, Z_NO_FLUSH);
		const Step step{ from.size() - stream_.avail_in, to.size() - stream_.avail_out,
				 result == Z_STREAM_END };

		// zlib repeats an error on the next call, so what came before it is given first.
		if (step.stream_ended)
			inflateReset(&stream_);
		else if (result != Z_OK && result != Z_BUF_ERROR && step.produced == 0)
			fail(stream_.msg != nullptr ? stream_.msg : zError(result));
		return step;
	}

	z_stream stream_{};
};

// libzstd refuses a window of more than 128 MiB, which bounds the memory that a file can ask for.
class Zstd final : public Decompressor {
public:
	explicit Zstd(std::unique_ptr<Input> source) : Decompressor("zstd", std::move(source))
	{
		if (stream_ == nullptr)
			throw std::bad_alloc();
	}

	~Zstd() override { ZSTD_freeDStream(stream_); }

private:
	// A call that fails does not tell what it had decoded. So each gets at most the one block
	// that the last asked for, and none while there is output left to fetch.
	Step decode(ByteView from, std::span<std::uint8_t> to) override
	{
		ZSTD_inBuffer in{ from.data(), std::min(from.size(), wanted_), 0 };
		ZSTD_outBuffer out{ to.data(), to.size(), 0 };
		const std::size_t result = ZSTD_decompressStream(stream_, &out, &in);

		if (ZSTD_isError(result) != 0)
			fail(ZSTD_getErrorName(result));
		wanted_ = out.pos == out.size ? 0 : std::max<std::size_t>(result, 1);
		return { in.pos, out.pos, result == 0 };
	}

	ZSTD_DStream *stream_ = ZSTD_createDStream();
	std::size_t wanted_ = 1;
};

} // namespace

std::unique_ptr<Input> decompressed(std::unique_ptr<Input> input)
{
	const ByteView start = input->peek(sizeof(std::uint32_t));

	if (start.size() < sizeof(std::uint32_t))
		return input;

	const std::uint32_t magic = boost::endian::load_little_u32(start.data());

	if (static_cast<std::uint16_t>(magic) == Gzip::magic)
		return std::make_unique<Gzip>(std::move(input));
	if (magic == ZSTD_MAGICNUMBER ||
	    (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START)
		return std::make_unique<Zstd>(std::move(input));
	return input;
}
