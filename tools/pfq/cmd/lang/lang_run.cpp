// SPDX-License-Identifier: GPL-2.0-only OR MIT
// pfq lang run: the module's engine on capture files.
#include <filesystem>
#include <iomanip>
#include <iostream>
#include <unordered_set>

#include "cmd/commands.hpp"
#include "cmd/lang/explain.hpp"
#include "engine/offline_group.hpp"
#include "model/fallbacks.hpp"
#include "model/map_report.hpp"
#include "util/pcap_file.hpp"

namespace {

constexpr unsigned bar_width = 12;

// A socket's queue holds a batch of so many bytes, and with it the records' headers and padding.
constexpr std::size_t batch_bytes = max_file_snaplen;
static_assert(batch_bytes + PFQ_BATCH_MAX * (sizeof(pfq_packet) + PFQ_PACKET_ALIGN) <=
	      OfflineSocket::default_half);

struct Socket {
	std::uint64_t packets = 0, bytes = 0;
	std::unordered_set<std::uint32_t> flows;
	std::optional<PcapWriter> file;
};

// "out.pcap" gives out-0.pcap; a name with {} has the number there.
std::filesystem::path split_name(std::string pattern, unsigned socket)
{
	const std::filesystem::path path = pattern;

	if (const auto at = pattern.find("{}"); at != std::string::npos)
		return pattern.replace(at, 2, std::to_string(socket));
	return path.parent_path() / (path.stem().string() + "-" + std::to_string(socket) +
				     (path.has_extension() ? path.extension().string() : ".pcap"));
}

boost::json::array causes_in(const pfq_local &local)
{
	FallbackCounts counts;

	for (const std::uint64_t word : local.fallbacks.causes)
		if (word != 0)
			counts[pfq_fallback_cause(word)] = word >> PFQ_FALLBACK_SHIFT;
	return fallbacks_to_json(counts);
}

class Run {
public:
	Run(const Options &options, const PcapReader &reader);

	void take(const FileFrame &frame);
	void finish();

	// Runs on the frames before that one, and explains it.
	void explain(PcapReader &reader, std::uint64_t number);

private:
	void open_outputs(const std::string &pattern, const PcapReader &reader);
	void run_batch();
	void count(const OfflineGroup::Outcome &outcome, std::uint32_t flow);
	void print_trace(const OfflineGroup::Outcome &outcome) const;
	void print_summary() const;
	void print_state() const;

	OfflineGroup group_;
	OfflineGroup flows_{ "inner steer_flow", 1 }; // its hash names the connection
	std::vector<Socket> sockets_;
	bool trace_;
	std::vector<std::uint8_t> bytes_; // of the batch; it never grows past its first capacity
	std::vector<pfq_frame> frames_;
	std::vector<u64> times_;
	std::size_t largest_;
	std::uint64_t seen_ = 0, to_host_ = 0;
	std::array<std::uint64_t, PFQ_MAX_DESTINATIONS> forwarded_{};
};

Run::Run(const Options &options, const PcapReader &reader)
	: group_(program_text(options.text("PROGRAM")), hash_key(options, 1)),
	  sockets_(options.number("sockets", 1, PFQ_MAX_MEMBERS, 1)), trace_(options.has("trace")),
	  largest_(options.number("largest", 1, most_largest_entries, 0))
{
	std::uint64_t classes = options.has("class") ? 0 : PFQ_CLASS_BIT(PFQ_CLASS_DEFAULT);

	for (const unsigned class_id : options.numbers("class", PFQ_CLASS_CONTROL - 1))
		classes |= PFQ_CLASS_BIT(class_id);
	for (unsigned member = 0; member < sockets_.size(); member++) {
		group_.set_member(member, 1, classes);
		group_.socket(member).receiver().timestamps = PFQ_TIME_PACKET;
	}
	bytes_.reserve(batch_bytes);
	if (options.has("write"))
		open_outputs(options.text("write"), reader);
}

// Every name is checked before any file is emptied.
void Run::open_outputs(const std::string &pattern, const PcapReader &reader)
{
	for (unsigned member = 0; member < sockets_.size(); member++)
		if (const std::string path = split_name(pattern, member); reader.reads(path))
			throw std::runtime_error("-w would overwrite " + path +
						 ", which is being read");
	for (unsigned member = 0; member < sockets_.size(); member++)
		sockets_[member].file.emplace(split_name(pattern, member), max_file_snaplen);
}

void Run::take(const FileFrame &frame)
{
	if (frames_.size() == PFQ_BATCH_MAX || bytes_.size() + frame.bytes.size() > batch_bytes ||
	    !group_.is_near(frame.time_ns)) {
		run_batch();
		group_.set_time(frame.time_ns);
		flows_.set_time(frame.time_ns);
	}
	bytes_.insert(bytes_.end(), frame.bytes.begin(), frame.bytes.end());
	frames_.push_back(pfq_flat_frame(bytes_.data() + bytes_.size() - frame.bytes.size(),
					 frame.bytes.size(), frame.wire_size));
	times_.push_back(frame.time_ns);
}

void Run::run_batch()
{
	const std::vector<pfq_frame> frames = std::exchange(frames_, {});

	if (frames.empty())
		return;

	const auto outcomes = group_.run(frames, times_.data());
	const auto flows = trace_ ? outcomes : flows_.run(frames);

	for (std::size_t i = 0; i < frames.size(); i++)
		count(outcomes[i], flows[i].verdict.labels.hash);
	for (unsigned member = 0; member < sockets_.size(); member++) {
		Socket &socket = sockets_[member];

		for (const pfq::packet packet : group_.socket(member).read()) {
			socket.packets++;
			socket.bytes += packet.wire_size();
			if (socket.file)
				socket.file->write(
					{ packet, packet.header().len, packet.header().time_ns });
		}
	}
	bytes_.clear();
	times_.clear();
}

void Run::count(const OfflineGroup::Outcome &outcome, std::uint32_t flow)
{
	seen_++;
	to_host_ += outcome.to_host ? 1 : 0;
	for (unsigned i = 0; i < group_.program().forwards; i++)
		forwarded_[i] += outcome.destinations >> i & 1;
	if (trace_)
		return print_trace(outcome);
	for (const unsigned member : outcome.members)
		sockets_[member].flows.insert(flow);
}

void Run::print_trace(const OfflineGroup::Outcome &outcome) const
{
	char separator = '\t';

	std::cout << seen_;
	for (const unsigned member : outcome.members)
		std::cout << std::exchange(separator, ',') << member;
	std::cout << (outcome.members.empty() ? "\t-" : "")
		  << (outcome.to_host ? "\tkernel\n" : "\t-\n");
}

void Run::print_summary() const
{
	const auto values = [](const Socket &s) {
		return std::array<std::uint64_t, 3>{ s.packets, s.bytes, s.flows.size() };
	};
	const pfq_group_counts &counts = group_.counts();
	const pfq_local &local = counts.local;
	std::array<std::uint64_t, 3> most{ 1, 1, 1 };

	for (const Socket &socket : sockets_)
		std::ranges::transform(most, values(socket), most.begin(), std::ranges::max);
	std::cout << "socket" << std::setw(11) << "packets" << std::setw(12 + bar_width) << "bytes"
		  << std::setw(12 + bar_width) << "flows" << '\n';
	for (std::size_t member = 0; member < sockets_.size(); member++) {
		std::cout << std::setw(6) << member;
		for (std::size_t i = 0; i < most.size(); i++) {
			const std::uint64_t value = values(sockets_[member])[i];
			const std::size_t bar = (value * bar_width + most[i] - 1) / most[i];

			std::cout << ' ' << std::setw(10) << value << ' ' << std::string(bar, '#')
				  << std::string(i + 1 < most.size() ? bar_width - bar : 0, ' ');
		}
		std::cout << '\n';
	}

	std::cout << '\n'
		  << seen_ << " seen = " << counts.dropped << " dropped by the program + "
		  << counts.unclaimed << " steered to nobody + " << counts.steered << " steered\n";
	if (counts.unclaimed != 0)
		std::cout << "The program uses classes that the sockets are not in; --class joins "
			     "them.\n";
	if (group_.program().uses_host)
		std::cout << to_host_ << " given to the host\n";
	for (unsigned i = group_.program().forwards; i-- > 0;)
		std::cout << forwarded_[i] << " forwarded to "
			  << group_.program().destinations[i]->device << '\n';
	if (local.stray_fragments != 0)
		std::cout << local.stray_fragments << " fragments came without their first\n";
	if (local.fallbacks.total != 0)
		std::cout << describe_fallbacks(local.fallbacks.total, causes_in(local)) << '\n';
	for (unsigned i = 0; i < PFQ_COUNTERS; i++)
		if (local.counters[i] != 0)
			std::cout << "counter " << i << " = "
				  << static_cast<std::int64_t>(local.counters[i]) << '\n';
}

// As they are at the time of the last packet.
void Run::print_state() const
{
	boost::json::array maps;

	for (const auto &map : group_.maps()) {
		const pfq_map_stats stats = map->stats(group_.time());
		LargestEntries entries(largest_);

		maps.insert(maps.begin(), map_to_json(stats));
		if (largest_ == 0 || stats.keys == 0)
			continue;
		map->walk(group_.time(), std::ref(entries));
		maps.front().as_object()["largest"] = entries.to_json(stats);
	}
	print_maps("", maps);
}

void Run::finish()
{
	run_batch();
	for (Socket &socket : sockets_)
		if (socket.file)
			socket.file->flush();
	if (trace_)
		return;
	print_summary();
	print_state();
}

void Run::explain(PcapReader &reader, std::uint64_t number)
{
	for (std::uint64_t read = 0; read < number; read++) {
		const auto frame = reader.next();

		if (!frame)
			throw std::runtime_error("there is no packet " + std::to_string(number) +
						 ", since the input has " + std::to_string(read));
		if (read + 1 < number) {
			take(*frame);
			continue;
		}
		run_batch();
		group_.set_time(frame->time_ns);
		std::cout << "Packet " << number << " has " << frame->wire_size << " bytes.\n";
		explain_frame(group_, pfq_flat_frame(frame->bytes.data(), frame->bytes.size(),
						     frame->wire_size));
	}
}

po::options_description described()
{
	po::options_description options("Options", 100);

	// clang-format off
	options.add_options()
		("sockets", takes("N"), "members of the group (default 1)")
		("class", takes("LIST"), "the classes that they join, as in 0-2 (default 0)")
		("key", takes("N"), "of the steering hash (default: PFQ_KEY, or 1)")
		("largest", takes("N"), "list each map's N largest entries at the end")
		("trace", "print only a line for each packet: its number, its sockets, and 'kernel' or '-'")
		("explain", takes("N"), "print only how packet N was parsed, which functions it met and where it went")
		("write,w", takes("NAME"), "split the packets by socket: out.pcap gives out-0.pcap and so on");
	// clang-format on
	return options;
}

} // namespace

int lang_run_command(const Arguments &arguments)
{
	const auto options = Options::parse(
		arguments,
		"pfq lang run [OPTION]... PROGRAM FILE...\n\n"
		"Runs a program on capture files, with no module or privilege. A FILE is pcap or\n"
		"pcapng, plain or compressed with gzip or zstd; - is standard input.",
		described(), { "PROGRAM", "FILE..." });
	if (!options)
		return 0;

	if (options->has("explain") && (options->has("trace") || options->has("write")))
		throw UsageError("--explain is for one packet, and does not go with --trace or -w");

	PcapReader reader(options->list("FILE"));
	Run run(*options, reader);

	pfq_flat_frame_logger = [](const char *line) { std::cerr << line << '\n'; };

	if (options->has("explain")) {
		run.explain(reader, options->number("explain", 1, UINT64_MAX, 1));
		return 0;
	}
	// A file that is cut short is an error, but what it did hold is still reported.
	try {
		while (const auto frame = reader.next())
			run.take(*frame);
	} catch (const std::runtime_error &) {
		run.finish();
		throw;
	}
	run.finish();
	return 0;
}
