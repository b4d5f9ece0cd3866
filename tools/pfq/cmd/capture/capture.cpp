// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <poll.h>
#include <sched.h>
#include <unistd.h>

#include <deque>
#include <iostream>
#include <random>

#include "cmd/capture/capture_worker.hpp"
#include "cmd/commands.hpp"
#include "host/machine.hpp"
#include "host/nic.hpp"
#include "host/proc_table.hpp"
#include "util/text.hpp"
#include "util/ticker.hpp"

extern "C" {
#include "lib/spare_memory.h"
}

namespace {

struct Settings {
	pfq::open_options open;
	pfq::join_options join;
	int group;
	unsigned threads;
	std::vector<unsigned> cpus;
	std::string filter, file;
	Seconds duration;
	bool json;
};

po::options_description described()
{
	po::options_description options("Options", 100);

	// clang-format off
	options.add_options()
		("interface,i", po::value<Arguments>()->value_name("DEV"),
		 "a device, one hardware queue (eth0/3) or 'any'; may be repeated")
		("program,p", takes("PROGRAM"), "pfq-lang, or @FILE (default: inner steer_flow)")
		("group,g", takes("ID"), "create or join this shared group, 0-65535")
		("observe", "get a copy of that running group's packets, and take no share")
		("threads,t", takes("N"), "reader threads, each with a socket (default 1)")
		("write,w", takes("FILE"), "write pcap there, or to standard output for '-'")
		("duration,d", takes("SECONDS"), "stop after this long (default: on SIGINT or SIGTERM)")
		("snaplen,s", takes("BYTES"), "keep this much of each frame (default: all)")
		("filter,f", takes("EXPRESSION"), "a pcap filter, applied after steering")
		("cpus", takes("LIST"), "pin the threads to these CPUs in turn, as in 2,4-6")
		("ingress", takes("PATH"), "insist on a receive path: tap, driver or xdp (default auto)")
		("direction", takes("WHICH"), "in, out or both (default in)")
		("timestamps", takes("MODE"), "none, batch, spread, packet or adapter (default: packet with -w, else batch)")
		("queue-size", takes("BYTES"), "of each socket, 64K to 2G (default 8M)")
		("class", takes("LIST"), "join these classes (default 0; all with --observe)")
		("weight", takes("N"), "of each socket, 1-255 (default 1)")
		("key", takes("N"), "of the steering hash (default: PFQ_KEY, or random)")
		("exclusive", "keep all traffic from the host, but for what the program gives it")
		("no-promisc", "do not put the devices in promiscuous mode")
		("busy-poll", "spin, and never sleep")
		("immediate", "wake a thread at once, even with over 8 readers")
		("json", "print one JSON object a line");
	// clang-format on
	return options;
}

pfq::open_options open_options(const Options &options)
{
	const bool writing = options.has("write");
	const auto snaplen =
		options.number("snaplen", 0, writing ? max_file_snaplen : UINT32_MAX, 0);

	return {
		.queue_size =
			options.number("queue-size", PFQ_MIN_QUEUE_SIZE, PFQ_MAX_QUEUE_SIZE, 0),
		.snaplen = snaplen == 0 && writing ? max_file_snaplen :
						     static_cast<std::uint32_t>(snaplen),
		.timestamps = options.choice("timestamps",
					     { { "none", PFQ_TIME_NONE },
					       { "batch", PFQ_TIME_BATCH },
					       { "spread", PFQ_TIME_SPREAD },
					       { "packet", PFQ_TIME_PACKET },
					       { "adapter", PFQ_TIME_ADAPTER } },
					     writing ? PFQ_TIME_PACKET : PFQ_TIME_BATCH),
		.flags = (options.has("busy-poll") ? PFQ_OPEN_BUSY_POLL : 0) |
			 (options.has("immediate") ? PFQ_OPEN_IMMEDIATE : 0),
	};
}

pfq::join_options join_options(const Options &options)
{
	std::random_device random;
	pfq::join_options join{
		.sources = options.list("interface"),
		.key = hash_key(options, 0),
		.direction = options.choice("direction",
					    { { "in", PFQ_DIRECTION_IN },
					      { "out", PFQ_DIRECTION_OUT },
					      { "both", PFQ_DIRECTION_BOTH } },
					    PFQ_DIRECTION_DEFAULT),
		.host = options.has("exclusive") ? PFQ_HOST_EXCLUSIVE : PFQ_HOST_DEFAULT,
		.ingress = options.choice("ingress",
					  { { "auto", PFQ_INGRESS_AUTO },
					    { "tap", PFQ_INGRESS_TAP },
					    { "driver", PFQ_INGRESS_DRIVER },
					    { "xdp", PFQ_INGRESS_XDP } },
					  PFQ_INGRESS_AUTO),
		.promiscuous = !options.has("no-promisc"),
		.weight =
			static_cast<std::uint32_t>(options.number("weight", 1, PFQ_MAX_WEIGHT, 1)),
		.flags = options.has("observe") ? PFQ_JOIN_OBSERVE : 0U,
		.team = std::uniform_int_distribution<std::uint64_t>(1)(random),
	};

	for (const unsigned class_id : options.numbers("class", PFQ_CLASSES - 1))
		join.classes |= PFQ_CLASS_BIT(class_id);
	if (options.has("program")) {
		join.program = program_text(options.text("program"));
		pfq::check_program(join.program);
	}
	return join;
}

Settings settings_from(const Options &options)
{
	if (!options.has("interface") && !options.has("group"))
		throw UsageError("name a device with -i, or a running group with -g");
	if (options.has("observe") && !options.has("group"))
		throw UsageError("name the group to observe with -g");
	return {
		.open = open_options(options),
		.join = join_options(options),
		.group = options.has("group") ?
				 static_cast<int>(options.number("group", 0, PFQ_MAX_GROUP_ID, 0)) :
				 pfq::any_group,
		.threads = static_cast<unsigned>(options.number("threads", 1, PFQ_MAX_MEMBERS, 1)),
		.cpus = options.numbers("cpus", CPU_SETSIZE - 1),
		.filter = options.text("filter"),
		.file = options.text("write"),
		.duration = Seconds(options.positive("duration", ten_years, ten_years)),
		.json = options.has("json"),
	};
}

// Each queue is checked when it is made, but by then the others have taken what there was.
void check_memory(const Settings &settings)
{
	const std::uint64_t each =
		settings.open.queue_size != 0 ? settings.open.queue_size : PFQ_DEFAULT_QUEUE_SIZE;
	const std::uint64_t queues = settings.threads * each;
	const std::uint64_t huge = std::min(queues, huge_pages().free * huge_page_size);
	const std::uint64_t needed =
		queues - huge + (settings.file.empty() ? 0 : queues + Merger::budget);
	const std::uint64_t spare = pfq_memory_to_spare();

	if (needed > spare)
		throw std::runtime_error(
			"the queues and buffers of " + std::to_string(settings.threads) +
			" threads need " + std::to_string(needed >> 20) +
			" MiB of memory, and the host can spare " + std::to_string(spare >> 20) +
			"; lower --threads or --queue-size");
}

// A report must not keep the main thread from the signals and the clock.
bool is_writable(int descriptor, std::chrono::milliseconds patience = {})
{
	pollfd place{ .fd = descriptor, .events = POLLOUT };

	return poll(&place, 1, static_cast<int>(patience.count())) != 0;
}

class Capture {
public:
	explicit Capture(Settings settings) : settings_(std::move(settings)) {}
	Capture(const Capture &) = delete;
	Capture &operator=(const Capture &) = delete;

	// After a failure, a worker may be waiting for the file.
	~Capture()
	{
		if (file_)
			file_->call_off();
	}

	int run();

private:
	void open();
	void join();
	bool group_exists();
	void look_at_devices();
	void count_merged();
	void report_links();
	void report_paths();
	bool report_until_the_end();
	Sample finish();
	bool report_totals(const Sample &end);
	Sample sample();

	pfq::socket &first() { return workers_.front().socket(); }
	[[nodiscard]] bool own_group() const { return settings_.group == pfq::any_group; }
	[[nodiscard]] int out_fd() const
	{
		return settings_.file == "-" ? STDERR_FILENO : STDOUT_FILENO;
	}
	[[nodiscard]] std::ostream &out() const
	{
		return out_fd() == STDERR_FILENO ? std::cerr : std::cout;
	}

	Settings settings_;
	std::optional<Merger> file_;
	std::deque<Worker> workers_;
	int group_ = pfq::any_group;
	std::uint32_t paths_ = 0; // all that have been in use
	std::map<std::string, std::string> link_troubles_; // by device, as last reported
	std::set<std::string> devices_; // of the group, when last looked at
	std::map<std::string, std::uint64_t> merged_by_device_; // likewise, of every device
	std::uint64_t merged_ = 0;
	std::uint32_t explained_paths_ = 0;
	PathReasons path_reasons_;
	Ticker ticker_;
};

void Capture::open()
{
	const auto &cpus = settings_.cpus;

	check_memory(settings_);
	for (unsigned i = 0; i < settings_.threads; i++)
		workers_.emplace_back(settings_.open, cpus.empty() ?
							      std::nullopt :
							      std::optional(cpus[i % cpus.size()]));
	if (settings_.filter.empty())
		return;

	const PcapFilter filter(settings_.filter);

	for (Worker &worker : workers_)
		worker.socket().set_filter(filter.view());
}

bool Capture::group_exists()
{
	pfq_group_stats stats{};

	return !own_group() &&
	       pfq_get_group_stats(first().get(), settings_.group, &stats, sizeof(stats)) == 0;
}

// A group of our own gets its sources last, so that no flow starts on one thread and moves. It is
// paused meanwhile, or one device would fill the queues while another's link comes back.
void Capture::join()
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
			options.program = default_program;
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
void Capture::count_merged()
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

void Capture::look_at_devices()
{
	devices_ = devices_of_group(group_);
	count_merged();
	if (!is_writable(STDERR_FILENO))
		return;
	report_links();
	report_paths();
}

Sample Capture::sample()
{
	Sample now{ ticker_.elapsed().count(), group_, first().group_stats(group_), {} };

	now.group.paths = paths_ |= now.group.paths;
	now.merged = merged_;
	now.path_reasons = path_reasons_;
	for (const Worker &worker : workers_)
		now.threads.push_back(worker.sample());
	return now;
}

void Capture::report_links()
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
void Capture::report_paths()
{
	const std::uint32_t paths = first().group_stats(group_).paths;

	if (settings_.join.ingress == PFQ_INGRESS_TAP ||
	    std::exchange(explained_paths_, paths) == paths)
		return;
	for (const auto &[device, reason] : path_reasons(first(), devices_))
		if (std::exchange(path_reasons_[device], reason) != reason)
			std::cerr << "pfq: " + tap_notice(device, reason) + '\n';
}

// Returns false if the capture ended because there is no device left.
bool Capture::report_until_the_end()
{
	Sample before{ .threads = std::vector<Sample::Thread>(workers_.size()) };

	while (std::ranges::none_of(workers_, &Worker::failed) && !(file_ && file_->failed()) &&
	       out()) {
		const Ticker::Event event = ticker_.wait();

		if (event == Ticker::Event::end)
			break;
		if (event == Ticker::Event::second) {
			look_at_devices();
			if (!is_writable(out_fd()))
				continue;

			const Sample now = sample();

			print_rates(out(), settings_.json, before, now);
			before = now;
		} else if (first().group_stats(group_).devices == 0) {
			return false;
		}
	}
	return true;
}

// The flow of packets is stopped first, so that the totals balance and the file is complete.
Sample Capture::finish()
{
	count_merged();
	// A source whose device has gone is already unbound.
	if (own_group())
		for (const std::string &source : settings_.join.sources)
			pfq_unbind(first().get(), group_, source.c_str());

	Sample end = sample();

	for (Worker &worker : workers_)
		worker.socket().leave(group_);
	for (Worker &worker : workers_)
		worker.stop();
	if (file_)
		file_->finish();
	for (std::size_t i = 0; i < workers_.size(); i++) {
		workers_[i].finish();
		end.threads[i] = workers_[i].sample();
		end.unwritten += file_ ? end.threads[i].packets : 0;
	}
	end.unwritten -= file_ ? file_->written() : 0;
	return end;
}

// Returns false if they could not go where they belong.
bool Capture::report_totals(const Sample &end)
{
	if (is_writable(out_fd(), std::chrono::seconds(3))) {
		print_totals(out(), settings_.json, end);
		return true;
	}
	if (is_writable(STDERR_FILENO)) {
		std::cerr << "pfq: standard output is not being read, so the totals are here\n";
		print_totals(std::cerr, settings_.json, end);
	}
	return false;
}

int Capture::run()
{
	open();
	count_merged(); // with no devices yet, so that earlier frames do not count
	join();
	// Only now, so that a capture that is refused does not empty an existing file.
	if (!settings_.file.empty())
		file_.emplace(settings_.file, settings_.open.snaplen, settings_.threads);

	ticker_.start(settings_.duration);
	for (unsigned i = 0; i < workers_.size(); i++)
		workers_[i].start(i, file_ ? &*file_ : nullptr);
	look_at_devices();
	std::cerr << "pfq: capturing in group " + std::to_string(group_) + " on the " +
			     paths_in_use(sample().group) + " path\n";

	const bool devices_remain = report_until_the_end();
	const bool reported = report_totals(finish());

	if (!reported && !is_writable(STDERR_FILENO))
		return 1;
	if (file_ && file_->left_out() != 0)
		std::cerr << "pfq: " + std::to_string(file_->left_out()) +
				     " messages of netlink, CAN or the like have no Ethernet form "
				     "and were not "
				     "written; 'pfq exec -- tcpdump -i any' writes them\n";
	if (file_)
		file_->throw_failure();
	return devices_remain && reported ? 0 : 1;
}

} // namespace

int capture_command(const Arguments &arguments)
{
	const auto options = Options::parse(
		arguments,
		"pfq capture -i DEV [OPTION]...\n\n"
		"Prints each thread's rates every second, and the totals at the end.",
		described());

	return options ? Capture(settings_from(*options)).run() : 0;
}
