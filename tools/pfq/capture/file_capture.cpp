// SPDX-License-Identifier: GPL-2.0-only OR MIT
// A capture from files. One thread reads them and runs the program. If there are to be several
// workers, it shares the packets out by conversation, and they take one round while it fills the
// next.
#include <atomic>
#include <barrier>
#include <cstring>

#include "capture/capture.hpp"
#include "engine/offline_feed.hpp"
#include "util/pcap_file.hpp"

namespace {

constexpr std::size_t round_size = 128 << 10; // it stays in the CPU's cache
constexpr std::size_t round_room = round_size + sizeof(pfq_packet) + max_file_snaplen;
static_assert(round_room <= OfflineSocket::default_half);

void steer(OfflineFeed &feed, const pfq::batch &batch)
{
	for (const pfq::packet packet : batch)
		feed.add(packet, packet.header().len, packet.header().time_ns);
	feed.flush();
}

class FileCapture final : public Capture {
public:
	explicit FileCapture(const CaptureSettings &settings);

	[[nodiscard]] bool succeeded() const override;

private:
	struct Share {
		pfq::batch batch;
		std::atomic<std::uint64_t> packets = 0, bytes = 0;
		std::exception_ptr failure;
	};

	// Runs between two rounds, while every thread waits.
	struct Deal {
		FileCapture *capture;

		void operator()() const noexcept;
	};

	void start(BatchSink *sink) override;
	bool is_over() override { return ended_; }
	Sample sample() override;
	Sample finish(BatchSink *sink) override;
	void abandon() override;

	void add_to_round(const FileFrame &frame);
	void end_round();
	void deliver(unsigned worker, const pfq::batch &batch, std::uint64_t time_ns);
	void read_all();
	void work(unsigned worker);

	std::optional<OfflineFeed> program_, spread_;
	std::unique_ptr<PcapReader> reader_;
	std::vector<std::uint64_t> round_ =
		std::vector<std::uint64_t>(round_room / sizeof(std::uint64_t));
	std::size_t round_bytes_ = 0, round_packets_ = 0;
	std::vector<Share> shares_;
	std::barrier<Deal> barrier_;
	BatchSink *sink_ = nullptr;
	std::atomic<bool> stopping_ = false, ended_ = false;
	bool all_read_ = false, last_round_ = false;
	std::uint64_t read_ns_ = 0, dealt_ns_ = 0; // the times of those rounds' last packets
	std::exception_ptr unreadable_;
	std::vector<std::jthread> threads_; // the reader is the first
};

FileCapture::FileCapture(const CaptureSettings &settings)
	: Capture(settings), shares_(settings.threads), barrier_(settings.threads + 1, Deal{ this })
{
	const std::string &program = settings.join.program;

	if (!program.empty() || !settings.filter.empty())
		program_.emplace(program, settings.join.key, settings.join.classes, 1);
	if (program_ && settings.open.snaplen != 0)
		program_->group().socket(0).receiver().snaplen = settings.open.snaplen;
	if (program_ && !settings.filter.empty())
		program_->set_filter(PcapFilter(settings.filter).view());
	if (settings.threads > 1)
		spread_.emplace(settings.steering, 0, 0, settings.threads);

	const Interruptible waiting; // for a pipe

	reader_ = std::make_unique<PcapReader>(settings.files, [this] {
		if (round_packets_ != 0)
			end_round();
		return false;
	});
}

// The program and the filter see whole frames, as they do on a live link.
void FileCapture::add_to_round(const FileFrame &frame)
{
	const std::size_t snaplen =
		program_ || settings_.open.snaplen == 0 ? max_file_snaplen : settings_.open.snaplen;
	auto *packet =
		new (reinterpret_cast<std::uint8_t *>(round_.data()) + round_bytes_) pfq_packet{
			.time_ns = frame.time_ns,
			.caplen = static_cast<std::uint32_t>(std::min(frame.bytes.size(), snaplen)),
			.len = frame.wire_size,
			.header_len = sizeof(pfq_packet),
		};

	round_bytes_ += (sizeof(*packet) + packet->caplen + PFQ_PACKET_ALIGN - 1) /
			PFQ_PACKET_ALIGN * PFQ_PACKET_ALIGN;
	round_packets_++;
	read_ns_ = frame.time_ns;
	std::memcpy(packet + 1, frame.bytes.data(), packet->caplen);
}

void FileCapture::deliver(unsigned worker, const pfq::batch &batch, std::uint64_t time_ns)
{
	Share &share = shares_[worker];
	std::uint64_t bytes = 0;

	for (const pfq::packet packet : batch)
		bytes += packet.wire_size();
	share.packets += batch.size();
	share.bytes += bytes;
	try {
		sink_->add(worker, batch, { .time_ns = time_ns });
	} catch (...) {
		share.failure = std::current_exception();
		stopping_ = true;
	}
}

void FileCapture::Deal::operator()() const noexcept
{
	for (unsigned worker = 0; worker < capture->shares_.size() && capture->spread_; worker++)
		capture->shares_[worker].batch = capture->spread_->group().socket(worker).read();
	capture->dealt_ns_ = capture->read_ns_;
	capture->last_round_ = capture->all_read_;
}

void FileCapture::end_round()
{
	const auto *start = reinterpret_cast<const std::uint8_t *>(round_.data());
	pfq::batch batch({ start, start + std::exchange(round_bytes_, 0) },
			 std::exchange(round_packets_, 0));

	if (program_) {
		steer(*program_, batch);
		batch = program_->group().socket(0).read();
	}
	if (spread_) {
		steer(*spread_, batch);
		barrier_.arrive_and_wait();
	} else {
		deliver(0, batch, read_ns_);
	}
}

void FileCapture::read_all()
{
	try {
		for (FileFrame frame{}; !stopping_ && reader_->next(frame);) {
			add_to_round(frame);
			if (round_bytes_ >= round_size)
				end_round();
		}
	} catch (const std::runtime_error &) {
		if (!stopping_)
			unreadable_ = std::current_exception();
	}
	all_read_ = true;
	end_round();
	ended_ = true;
	Ticker::nudge();
	if (!spread_)
		sink_->close(0);
}

void FileCapture::work(unsigned worker)
{
	for (bool last = false; !last;) {
		barrier_.arrive_and_wait();
		last = last_round_;
		deliver(worker, shares_[worker].batch, dealt_ns_);
	}
	sink_->close(worker);
}

void FileCapture::start(BatchSink *sink)
{
	sink_ = sink;
	threads_.emplace_back([this] { read_all(); });
	for (unsigned worker = 0; spread_ && worker < shares_.size(); worker++)
		threads_.emplace_back([this, worker] { work(worker); });
}

Sample FileCapture::sample()
{
	Sample now;

	for (const Share &share : shares_)
		now.threads.push_back({ share.packets, share.bytes });
	return now;
}

void FileCapture::abandon()
{
	stopping_ = true;
	if (!threads_.empty())
		interrupt_until(threads_.front().native_handle(), ended_);
	threads_.clear();
}

Sample FileCapture::finish(BatchSink *sink)
{
	abandon();
	sink->finish();
	for (const Share &share : shares_)
		if (share.failure)
			std::rethrow_exception(share.failure);
	return sample();
}

bool FileCapture::succeeded() const
{
	if (unreadable_)
		std::rethrow_exception(unreadable_);
	return true;
}

} // namespace

std::unique_ptr<Capture> open_file_capture(const CaptureSettings &settings)
{
	return std::make_unique<FileCapture>(settings);
}
