// SPDX-License-Identifier: GPL-2.0-only OR MIT
// A capture from devices: a group, and a worker for each of its sockets.
#include <unistd.h>

#include <deque>
#include <iostream>

#include "capture/capture.hpp"
#include "capture/worker.hpp"
#include "host/machine.hpp"
#include "host/nic.hpp"
#include "host/proc_table.hpp"
#include "util/file.hpp"
#include "util/pcap_file.hpp"
#include "util/text.hpp"

extern "C" {
#include "lib/spare_memory.h"
}

namespace {

// Each queue is checked when it is made, but by then the others have taken what there was.
void check_memory(const CaptureSettings &settings, std::uint64_t besides)
{
	const std::uint64_t queues = queue_memory(settings);
	const std::uint64_t huge = std::min(queues, huge_pages().free * huge_page_size);
	const std::uint64_t needed = queues - huge + besides;
	const std::uint64_t spare = pfq_memory_to_spare();

	if (needed > spare)
		throw std::runtime_error(
			"the queues and buffers of " + std::to_string(settings.threads) +
			" threads need " + std::to_string(needed >> 20) +
			" MiB of memory, and the host can spare " + std::to_string(spare >> 20) +
			"; lower --threads or --queue-size");
}

// The growth of a counter that each device has, while the device is in the group.
class DeviceTotal {
public:
	// A device's first count is where it starts from.
	void update(const std::map<std::string, std::uint64_t> &counts)
	{
		for (const auto &[device, count] : counts)
			if (const auto known = last_.find(device); known != last_.end())
				total_ += count - std::min(count, known->second);
		last_ = counts;
	}

	[[nodiscard]] std::uint64_t total() const { return total_; }

private:
	std::map<std::string, std::uint64_t> last_;
	std::uint64_t total_ = 0;
};

class LiveCapture final : public Capture {
public:
	LiveCapture(const CaptureSettings &settings, std::uint64_t memory);

	[[nodiscard]] bool succeeded() const override { return has_devices_; }

private:
	void start(BatchSink *sink) override;
	bool is_over() override;
	Sample sample() override;
	Sample finish(BatchSink *sink) override;
	void abandon() override { workers_.clear(); }

	void join();
	bool group_exists();
	void count_merged();
	void count_missed();
	void report_links();
	void report_paths();
	Sample counts();

	pfq::socket &first() { return workers_.front().socket(); }
	[[nodiscard]] bool own_group() const { return settings_.group == pfq::any_group; }

	std::deque<Worker> workers_;
	int group_ = pfq::any_group;
	std::uint32_t paths_ = 0; // all that have been in use
	std::map<std::string, std::string> link_troubles_; // by device, as last reported
	std::set<std::string> devices_; // of the group, when last looked at
	std::map<std::string, std::uint64_t> merged_by_device_; // likewise, of every device
	std::uint64_t merged_ = 0;
	std::uint32_t explained_paths_ = 0;
	PathReasons path_reasons_;
	DeviceTotal missed_;
	bool has_devices_ = true;
};

LiveCapture::LiveCapture(const CaptureSettings &settings, std::uint64_t memory) : Capture(settings)
{
	const auto &cpus = settings_.cpus;

	check_memory(settings_, memory);
	for (unsigned i = 0; i < settings_.threads; i++)
		workers_.emplace_back(settings_.open, cpus.empty() ?
							      std::nullopt :
							      std::optional(cpus[i % cpus.size()]));
	if (!settings_.filter.empty()) {
		const PcapFilter filter(settings_.filter);

		for (Worker &worker : workers_)
			worker.socket().set_filter(filter.view());
	}
	count_merged(); // with no devices yet, so that earlier frames do not count
	join();
}

bool LiveCapture::group_exists()
{
	pfq_group_stats stats{};

	return !own_group() &&
	       pfq_get_group_stats(first().get(), settings_.group, &stats, sizeof(stats)) == 0;
}

// A group of our own gets its sources last, so that no flow starts on one thread and moves. It is
// paused meanwhile, or one device would fill the queues while another's link comes back.
void LiveCapture::join()
{
	const Interruptible waiting;
	pfq::join_options options = settings_.join;

	if (!group_exists()) {
		if ((options.flags & PFQ_JOIN_OBSERVE) != 0)
			throw std::runtime_error("there is no group " +
						 std::to_string(settings_.group) + " to observe");
		if (options.sources.empty())
			throw std::runtime_error("there is no group " +
						 std::to_string(settings_.group) +
						 "; name a device with -i to create it");
		// A lone socket that nobody can join has nothing to share.
		if (options.program.empty() && (settings_.threads > 1 || !own_group()))
			options.program = own_group() ? settings_.steering : default_program;
	}
	if (own_group()) {
		options.sources.clear();
		options.flags |= PFQ_JOIN_PAUSED;
	}

	group_ = settings_.group;
	for (Worker &worker : workers_)
		group_ = worker.socket().join(group_, options);
	if (!own_group())
		return;
	for (const std::string &source : settings_.join.sources)
		first().bind(group_, source, options.promiscuous ? PFQ_JOIN_PROMISC : 0);
	first().resume(group_);
}

// The module counts by device, from when its first group came.
void LiveCapture::count_merged()
{
	std::map<std::string, std::uint64_t> now;

	for (const Row &row : proc_table("devices")) {
		const std::string &device = row.at("device");
		const std::uint64_t count = now[device] = std::stoull(row.at("merged"));

		if (devices_.contains("any") || devices_.contains(device))
			merged_ += count - std::min(count, merged_by_device_[device]);
	}
	merged_by_device_ = now;
}

void LiveCapture::count_missed()
{
	std::map<std::string, std::uint64_t> now;

	for (const std::string &device : devices_)
		if (const auto link = find_link(device))
			now[device] = link->missed;
	missed_.update(now);
}

void LiveCapture::report_links()
{
	for (const std::string &device : devices_) {
		const auto link = find_link(device);

		if (!link)
			continue;

		const std::string trouble =
			!link->up ? " is down, so nothing can arrive; try 'ip link set " +
					    shell_word(device) + " up'" :
			!link->carrier ? " has no carrier, so nothing can arrive" :
					 "";

		if (std::exchange(link_troubles_[device], trouble) != trouble)
			std::cerr << "pfq: " +
					     printable(device +
						       (trouble.empty() ? " is up" : trouble)) +
					     '\n';
	}
}

// A device can also lose its fast path while the capture runs.
void LiveCapture::report_paths()
{
	const std::uint32_t paths = first().group_stats(group_).paths;

	if (settings_.join.ingress == PFQ_INGRESS_TAP ||
	    std::exchange(explained_paths_, paths) == paths)
		return;
	for (const auto &[device, reason] : path_reasons(first(), devices_))
		if (std::exchange(path_reasons_[device], reason) != reason)
			std::cerr << "pfq: " + tap_notice(device, reason) + '\n';
}

Sample LiveCapture::counts()
{
	Sample now{ .group_id = group_, .group = first().group_stats(group_) };

	count_merged();
	count_missed();
	now.group.paths = paths_ |= now.group.paths;
	now.merged = merged_;
	now.missed = missed_.total();
	now.path_reasons = path_reasons_;
	for (const Worker &worker : workers_)
		now.threads.push_back(worker.sample());
	return now;
}

Sample LiveCapture::sample()
{
	devices_ = devices_of_group(group_);
	if (is_writable(STDERR_FILENO)) {
		report_links();
		report_paths();
	}
	return counts();
}

void LiveCapture::start(BatchSink *sink)
{
	for (unsigned i = 0; i < workers_.size(); i++)
		workers_[i].start(i, sink);
	std::cerr << "pfq: capturing in group " + std::to_string(group_) + " on the " +
			     paths_in_use(sample().group) + " path\n";
}

bool LiveCapture::is_over()
{
	has_devices_ = first().group_stats(group_).devices != 0;
	return !has_devices_ || std::ranges::any_of(workers_, &Worker::failed);
}

// The flow of packets is stopped first, so that the totals balance and the sink gets them all.
Sample LiveCapture::finish(BatchSink *sink)
{
	count_merged();
	// A source whose device has gone is already unbound.
	if (own_group())
		for (const std::string &source : settings_.join.sources)
			pfq_unbind(first().get(), group_, source.c_str());

	Sample end = counts();

	for (Worker &worker : workers_)
		worker.socket().leave(group_);
	for (Worker &worker : workers_)
		worker.stop();
	if (sink != nullptr)
		sink->finish();
	for (std::size_t i = 0; i < workers_.size(); i++) {
		workers_[i].finish();
		end.threads[i] = workers_[i].sample();
	}
	return end;
}

} // namespace

std::unique_ptr<Capture> open_live_capture(const CaptureSettings &settings, std::uint64_t memory)
{
	return std::make_unique<LiveCapture>(settings, memory);
}
