// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "convert.hpp"

#include <cstring>

namespace {

// A dictionary that becomes the keyword arguments of a class of pfq._stats.
class Fields {
public:
	template <typename Value>
	Fields &add(const char *name, const Value &value)
	{
		if (PyDict_SetItemString(fields_.get(), name, to_python(value).get()) < 0)
			throw Raised();
		return *this;
	}

	Object done() { return std::move(fields_); }

private:
	Object fields_{ PyDict_New() };
};

// An IPv4 address fills only the start of its field.
void copy_address(const Bytes &address, std::span<std::uint8_t> field)
{
	if (address.content.size() > field.size())
		fail(PyExc_ValueError, "an address of the key is too long");
	std::ranges::copy(address.content, field.begin());
}

} // namespace

void fail(PyObject *type, const char *message)
{
	PyErr_SetString(type, message);
	throw Raised();
}

void set_error(const char *class_name, PyObject *arguments)
{
	PyObject *errors = PyImport_ImportModule("pfq._errors");
	PyObject *type = errors != nullptr ? PyObject_GetAttrString(errors, class_name) : nullptr;

	if (type != nullptr)
		PyErr_SetObject(type, arguments);
	Py_XDECREF(type);
	Py_XDECREF(errors);
}

void translate(const std::exception &error)
{
	// A signal's own exception, such as KeyboardInterrupt, replaces the EINTR that it caused.
	if (dynamic_cast<const Raised *>(&error) != nullptr || PyErr_CheckSignals() < 0)
		return;
	if (dynamic_cast<const std::bad_alloc *>(&error) != nullptr) {
		PyErr_NoMemory();
		return;
	}

	const auto *system = dynamic_cast<const std::system_error *>(&error);
	PyObject *text = PyUnicode_DecodeUTF8(error.what(), std::strlen(error.what()), "replace");
	PyObject *arguments = system != nullptr ?
				      Py_BuildValue("iN", system->code().value(), text) :
				      Py_BuildValue("ON", Py_None, text);

	if (arguments != nullptr)
		set_error("Error", arguments);
	Py_XDECREF(arguments);
}

void from_python(PyObject *object, bool &value)
{
	const int truth = PyObject_IsTrue(object);

	if (truth < 0)
		throw Raised();
	value = truth != 0;
}

void from_python(PyObject *object, double &value)
{
	value = PyFloat_AsDouble(object);
	if (PyErr_Occurred() != nullptr)
		throw Raised();
}

// Surrogates stand for the bytes of a file's name that are not UTF-8.
void from_python(PyObject *object, std::string &text)
{
	if (!PyUnicode_Check(object)) {
		PyErr_Format(PyExc_TypeError, "expected str, not %s", Py_TYPE(object)->tp_name);
		throw Raised();
	}

	const Object bytes(PyUnicode_AsEncodedString(object, "utf-8", "surrogateescape"));

	text.assign(PyBytes_AS_STRING(bytes.get()), PyBytes_GET_SIZE(bytes.get()));
	if (text.find('\0') != std::string::npos)
		fail(PyExc_ValueError, "the text has a NUL character");
}

void from_python(PyObject *object, Bytes &bytes)
{
	const Object own(PyBytes_FromObject(object));

	bytes.content.assign(PyBytes_AS_STRING(own.get()), PyBytes_GET_SIZE(own.get()));
}

void from_python(PyObject *object, pfq_map_entry &entry)
{
	pfq_map_key &key = entry.key;
	Bytes ip_src, ip_dst, eth_src, eth_dst;

	unpack(object, key.ip_version, ip_src, ip_dst, eth_src, eth_dst, key.ip_proto, key.src_port,
	       key.dst_port, key.eth_type, key.vlan, key.icmp_type, key.icmp_code, entry.value);
	copy_address(ip_src, key.ip_src);
	copy_address(ip_dst, key.ip_dst);
	copy_address(eth_src, key.eth_src);
	copy_address(eth_dst, key.eth_dst);
}

Object to_python(std::string_view text)
{
	return Object(PyUnicode_DecodeUTF8(text.data(), text.size(), "surrogateescape"));
}

Object to_python(const Bytes &bytes)
{
	return Object(PyBytes_FromStringAndSize(bytes.content.data(), bytes.content.size()));
}

Object to_python(const pfq::path_info &info)
{
	return Object(
		Py_BuildValue("iO", static_cast<int>(info.path), to_python(info.reason).get()));
}

Object to_python(const pfq_map_entry &entry)
{
	const pfq_map_key &key = entry.key;
	const Py_ssize_t ip = key.ip_version == 4 ? 4 : sizeof(key.ip_src);
	const Py_ssize_t mac = sizeof(key.eth_src);

	return Object(Py_BuildValue("iy#y#y#y#iiiiiiiK", key.ip_version, key.ip_src, ip, key.ip_dst,
				    ip, key.eth_src, mac, key.eth_dst, mac, key.ip_proto,
				    key.src_port, key.dst_port, key.eth_type, key.vlan,
				    key.icmp_type, key.icmp_code, entry.value));
}

Object to_python(const pfq_map_stats &stats)
{
	return Fields()
		.add("name", std::string_view(stats.name))
		.add("entries", stats.entries)
		.add("capacity", stats.capacity)
		.add("evicted", stats.evicted)
		.add("idle_ms", stats.idle_ms)
		.add("memory", stats.memory)
		.done();
}

Object to_python(const pfq_set_stats &stats)
{
	return Fields()
		.add("name", std::string_view(stats.name))
		.add("entries", stats.entries)
		.add("memory", stats.memory)
		.add("generation", stats.generation)
		.done();
}

Object to_python(const pfq_socket_stats &stats)
{
	Fields fields;

	fields.add("offered", stats.offered);
	fields.add("delivered", stats.delivered);
	fields.add("filtered", stats.filtered);
	fields.add("lost", stats.lost);
	fields.add("truncated", stats.truncated);
	fields.add("bytes", stats.bytes);
	fields.add("queue_size", stats.queue_size);
	fields.add("page_size", stats.page_size);
	fields.add("snaplen", stats.snaplen);
	fields.add("id", stats.id);
	fields.add("sent", stats.sent);
	fields.add("failed", stats.failed);
	fields.add("cancelled", stats.cancelled);
	fields.add("sent_bytes", stats.sent_bytes);
	fields.add("failed_length", stats.failed_length);
	fields.add("failed_link", stats.failed_link);
	return fields.done();
}

Object to_python(const pfq_group_stats &stats)
{
	Fields fields;

	fields.add("seen", stats.seen);
	fields.add("dropped", stats.dropped);
	fields.add("unclaimed", stats.unclaimed);
	fields.add("steered", stats.steered);
	fields.add("to_host", stats.to_host);
	fields.add("stray_fragments", stats.stray_fragments);
	fields.add("fallbacks", stats.fallbacks);
	fields.add("forwarded", stats.forwarded);
	fields.add("forward_failed", stats.forward_failed);
	fields.add("queue_full", stats.queue_full);
	fields.add("abandoned", stats.abandoned);
	fields.add("members", stats.members);
	fields.add("workers", stats.workers);
	fields.add("observers", stats.observers);
	fields.add("devices", stats.devices);
	fields.add("exclusive", stats.exclusive);
	fields.add("paused", stats.paused);
	fields.add("has_program", stats.has_program);
	fields.add("counters", std::vector(std::begin(stats.counters), std::end(stats.counters)));
	return fields.done();
}
