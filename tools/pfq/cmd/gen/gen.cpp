// SPDX-License-Identifier: GPL-2.0-only OR MIT
// pfq gen. One thread makes the frames, and the main one reports.
#include <pfq/pfq.hpp>

#include <atomic>
#include <future>
#include <iostream>

#include "cmd/commands.hpp"
#include "cmd/gen/gen_settings.hpp"
#include "cmd/gen/rewrite.hpp"
#include "util/meter.hpp"
#include "util/pcap_file.hpp"

using namespace std::chrono_literals;

namespace {

class Generator {
public:
	explicit Generator(GenSettings settings);

	int run();

private:
	void produce();
	void send_made_up(const Recipe &recipe);
	void send_file(PcapReader &opened);
	void send_round(PcapReader &reader, std::uint64_t round);
	void refused(int result);
	Readings readings() const;
	int verdict() const;

	[[nodiscard]] bool wants_more() const
	{
		return left_ != 0 && !stopping_.load(std::memory_order_relaxed);
	}

	[[gnu::always_inline]] void send(std::span<const std::uint8_t> frame,
					 std::uint64_t captured_ns)
	{
		const int result = pfq_send_at(socket_.get(), frame.data(), frame.size(),
					       pacer_.due(frame.size(), captured_ns), 1, 0);

		if (result < 0)
			refused(result);
		left_--;
	}

	GenSettings settings_;
	std::optional<PcapReader>
		reader_; // before the socket, so that a bad file is the first error
	Ticker ticker_;
	pfq::socket socket_{ { .flags = PFQ_OPEN_NO_QUEUE } };
	Pacer pacer_{ settings_.pace };
	std::uint64_t left_ = settings_.count;
	std::atomic<bool> stopping_ = false;
	std::atomic<std::uint64_t> unfit_ = 0;
	std::string first_unfit_;
	std::uint64_t snapped_ = 0;
};

Generator::Generator(GenSettings settings)
	: settings_(std::move(settings)),
	  reader_(settings_.recipe ? std::nullopt : std::make_optional<PcapReader>(settings_.files))
{
	if (settings_.threads == 0)
		socket_.add_lane(settings_.device);
	for (unsigned i = 0; i < settings_.threads; i++)
		socket_.add_lane(
			settings_.device,
			{ .thread = true,
			  .cpu = settings_.cpus.empty() ?
					 std::nullopt :
					 std::optional(
						 settings_.cpus[i % settings_.cpus.size()]) });
}

// One frame of a file that does not fit is no reason to keep back the rest.
void Generator::refused(int result)
{
	if (result == -EINTR)
		throw pfq::error(EINTR, "interrupted");
	if (settings_.recipe || (result != -EMSGSIZE && result != -EINVAL))
		throw pfq::error(-result, pfq_last_error());
	if (unfit_++ == 0)
		first_unfit_ = pfq_last_error();
}

void Generator::send_made_up(const Recipe &recipe)
{
	Synthetic frames(recipe);

	while (wants_more())
		send(frames.next(), 0);
}

void Generator::send_round(PcapReader &reader, std::uint64_t round)
{
	std::vector<std::uint8_t> copy;

	while (wants_more()) {
		std::optional<FileFrame> frame = reader.next();

		if (!frame)
			break;
		if (reader.began_file())
			pacer_.rewind();
		snapped_ += frame->bytes.size() < frame->wire_size ? 1 : 0;
		if (settings_.rewrite) {
			copy.assign(frame->bytes.begin(), frame->bytes.end());
			rewrite_addresses(copy, round);
			frame->bytes = copy;
		}
		send(frame->bytes, frame->time_ns);
	}
}

void Generator::send_file(PcapReader &opened)
{
	send_round(opened, 0);
	if (settings_.count - left_ == unfit_) // going round again would send nothing either
		return;
	for (std::uint64_t round = 1; round != settings_.loops && wants_more(); round++)
		send_round(reader_.emplace(settings_.files), round);
}

// What came before an error, such as a file's cut end, is still sent.
void Generator::produce()
{
	const auto finish = [&] {
		while (pfq_flush(socket_.get()) == -EINTR)
			continue;
		Ticker::nudge();
	};

	try {
		if (settings_.recipe)
			send_made_up(*settings_.recipe);
		else if (reader_)
			send_file(*reader_);
	} catch (const std::exception &) {
		finish();
		throw;
	}
	finish();
}

Readings Generator::readings() const
{
	const pfq_socket_stats stats = socket_.stats();

	return { { "packets", stats.sent },
		 { "bytes", stats.sent_bytes },
		 { "failed", stats.failed + unfit_ } };
}

int Generator::verdict() const
{
	const pfq_socket_stats stats = socket_.stats();
	const auto complain = [](std::uint64_t count, const std::string &what) {
		if (count != 0)
			std::cerr << "pfq: " << count << (count == 1 ? " frame " : " frames ")
				  << what << '\n';
	};

	complain(snapped_, "had been cut short by the capture, and went as they are in the file");
	complain(unfit_, "could not be sent; the first because " + first_unfit_);
	complain(stats.failed_link,
		 "failed because " + settings_.device + " had no link, or was gone");
	complain(stats.failed_length, "failed because the MTU was lowered");
	complain(stats.failed - stats.failed_link - stats.failed_length,
		 "failed because the device dropped them");
	return stats.failed + unfit_ == 0 ? 0 : 1;
}

int Generator::run()
{
	Meter meter(settings_.json);

	ticker_.start(settings_.duration);

	std::future<void> producer = std::async(std::launch::async, [&] { produce(); });

	while (ticker_.wait() == Ticker::Event::second)
		meter.print_rates(ticker_.elapsed(), readings());

	// Cancelling frees it from a full lane, but it may then add one frame more.
	stopping_ = true;
	do
		socket_.cancel();
	while (producer.wait_for(10ms) != std::future_status::ready && !settings_.piped);

	meter.print_totals(ticker_.elapsed(), readings());
	if (producer.wait_for(0s) != std::future_status::ready) { // it is waiting for the pipe
		std::cout.flush();
		std::_Exit(0);
	}

	const int status = verdict();

	producer.get();
	return status;
}

} // namespace

int gen_command(const Arguments &arguments)
{
	auto settings = GenSettings::parse(arguments);

	return settings ? Generator(std::move(*settings)).run() : 0;
}
