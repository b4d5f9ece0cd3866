// SPDX-License-Identifier: GPL-2.0-only OR MIT
// libpfq for C++20. Each call is its namesake in <pfq/pfq.h>, less any "get" (erase is
// pfq_map_delete), and throws pfq::error where that would fail.
#pragma once

#include <pfq/pfq.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <system_error>
#include <vector>

namespace pfq {

// what() is libpfq's message, and code() the errno.
class error : public std::system_error {
public:
	error(int code, const char *message)
		: std::system_error(code, std::generic_category()), message_(message)
	{
	}

	[[nodiscard]] const char *what() const noexcept override { return message_.what(); }

private:
	std::runtime_error message_; // a string that is copied without throwing
};

namespace detail {

inline int checked(int result)
{
	if (result < 0)
		throw error(-result, pfq_last_error());
	return result;
}

} // namespace detail

// The captured bytes of a frame, and what is known about it.
class packet : public std::span<const std::uint8_t> {
public:
	using time_point = std::chrono::sys_time<std::chrono::nanoseconds>;

	explicit packet(const pfq_packet *header)
		: span(pfq_packet_data(header), header->caplen), header_(header)
	{
	}

	[[nodiscard]] const pfq_packet &header() const { return *header_; }
	[[nodiscard]] std::size_t wire_size() const { return header_->len; }
	[[nodiscard]] bool outgoing() const { return (header_->flags & PFQ_PACKET_OUTGOING) != 0; }
	[[nodiscard]] time_point time() const
	{
		return time_point(std::chrono::nanoseconds(header_->time_ns));
	}

private:
	const pfq_packet *header_;
};

// A range of packets, valid until its socket's next read.
class batch {
public:
	class iterator {
	public:
		using iterator_concept = std::forward_iterator_tag;
		using iterator_category = std::input_iterator_tag;
		using value_type = packet;
		using difference_type = std::ptrdiff_t;

		iterator() = default;
		explicit iterator(pfq_batch packets) : rest_(packets) {}

		packet operator*() const
		{
			pfq_batch rest = rest_;
			return packet(pfq_next(&rest));
		}

		bool operator==(const iterator &other) const
		{
			return ended() ? other.ended() :
					 !other.ended() && rest_.next == other.rest_.next;
		}

		iterator &operator++()
		{
			pfq_next(&rest_);
			return *this;
		}

		iterator operator++(int)
		{
			const iterator before = *this;
			++*this;
			return before;
		}

	private:
		[[nodiscard]] bool ended() const { return rest_.next >= rest_.end; }

		pfq_batch rest_{};
	};

	batch() = default;
	batch(pfq_batch packets, std::size_t size) : packets_(packets), size_(size) {}

	[[nodiscard]] iterator begin() const { return iterator(packets_); }
	[[nodiscard]] static iterator end() { return {}; }
	[[nodiscard]] std::size_t size() const { return size_; }
	[[nodiscard]] bool empty() const { return size_ == 0; }

private:
	pfq_batch packets_{};
	std::size_t size_ = 0;
};

// Classic BPF that the caller owns: struct sock_filter, or libpcap's struct bpf_insn.
struct filter_view {
	const sock_filter *insns = nullptr;
	std::size_t count = 0;
};

struct open_options {
	std::size_t queue_size = 0;
	std::uint32_t snaplen = 0;
	pfq_timestamps timestamps = PFQ_TIME_DEFAULT;
	std::uint64_t flags = 0;
};

struct join_options {
	std::vector<std::string> sources{};
	std::string program{};
	std::uint64_t key = 0;
	pfq_policy policy = PFQ_POLICY_DEFAULT;
	pfq_direction direction = PFQ_DIRECTION_DEFAULT;
	pfq_host host = PFQ_HOST_DEFAULT;
	pfq_ingress ingress = PFQ_INGRESS_AUTO;
	bool promiscuous = false;
	std::uint32_t weight = 0;
	std::uint64_t classes = 0;
	filter_view filter{};
	std::uint32_t flags = 0; // PFQ_JOIN_*
	std::uint64_t team = 0;
};

struct path_info {
	pfq_ingress path;
	std::string reason; // why it is the tap, and the cure; else empty
};

struct lane_options {
	std::size_t queue_size = 0;
	bool thread = false;
	std::optional<unsigned int> cpu{}; // of the thread
};

struct send_options {
	std::chrono::steady_clock::time_point time{};
	std::uint32_t count = 1;
	bool wait = true; // for room
};

inline constexpr int any_group = PFQ_GROUP_ANY;
inline constexpr std::chrono::milliseconds forever{ -1 };

inline void check_program(const std::string &program)
{
	detail::checked(pfq_check_program(program.c_str()));
}

// Nothing for a frame that is not IP, is cut short or is a later fragment.
inline std::optional<pfq_map_key> frame_key(std::span<const std::uint8_t> frame,
					    unsigned int flags = 0)
{
	pfq_map_key key{};
	const int result = pfq_frame_key(frame.data(), frame.size(), flags, &key);

	if (result == -ENODATA)
		return std::nullopt;
	detail::checked(result);
	return key;
}

// The registers of one key of a distinct map.
struct sketch {
	std::array<std::uint8_t, PFQ_REGISTERS> registers{};

	void merge(const sketch &other)
	{
		pfq_distinct_merge(registers.data(), other.registers.data());
	}
	[[nodiscard]] std::uint64_t count() const { return pfq_distinct_count(registers.data()); }
};

// A set of a group's program, for as long as the socket is open. The calls are pfq_set_add() and
// so on. Entries are the text of a list.
class set {
public:
	set(pfq_socket *socket, int group, std::string name)
		: socket_(socket), group_(group), name_(std::move(name))
	{
	}

	// NOLINTBEGIN(modernize-use-nodiscard)
	std::size_t add(const std::string &entries) const { return change(pfq_set_add, entries); }
	std::size_t erase(const std::string &entries) const
	{
		return change(pfq_set_delete, entries);
	}
	void load(const std::string &entries) const { change(pfq_set_load, entries); }

	[[nodiscard]] std::vector<std::string> list() const
	{
		std::vector<std::string> all;
		const auto keep = [](const char *entry, void *to) noexcept {
			try {
				static_cast<decltype(all) *>(to)->emplace_back(entry);
			} catch (const std::bad_alloc &) {
				return 1;
			}
			return 0;
		};

		if (detail::checked(pfq_set_list(socket_, group_, name_.c_str(), keep, &all)) != 0)
			throw std::bad_alloc();
		return all;
	}

private:
	std::size_t change(decltype(pfq_set_add) *call, const std::string &entries) const
	{
		if (entries.find('\0') != std::string::npos)
			throw error(EINVAL, "the list has NUL bytes, so it is UTF-16 or not text");
		return static_cast<std::size_t>(
			detail::checked(call(socket_, group_, name_.c_str(), entries.c_str())));
	}
	// NOLINTEND(modernize-use-nodiscard)

	pfq_socket *socket_;
	int group_;
	std::string name_;
};

// A map of a group's program, for as long as the socket is open. The calls are pfq_map_lookup()
// and so on, but take any number of entries.
class map {
public:
	using entries = std::span<pfq_map_entry>;

	map(pfq_socket *socket, int group, std::string name)
		: socket_(socket), group_(group), name_(std::move(name))
	{
	}

	void lookup(entries all) const { in_batches(pfq_map_lookup, all); }
	void set(std::span<const pfq_map_entry> all) const { in_batches(pfq_map_set, all); }
	void erase(entries all) const { in_batches(pfq_map_delete, all); }

	[[nodiscard]] std::uint64_t lookup(const pfq_map_key &key) const
	{
		return for_one(pfq_map_lookup, key, 0);
	}

	void set(const pfq_map_key &key, std::uint64_t value) const
	{
		(void)for_one(pfq_map_set, key, value);
	}

	// Returns the last value.
	std::uint64_t erase(const pfq_map_key &key) const // NOLINT(modernize-use-nodiscard)
	{
		return for_one(pfq_map_delete, key, 0);
	}

	[[nodiscard]] sketch registers(const pfq_map_key &key) const
	{
		pfq_map_entry entry{ key, 0, 0, 0 };
		sketch found;

		detail::checked(pfq_map_registers(socket_, group_, name_.c_str(), &entry, 1,
						  found.registers.data()));
		return found;
	}

	// Calls visit(const pfq_map_entry &) for each entry.
	template <typename Visit>
	void walk(Visit visit) const
	{
		std::vector<pfq_map_entry> some(1024);
		std::uint64_t cursor = 0;

		while (const int count = detail::checked(pfq_map_walk(
			       socket_, group_, name_.c_str(), &cursor, some.data(), some.size())))
			std::for_each_n(some.cbegin(), count, std::ref(visit));
	}

private:
	template <typename Call, typename Entry>
	void in_batches(Call call, std::span<Entry> rest) const
	{
		do
			rest = rest.subspan(static_cast<std::size_t>(detail::checked(
				call(socket_, group_, name_.c_str(), rest.data(),
				     std::min<std::size_t>(rest.size(), PFQ_MAX_MAP_BATCH)))));
		while (!rest.empty());
	}

	template <typename Call>
	[[nodiscard]] std::uint64_t for_one(Call call, const pfq_map_key &key,
					    std::uint64_t value) const
	{
		pfq_map_entry entry{ key, value, 0, 0 };

		in_batches(call, entries(&entry, 1));
		return entry.value;
	}

	pfq_socket *socket_;
	int group_;
	std::string name_;
};

class socket {
public:
	explicit socket(const open_options &options = {})
	{
		pfq_open_opts opts{};
		pfq_socket *opened = nullptr;

		opts.size = sizeof(opts);
		opts.queue_size = options.queue_size;
		opts.snaplen = options.snaplen;
		opts.timestamps = options.timestamps;
		opts.flags = options.flags;
		detail::checked(pfq_open(&opts, &opened));
		handle_.reset(opened);
	}

	[[nodiscard]] pfq_socket *get() const { return handle_.get(); }
	[[nodiscard]] int fd() const { return pfq_fd(get()); }

	// Returns the group's id.
	int join(int group, const join_options &options = {})
	{
		std::vector<const char *> sources;
		pfq_join_opts opts{};

		sources.reserve(options.sources.size() + 1);
		for (const std::string &source : options.sources)
			sources.push_back(source.c_str());
		sources.push_back(nullptr);

		opts.size = sizeof(opts);
		opts.sources = sources.data();
		opts.program = or_null(options.program);
		opts.key = options.key;
		opts.policy = options.policy;
		opts.direction = options.direction;
		opts.host = options.host;
		opts.ingress = options.ingress;
		opts.flags = options.flags | (options.promiscuous ? PFQ_JOIN_PROMISC : 0);
		opts.weight = options.weight;
		opts.classes = options.classes;
		opts.filter = options.filter.insns;
		opts.team = options.team;
		opts.filter_len = options.filter.count;
		return detail::checked(pfq_join(handle_.get(), group, &opts));
	}

	void leave(int group) { detail::checked(pfq_leave(handle_.get(), group)); }

	void set_weight(int group, unsigned int weight)
	{
		detail::checked(pfq_set_weight(handle_.get(), group, weight));
	}

	void set_classes(int group, std::uint64_t classes)
	{
		detail::checked(pfq_set_classes(handle_.get(), group, classes));
	}

	void bind(int group, const std::string &source, unsigned int flags = 0)
	{
		detail::checked(pfq_bind(handle_.get(), group, source.c_str(), flags));
	}

	void unbind(int group, const std::string &source)
	{
		detail::checked(pfq_unbind(handle_.get(), group, source.c_str()));
	}

	// An empty string removes the program.
	void set_program(int group, const std::string &program)
	{
		detail::checked(pfq_set_program(handle_.get(), group, or_null(program)));
	}

	void pause(int group) { detail::checked(pfq_pause(handle_.get(), group)); }
	void resume(int group) { detail::checked(pfq_resume(handle_.get(), group)); }

	void set_filter(filter_view filter)
	{
		detail::checked(pfq_set_filter(handle_.get(), filter.insns, filter.count));
	}

	void set_group_filter(int group, filter_view filter)
	{
		detail::checked(
			pfq_set_group_filter(handle_.get(), group, filter.insns, filter.count));
	}

	// The batch is empty after a timeout, a signal or wake().
	batch read(std::chrono::milliseconds timeout = forever)
	{
		const auto limit =
			std::clamp<std::chrono::milliseconds::rep>(timeout.count(), -1, INT32_MAX);
		pfq_batch packets{};
		const int count = pfq_read(handle_.get(), &packets, static_cast<int>(limit));

		if (count == -EINTR)
			return {};
		return { packets, static_cast<std::size_t>(detail::checked(count)) };
	}

	void wake() const noexcept { pfq_wake(get()); }

	void add_lane(const std::string &device, const lane_options &options = {})
	{
		pfq_lane_opts opts{};

		opts.size = sizeof(opts);
		opts.queue_size = options.queue_size;
		opts.flags = (options.thread ? PFQ_LANE_THREAD : 0) |
			     (options.cpu ? PFQ_LANE_PINNED : 0);
		opts.cpu = options.cpu.value_or(0);
		detail::checked(pfq_add_lane(handle_.get(), device.c_str(), &opts));
	}

	// False if there was no room and it was not to wait. Unlike the C calls, this and flush()
	// wait on after a signal.
	bool send(std::span<const std::uint8_t> frame, const send_options &options = {})
	{
		const std::uint64_t time =
			options.time.time_since_epoch() / std::chrono::nanoseconds(1);
		int result = 0;

		do
			result = pfq_send_at(handle_.get(), frame.data(), frame.size(), time,
					     options.count, options.wait ? 0 : PFQ_SEND_NONBLOCK);
		while (result == -EINTR);
		return result != -EAGAIN && detail::checked(result) == 0;
	}

	void flush()
	{
		int result = 0;

		do
			result = pfq_flush(handle_.get());
		while (result == -EINTR);
		detail::checked(result);
	}

	void cancel() const { detail::checked(pfq_cancel(get())); }

	void set_egress(const std::string &device)
	{
		detail::checked(pfq_set_egress(handle_.get(), device.c_str()));
	}

	[[nodiscard]] pfq_socket_stats stats() const
	{
		pfq_socket_stats stats{};

		detail::checked(pfq_get_stats(get(), &stats, sizeof(stats)));
		return stats;
	}

	[[nodiscard]] pfq_group_stats group_stats(int group) const
	{
		pfq_group_stats stats{};

		detail::checked(pfq_get_group_stats(get(), group, &stats, sizeof(stats)));
		return stats;
	}

	[[nodiscard]] pfq::map map(int group, const std::string &name) const
	{
		return { get(), group, name };
	}

	[[nodiscard]] pfq::set set(int group, const std::string &name) const
	{
		return { get(), group, name };
	}

	// Of each map, or each set, of the group's program.
	[[nodiscard]] std::vector<pfq_map_stats> map_stats(int group) const
	{
		return all_stats(pfq_get_map_stats, group);
	}

	[[nodiscard]] std::vector<pfq_set_stats> set_stats(int group) const
	{
		return all_stats(pfq_get_set_stats, group);
	}

	[[nodiscard]] path_info explain_path(const std::string &device) const
	{
		std::string text(PFQ_MESSAGE_SIZE, '\0');
		const int path = detail::checked(
			pfq_explain_path(get(), device.c_str(), text.data(), text.size()));

		text.resize(text.find('\0'));
		return { static_cast<pfq_ingress>(path), text };
	}

	[[nodiscard]] std::string program(int group) const
	{
		std::string text;

		// It can be replaced by a longer one between two calls.
		for (std::size_t room = 0;; room = text.size()) {
			text.resize(static_cast<std::size_t>(detail::checked(
				pfq_get_program(get(), group, text.data(), room + 1))));
			if (text.size() <= room)
				return text;
		}
	}

private:
	struct closer {
		void operator()(pfq_socket *handle) const { pfq_close(handle); }
	};

	template <typename Stats>
	std::vector<Stats> all_stats(int (*call)(const pfq_socket *, int, unsigned int, Stats *,
						 std::size_t),
				     int group) const
	{
		std::vector<Stats> all;
		Stats stats{};

		for (unsigned int index = 0;; index++) {
			const int result = call(get(), group, index, &stats, sizeof(stats));

			if (result == -ERANGE)
				return all;
			detail::checked(result);
			all.push_back(stats);
		}
	}

	static const char *or_null(const std::string &text)
	{
		return text.empty() ? nullptr : text.c_str();
	}

	std::unique_ptr<pfq_socket, closer> handle_;
};

} // namespace pfq
