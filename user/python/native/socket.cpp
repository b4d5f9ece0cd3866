// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The calls of a socket. pfq/_socket.py gives them their names, defaults and types.
#include "source.hpp"

#include <cmath>

#include "util/pcap_file.hpp"

namespace {

using pfq::detail::checked;
using Entries = std::vector<pfq_map_entry>;
using Text = const std::string &;

// A signal that comes just before a wait, or during a busy poll, does not end it. So waits are no
// longer than this, and Python's handlers run between them.
constexpr double longest_wait_ms = 100;

// An empty expression stands for no filter.
class Filter {
public:
	explicit Filter(Text expression)
	{
		if (!expression.empty())
			compiled_.emplace(expression);
	}

	[[nodiscard]] pfq::filter_view view() const
	{
		return compiled_ ? compiled_->view() : pfq::filter_view{};
	}

private:
	std::optional<PcapFilter> compiled_;
};

PyObject *open_socket(PyTypeObject *type, PyObject *arguments, PyObject * /*keywords*/)
{
	return guarded([&] {
		pfq::open_options options;
		std::uint8_t timestamps = 0;

		unpack(arguments, options.queue_size, options.snaplen, timestamps, options.flags);
		options.timestamps = static_cast<pfq_timestamps>(timestamps);

		const auto socket =
			unlocked([&] { return std::make_shared<pfq::socket>(options); });

		return new_source(type, socket, socket->fd());
	});
}

double now_ms()
{
	const auto now = std::chrono::steady_clock::now().time_since_epoch();

	return std::chrono::duration<double, std::milli>(now).count();
}

PyObject *read_batch(PyObject *self, PyObject *timeout)
{
	return guarded([&] {
		Source &source = source_of(self);
		double deadline = INFINITY;

		if (timeout != Py_None) {
			double seconds = 0;

			from_python(timeout, seconds);
			if (std::isnan(seconds) || seconds < 0)
				fail(PyExc_ValueError, "a timeout is None, or 0 or more seconds");
			deadline = now_ms() + seconds * 1000;
		}

		const Use use(source, &Source::reading);
		pfq_socket *socket = use.as<pfq::socket>().get();

		source.epoch++;
		while (source.handle) {
			const double left = timeout == Py_None ? deadline : deadline - now_ms();
			const int wait = source.stopped ? 0 :
							  static_cast<int>(std::ceil(std::clamp(
								  left, 0.0, longest_wait_ms)));
			pfq_batch packets{};
			const int count =
				unlocked([&] { return pfq_read(socket, &packets, wait); });

			if (!source.handle) // another thread has closed it, so the queue is about
					    // to go
				break;
			if (count != -EINTR && (checked(count) > 0 || wait == 0))
				return new_batch(source, packets, count);
			handle_signals();
		}
		return new_batch(source, {}, 0);
	});
}

PyObject *stop(PyObject *self, PyObject * /*unused*/)
{
	Source &source = source_of(self);

	source.stopped = true;
	if (source.handle && !is_inherited(source))
		static_cast<pfq::socket *>(source.handle.get())->wake();
	return Py_NewRef(Py_None);
}

// Repeats a call without the GIL until no signal interrupts it.
template <typename Call>
int patiently(Call call)
{
	for (;;) {
		const int result = unlocked(call);

		if (result != -EINTR)
			return result;
		handle_signals();
	}
}

// A lane nearly always has room, and then giving up the GIL would cost more than the copy.
PyObject *send_frame(PyObject *self, PyObject *arguments)
{
	return guarded([&] {
		Bytes frame;
		std::uint64_t time_ns = 0;
		std::uint32_t count = 0;
		bool wait = false;

		unpack(arguments, frame, time_ns, count, wait);

		const Use use(source_of(self), &Source::sending);
		const auto send = [&](unsigned flags) {
			return pfq_send_at(use.as<pfq::socket>().get(), frame.content.data(),
					   frame.content.size(), time_ns, count, flags);
		};
		int result = send(PFQ_SEND_NONBLOCK);

		if (result == -EINTR || (result == -EAGAIN && wait))
			result = patiently([&] { return send(wait ? 0 : PFQ_SEND_NONBLOCK); });
		if (result == -EAGAIN)
			return Py_NewRef(Py_False);
		checked(result);
		return Py_NewRef(Py_True);
	});
}

PyObject *flush(PyObject *self, PyObject * /*unused*/)
{
	return guarded([&] {
		const Use use(source_of(self), &Source::sending);

		checked(patiently([&] { return pfq_flush(use.as<pfq::socket>().get()); }));
		return Py_NewRef(Py_None);
	});
}

int join(pfq::socket &socket, int group, const std::vector<std::string> &sources, Text program,
	 Text expression, std::uint64_t key, std::uint8_t policy, std::uint8_t direction,
	 bool exclusive, std::uint8_t ingress, std::uint32_t flags, std::uint32_t weight,
	 std::uint64_t classes, std::uint64_t team)
{
	const Filter filter(expression);

	return socket.join(group, { .sources = sources,
				    .program = program,
				    .key = key,
				    .policy = static_cast<pfq_policy>(policy),
				    .direction = static_cast<pfq_direction>(direction),
				    .host = exclusive ? PFQ_HOST_EXCLUSIVE : PFQ_HOST_DEFAULT,
				    .ingress = static_cast<pfq_ingress>(ingress),
				    .weight = weight,
				    .classes = classes,
				    .filter = filter.view(),
				    .flags = flags,
				    .team = team });
}

void set_filter(pfq::socket &socket, Text expression)
{
	socket.set_filter(Filter(expression).view());
}

void set_group_filter(pfq::socket &socket, int group, Text expression)
{
	socket.set_group_filter(group, Filter(expression).view());
}

void add_lane(pfq::socket &socket, Text device, std::size_t queue_size, bool thread, bool pinned,
	      unsigned cpu)
{
	socket.add_lane(device, { queue_size, thread, pinned ? std::optional(cpu) : std::nullopt });
}

template <void (pfq::map::*call)(pfq::map::entries) const>
std::vector<std::uint64_t> map_values(pfq::socket &socket, int group, Text name, Entries entries)
{
	std::vector<std::uint64_t> values(entries.size());

	(socket.map(group, name).*call)(entries);
	std::ranges::transform(entries, values.begin(), &pfq_map_entry::value);
	return values;
}

void map_set(pfq::socket &socket, int group, Text name, const Entries &entries)
{
	socket.map(group, name).set(entries);
}

Entries map_walk(pfq::socket &socket, int group, Text name)
{
	Entries all;

	socket.map(group, name).walk([&](const pfq_map_entry &entry) { all.push_back(entry); });
	return all;
}

Bytes map_registers(pfq::socket &socket, int group, Text name, const pfq_map_entry &entry)
{
	const pfq::sketch sketch = socket.map(group, name).registers(entry.key);

	return { { sketch.registers.begin(), sketch.registers.end() } };
}

template <auto call>
int change_set(pfq::socket &socket, int group, Text name, Text entries)
{
	return checked(call(socket.get(), group, name.c_str(), entries.c_str()));
}

std::vector<std::string> set_list(pfq::socket &socket, int group, Text name)
{
	return socket.set(group, name).list();
}

PyMethodDef methods[] = {
	{ "close", close_source, METH_NOARGS },
	{ "read", read_batch, METH_O },
	{ "stop", stop, METH_NOARGS },
	{ "send", send_frame, METH_VARARGS },
	{ "flush", flush, METH_NOARGS },
	{ "add_lane", method<add_lane, &Source::sending>, METH_VARARGS },
	{ "fd", method<&pfq::socket::fd>, METH_VARARGS },
	{ "leave", method<&pfq::socket::leave>, METH_VARARGS },
	{ "bind", method<&pfq::socket::bind>, METH_VARARGS },
	{ "unbind", method<&pfq::socket::unbind>, METH_VARARGS },
	{ "pause", method<&pfq::socket::pause>, METH_VARARGS },
	{ "resume", method<&pfq::socket::resume>, METH_VARARGS },
	{ "program", method<&pfq::socket::program>, METH_VARARGS },
	{ "set_program", method<&pfq::socket::set_program>, METH_VARARGS },
	{ "set_weight", method<&pfq::socket::set_weight>, METH_VARARGS },
	{ "set_classes", method<&pfq::socket::set_classes>, METH_VARARGS },
	{ "set_egress", method<&pfq::socket::set_egress>, METH_VARARGS },
	{ "cancel", method<&pfq::socket::cancel>, METH_VARARGS },
	{ "explain_path", method<&pfq::socket::explain_path>, METH_VARARGS },
	{ "stats", method<&pfq::socket::stats>, METH_VARARGS },
	{ "group_stats", method<&pfq::socket::group_stats>, METH_VARARGS },
	{ "map_stats", method<&pfq::socket::map_stats>, METH_VARARGS },
	{ "set_stats", method<&pfq::socket::set_stats>, METH_VARARGS },
	{ "join", method<join>, METH_VARARGS },
	{ "set_filter", method<set_filter>, METH_VARARGS },
	{ "set_group_filter", method<set_group_filter>, METH_VARARGS },
	{ "map_set", method<map_set>, METH_VARARGS },
	{ "map_walk", method<map_walk>, METH_VARARGS },
	{ "map_registers", method<map_registers>, METH_VARARGS },
	{ "set_list", method<set_list>, METH_VARARGS },
	{ "map_lookup", method<map_values<&pfq::map::lookup>>, METH_VARARGS },
	{ "map_delete", method<map_values<&pfq::map::erase>>, METH_VARARGS },
	{ "set_add", method<change_set<pfq_set_add>>, METH_VARARGS },
	{ "set_delete", method<change_set<pfq_set_delete>>, METH_VARARGS },
	{ "set_load", method<change_set<pfq_set_load>>, METH_VARARGS },
	{},
};

} // namespace

void add_socket_type(PyObject *module)
{
	add_type(module, "pfq._native.Socket", sizeof(Source), 0,
		 { slot(Py_tp_new, open_socket), slot(Py_tp_dealloc, free_source),
		   slot(Py_tp_methods, methods) });
}
