// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Capture files, read through the module's own engine.
#include "source.hpp"

#include <strings.h>
#include <unistd.h>

#include <mutex>

#include "engine/offline_feed.hpp"
#include "util/pcap_file.hpp"

namespace {

// A round ends once its records could fill this much, so they always fit the socket's queue.
constexpr std::size_t round_size = 128 << 10;
constexpr std::size_t record_overhead = sizeof(pfq_packet) + PFQ_PACKET_ALIGN;
constexpr std::size_t round_room = round_size + record_overhead + max_file_snaplen;
static_assert(round_room <= OfflineSocket::default_half);

struct Settings {
	std::vector<std::string> paths;
	std::string program, filter;
	std::uint32_t snaplen = 0;
	std::uint64_t key = 0, classes = 0;
};

// For the time that a pipe is empty. Only the main thread runs Python's handlers.
bool handle_signals_and_wait()
{
	if (gettid() != getpid())
		return true;

	const PyGILState_STATE state = PyGILState_Ensure();
	const int result = PyErr_CheckSignals();

	PyGILState_Release(state);
	if (result < 0)
		throw Raised();
	return true;
}

class Files {
public:
	explicit Files(const Settings &settings);

	// Returns how many packets of the next round have passed, or nothing after the last round.
	// A damaged file gives its whole packets, and then one call throws.
	std::optional<int> read(pfq_batch &packets);

	pfq_group_stats stats();
	std::vector<pfq_map_stats> map_stats();
	std::vector<pfq_map_entry> map_walk(const std::string &name);

private:
	void run_round();

	// Keeps another thread's look at statistics and maps out of a round. A signal handler may
	// look too.
	std::recursive_mutex mutex_;
	OfflineFeed feed_;
	OfflineGroup &group_ = feed_.group();
	PcapReader reader_;
	std::vector<std::uint8_t> bytes_ = std::vector<std::uint8_t>(round_room);
	std::exception_ptr failure_;
	bool ended_ = false;
};

Files::Files(const Settings &settings)
	: feed_(settings.program, settings.key, settings.classes, 1),
	  reader_(settings.paths, handle_signals_and_wait)
{
	pfq_receiver &receiver = group_.socket(0).receiver();

	if (settings.snaplen != 0)
		receiver.snaplen = std::min(receiver.snaplen, settings.snaplen);
	if (!settings.filter.empty())
		feed_.set_filter(PcapFilter(settings.filter).view());
}

// The reader's bytes last only until its next frame, and the engine takes many at once.
void Files::run_round()
{
	FileFrame frame{};

	for (std::size_t used = 0; used < round_size;
	     used += record_overhead + frame.bytes.size()) {
		ended_ = !reader_.next(frame);
		if (ended_)
			return;
		std::ranges::copy(frame.bytes, &bytes_[used]);
		feed_.add({ &bytes_[used], frame.bytes.size() }, frame.wire_size, frame.time_ns);
	}
}

std::optional<int> Files::read(pfq_batch &packets)
{
	const std::lock_guard lock(mutex_);

	if (failure_)
		std::rethrow_exception(std::exchange(failure_, nullptr));
	if (ended_)
		return std::nullopt;
	try {
		run_round();
	} catch (const Raised &) { // in the middle of a record
		ended_ = true;
		throw;
	} catch (const std::runtime_error &) {
		failure_ = std::current_exception();
		ended_ = true;
	}
	feed_.flush();

	const pfq::batch batch = group_.socket(0).read();

	for (const pfq::packet packet : batch) {
		if (packets.next == nullptr)
			packets.next = reinterpret_cast<const std::uint8_t *>(&packet.header());
		packets.end = packet.data() + packet.size();
	}
	return static_cast<int>(batch.size());
}

pfq_group_stats Files::stats()
{
	const std::lock_guard lock(mutex_);
	const pfq_group_counts &counts = group_.counts();
	pfq_group_stats stats{
		.seen = counts.dropped + counts.unclaimed + counts.steered,
		.dropped = counts.dropped,
		.unclaimed = counts.unclaimed,
		.steered = counts.steered,
		.stray_fragments = counts.local.stray_fragments,
		.fallbacks = counts.local.fallbacks.total,
	};

	std::ranges::copy(counts.local.counters, std::begin(stats.counters));
	return stats;
}

std::vector<pfq_map_stats> Files::map_stats()
{
	const std::lock_guard lock(mutex_);
	std::vector<pfq_map_stats> all;

	all.reserve(group_.maps().size());
	for (const auto &map : group_.maps())
		all.push_back(map->stats(group_.time()));
	return all;
}

std::vector<pfq_map_entry> Files::map_walk(const std::string &name)
{
	const std::lock_guard lock(mutex_);
	std::vector<pfq_map_entry> all;

	for (const auto &map : group_.maps()) {
		if (strcasecmp(map->get()->spec.name, name.c_str()) != 0)
			continue;
		map->walk(group_.time(), [&](const pfq_map_entry &entry) { all.push_back(entry); });
		return all;
	}
	throw pfq::error(ENOENT, ("the program uses no map called '" + name + "'").c_str());
}

PyObject *open_files(PyTypeObject *type, PyObject *arguments, PyObject * /*keywords*/)
{
	return guarded([&] {
		Settings settings;

		unpack(arguments, settings.paths, settings.program, settings.filter,
		       settings.snaplen, settings.key, settings.classes);
		return new_source(type,
				  unlocked([&] { return std::make_shared<Files>(settings); }));
	});
}

PyObject *read_batch(PyObject *self, PyObject * /*unused*/)
{
	return guarded([&] {
		Source &source = source_of(self);
		const Use use(source, &Source::reading);

		source.epoch++;
		while (source.handle) {
			pfq_batch packets{};
			const auto count = unlocked([&] { return use.as<Files>().read(packets); });

			if (!count || !source.handle)
				break;
			if (*count > 0)
				return new_batch(source, packets, *count);
			handle_signals();
		}
		return new_batch(source, {}, 0);
	});
}

PyMethodDef methods[] = {
	{ "close", close_source, METH_NOARGS },
	{ "read", read_batch, METH_NOARGS },
	{ "stats", method<&Files::stats>, METH_VARARGS },
	{ "map_stats", method<&Files::map_stats>, METH_VARARGS },
	{ "map_walk", method<&Files::map_walk>, METH_VARARGS },
	{},
};

} // namespace

void add_files_type(PyObject *module)
{
	add_type(module, "pfq._native.Files", sizeof(Source), 0,
		 { slot(Py_tp_new, open_files), slot(Py_tp_dealloc, free_source),
		   slot(Py_tp_methods, methods) });
}
