// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "recording/stream.hpp"

#include <unistd.h>

#include "util/ticker.hpp"

namespace {

constexpr auto sync_period = std::chrono::milliseconds(500);
constexpr std::size_t largest_write = 8 << 20;

std::uint64_t aligned_down(std::uint64_t position)
{
	return position - position % DirectWriter::alignment;
}

bool is_lack_of_room(const std::error_code &error)
{
	return error.value() == ENOSPC || error.value() == EDQUOT || error.value() == EFBIG;
}

} // namespace

Stream::Stream(Store &store, std::size_t buffer, std::uint32_t snaplen)
	: store_(store), ring_(buffer), most_write_(std::min(largest_write, ring_.size() / 4)),
	  snaplen_(snaplen), file_span_ns_(store.limits().keep_for_ns.value_or(UINT64_MAX) / 10)
{
	thread_ = std::thread([this] {
		try {
			write_all();
		} catch (...) {
			failure_ = std::current_exception();
			call_off();
			Ticker::nudge();
		}
	});
}

Stream::~Stream()
{
	call_off();
	finish();
}

// A file is deleted whole, so its packets must be of about one age.
bool Stream::is_too_old(std::uint64_t now_ns) const
{
	return filling_ && now_ns > filling_->time_ns && now_ns - filling_->time_ns > file_span_ns_;
}

void Stream::begin_file(std::uint64_t time_ns)
{
	const pcap_file_header header = file_header(snaplen_);
	const std::scoped_lock guard(lock_);

	head_ = aligned_down(head_ + DirectWriter::alignment - 1);
	published_ = head_;
	files_.push_back(filling_.emplace(Layout{ store_.take_serial(), time_ns, head_ }));
	std::memcpy(ring_.at(head_), &header, sizeof(header));
	head_ += sizeof(header);
	has_work_.notify_one();
}

void Stream::end_file()
{
	const std::scoped_lock guard(lock_);

	filling_.reset();
	files_.back().end = published_ = head_;
	has_work_.notify_one();
}

// False if the stream has failed.
bool Stream::await_room(std::size_t size)
{
	std::unique_lock guard(lock_);

	published_ = head_;
	has_work_.notify_one();
	has_room_.wait(guard, [&] { return head_ + size <= released_ + ring_.size() || failed_; });
	room_until_ = released_ + ring_.size();
	return !failed_;
}

void Stream::add(const FileFrame &frame)
{
	const std::size_t size = record_size(frame);
	const std::size_t with_new_file = size + DirectWriter::alignment + sizeof(pcap_file_header);
	RecordHeader header{ static_cast<std::uint32_t>(frame.time_ns / ns_per_second),
			     static_cast<std::uint32_t>(frame.time_ns % ns_per_second),
			     static_cast<std::uint32_t>(frame.bytes.size()), frame.wire_size };

	// An empty frame of time 0 would read as a hole in the file.
	if (!header.is_plausible())
		header.len = std::max(header.caplen, 1U);
	if (head_ + with_new_file > room_until_ && !await_room(with_new_file))
		return;
	if (filling_ &&
	    (head_ + size - filling_->begin > store_.file_size() || is_too_old(frame.time_ns)))
		end_file();
	if (!filling_)
		begin_file(header.seconds * ns_per_second + header.nanoseconds);

	std::byte *const place = ring_.at(head_);

	std::memcpy(place, &header, sizeof(header));
	std::memcpy(place + sizeof(header), frame.bytes.data(), frame.bytes.size());
	head_ += size;
}

void Stream::publish(std::uint64_t now_ns)
{
	if (filling_ && (is_too_old(now_ns) || store_.has_fallen_behind(filling_->serial)))
		return end_file();

	const std::scoped_lock guard(lock_);

	published_ = head_;
	if (buffered() >= most_write_)
		has_work_.notify_one();
}

void Stream::close()
{
	if (filling_)
		end_file();

	const std::scoped_lock guard(lock_);

	closed_ = true;
	has_work_.notify_one();
}

void Stream::call_off()
{
	const std::scoped_lock guard(lock_);

	failed_ = true;
	has_work_.notify_one();
	has_room_.notify_one();
}

void Stream::finish()
{
	if (thread_.joinable())
		thread_.join();
}

void Stream::throw_failure() const
{
	if (failure_)
		std::rethrow_exception(failure_);
}

void Stream::count(Output &output, const Extent &written)
{
	written_ += written.packets - output.written.packets;
	output.written = written;
	if (written.packets != 0)
		last_written_ns_ = written.last_ns;
}

void Stream::write_up_to(Output &output, IndexWriter &index, std::uint64_t size)
{
	const auto view = [&](std::uint64_t offset) {
		return ring_.view(output.begin + offset, output.begin + size);
	};

	store_.make_room(output.file.entry, size + index.size());
	disk_.append(output.size, view(output.size), [&] { index.add(view(output.written.end)); });
	output.size = size;
	count(output, index.covered());

	const std::scoped_lock guard(lock_);

	released_ = output.begin + output.written.end;
	has_room_.notify_one();
}

// Between syncs it writes only large, aligned pieces. For a sync it writes all that it had when
// that fell due.
void Stream::write_file(Output &output)
{
	IndexWriter index(std::move(output.file.index), {}, keys_);

	disk_.open(output.file.pcap);
	for (bool last = false; !last;) {
		std::unique_lock guard(lock_);
		const auto available = [&] {
			return files_.front().end.value_or(published_) - output.begin;
		};

		has_work_.wait_until(guard, sync_due_, [&] {
			return files_.front().end || available() - output.size >= most_write_ ||
			       failed_;
		});

		const std::uint64_t size = available();

		last = files_.front().end || failed_;
		guard.unlock();

		const bool syncing = last || Clock::now() >= sync_due_;

		if (syncing)
			sync_due_ = Clock::now() + sync_period;
		while (size - output.size >= most_write_)
			write_up_to(output, index, aligned_down(output.size + most_write_));
		if (syncing && size > output.size)
			write_up_to(output, index, size);
		if (syncing && output.synced.end != output.written.end) {
			output.file.pcap.sync();
			output.synced = output.written;
		}
	}
	index.finish();
}

// Leaves the file with whole records, and counts exactly those. After an I/O error, only what was
// synced before it is known to be there.
void Stream::salvage(Output &output, bool disk_is_sound)
{
	Extent kept = disk_is_sound ? output.written : output.synced;
	struct stat status = {};

	if (disk_is_sound && fstat(output.file.pcap.fd(), &status) == 0 &&
	    std::cmp_greater(status.st_size, kept.end))
		kept.add(ring_.view(output.begin + kept.end, output.begin + status.st_size));
	count(output, kept);
	std::ignore = ftruncate(output.file.pcap.fd(),
				kept.packets != 0 ? static_cast<off_t>(kept.end) : 0);
	try {
		store_.close(output.file.entry, kept);
	} catch (const std::system_error &) { // NOLINT(bugprone-empty-catch)
		// The first error is the cause.
	}
}

void Stream::write_all()
{
	for (std::unique_lock guard(lock_);; files_.pop_front()) {
		has_work_.wait(guard, [&] { return !files_.empty() || closed_ || failed_; });
		if (files_.empty() || failed_)
			return;

		const Layout layout = files_.front();

		guard.unlock();

		Output output{ store_.create(layout.serial, layout.time_ns), layout.begin };

		try {
			write_file(output);
		} catch (const std::system_error &error) {
			salvage(output, is_lack_of_room(error.code()));
			throw;
		} catch (...) {
			salvage(output, true);
			throw;
		}
		disk_.close();
		store_.close(output.file.entry, output.written);
		guard.lock();
		if (failed_)
			return;
	}
}
