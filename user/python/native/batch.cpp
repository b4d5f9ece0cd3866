// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Batches and their packets. No pointer into a queue ever reaches Python: each access checks that
// the batch is still the source's present one, and copies what it wants without leaving the GIL or
// running any Python code in between.
#include <cstring>

#include "source.hpp"

namespace {

struct Batch {
	PyObject head;
	PyObject *source; // keeps the queue mapped; null after release()
	std::uint64_t epoch;
	pfq_batch packets;
	std::size_t count;
};

// A packet is the first record of @rest, and an iterator has all of them still to give.
struct Position {
	PyObject head;
	PyObject *batch;
	pfq_batch rest;
};

PyTypeObject *batch_type, *iterator_type, *packet_type;

Batch &batch_of(PyObject *self)
{
	return *reinterpret_cast<Batch *>(self);
}

Position &position_of(PyObject *self)
{
	return *reinterpret_cast<Position *>(self);
}

bool is_live(const Batch &batch)
{
	return batch.source != nullptr && source_of(batch.source).epoch == batch.epoch &&
	       !is_inherited(source_of(batch.source));
}

[[gnu::cold]] PyObject *refuse()
{
	PyObject *message = PyUnicode_FromString("the batch has been released; keep packet.data, "
						 "and not the packet, past the next read");

	if (message != nullptr)
		set_error("ReleasedError", message);
	Py_XDECREF(message);
	return nullptr;
}

PyObject *new_position(PyTypeObject *type, PyObject *batch, const pfq_batch &rest)
{
	Position *position = PyObject_New(Position, type);

	if (position == nullptr)
		return nullptr;
	position->batch = Py_NewRef(batch);
	position->rest = rest;
	return &position->head;
}

void free_with(PyObject *self, PyObject *held)
{
	PyTypeObject *type = Py_TYPE(self);

	PyObject_Free(self);
	Py_XDECREF(held);
	Py_DECREF(type);
}

void free_position(PyObject *self)
{
	free_with(self, position_of(self).batch);
}

void free_batch(PyObject *self)
{
	free_with(self, batch_of(self).source);
}

// Null if the packet's batch has been released.
const pfq_packet *record_of(PyObject *self)
{
	const Position &packet = position_of(self);

	return is_live(batch_of(packet.batch)) ?
		       reinterpret_cast<const pfq_packet *>(packet.rest.next) :
		       nullptr;
}

template <auto field>
PyObject *get_field(PyObject *self, void * /*closure*/)
{
	const pfq_packet *record = record_of(self);

	return record != nullptr ? PyLong_FromUnsignedLongLong(record->*field) : refuse();
}

template <unsigned flag>
PyObject *get_flag(PyObject *self, void * /*closure*/)
{
	const pfq_packet *record = record_of(self);

	return record != nullptr ? PyBool_FromLong(record->flags & flag) : refuse();
}

PyObject *get_data(PyObject *self, void * /*closure*/)
{
	const pfq_packet *record = record_of(self);

	if (record == nullptr)
		return refuse();
	return PyBytes_FromStringAndSize(reinterpret_cast<const char *>(pfq_packet_data(record)),
					 record->caplen);
}

PyObject *packet_bytes(PyObject *self, PyObject * /*unused*/)
{
	return get_data(self, nullptr);
}

PyObject *next_packet(PyObject *self)
{
	Position &iterator = position_of(self);
	const pfq_batch here = iterator.rest;

	if (here.next >= here.end)
		return nullptr;
	if (!is_live(batch_of(iterator.batch)))
		return refuse();
	pfq_next(&iterator.rest);
	return new_position(packet_type, iterator.batch, here);
}

PyObject *iterate(PyObject *self)
{
	const Batch &batch = batch_of(self);

	return is_live(batch) ? new_position(iterator_type, self, batch.packets) : refuse();
}

Py_ssize_t count_packets(PyObject *self)
{
	return static_cast<Py_ssize_t>(batch_of(self).count);
}

// NumPy takes long to import, so that waits until an array is wanted.
template <typename Item>
PyObject *as_array(const Object &items)
{
	static PyObject *frombuffer, *dtype;

	if (dtype == nullptr) {
		const Object numpy(PyImport_ImportModule("numpy"));
		const char *name = std::is_same_v<Item, std::int64_t> ? "int64" : "uint32";

		frombuffer = Object(PyObject_GetAttrString(numpy.get(), "frombuffer")).release();
		dtype = Object(PyObject_CallMethod(numpy.get(), "dtype", "s", name)).release();
	}
	return PyObject_CallFunctionObjArgs(frombuffer, items.get(), dtype, nullptr);
}

// Records differ in size, so no strided view could show a field. The array gets memory of its own.
template <auto field, typename Item = std::uint32_t>
PyObject *get_column(PyObject *self, void * /*closure*/)
{
	return guarded([&] {
		const Batch &batch = batch_of(self);
		const Object items(
			PyByteArray_FromStringAndSize(nullptr, batch.count * sizeof(Item)));
		auto *const first = reinterpret_cast<Item *>(PyByteArray_AsString(items.get()));
		pfq_batch rest = batch.packets;

		if (!is_live(batch))
			return refuse();
		for (Item &item : std::span(first, batch.count)) {
			const pfq_packet *record = pfq_next(&rest);

			item = record != nullptr ? static_cast<Item>(record->*field) : 0;
		}
		return as_array<Item>(items);
	});
}

PyObject *get_released(PyObject *self, void * /*closure*/)
{
	return PyBool_FromLong(is_live(batch_of(self)) ? 0 : 1);
}

PyObject *enter(PyObject *self, PyObject * /*unused*/)
{
	return is_live(batch_of(self)) ? Py_NewRef(self) : refuse();
}

PyObject *release(PyObject *self, PyObject * /*unused*/)
{
	Py_XDECREF(std::exchange(batch_of(self).source, nullptr));
	return Py_NewRef(Py_None);
}

PyGetSetDef packet_fields[] = {
	{ "data", get_data },
	{ "time_ns", get_field<&pfq_packet::time_ns> },
	{ "length", get_field<&pfq_packet::len> },
	{ "caplen", get_field<&pfq_packet::caplen> },
	{ "hash", get_field<&pfq_packet::hash> },
	{ "mark", get_field<&pfq_packet::mark> },
	{ "state", get_field<&pfq_packet::state> },
	{ "ifindex", get_field<&pfq_packet::ifindex> },
	{ "queue", get_field<&pfq_packet::queue> },
	{ "group", get_field<&pfq_packet::group> },
	{ "class_id", get_field<&pfq_packet::class_id> },
	{ "outgoing", get_flag<PFQ_PACKET_OUTGOING> },
	{ "adapter_time", get_flag<PFQ_PACKET_ADAPTER_TIME> },
	{ "cooked", get_flag<PFQ_PACKET_COOKED> },
	{ "merged", get_flag<PFQ_PACKET_MERGED> },
	{},
};

PyMethodDef packet_methods[] = { { "__bytes__", packet_bytes, METH_NOARGS }, {} };

PyGetSetDef batch_fields[] = {
	{ "times", get_column<&pfq_packet::time_ns, std::int64_t> },
	{ "lengths", get_column<&pfq_packet::len> },
	{ "caplens", get_column<&pfq_packet::caplen> },
	{ "hashes", get_column<&pfq_packet::hash> },
	{ "marks", get_column<&pfq_packet::mark> },
	{ "released", get_released },
	{},
};

PyMethodDef batch_methods[] = {
	{ "release", release, METH_NOARGS },
	{ "__enter__", enter, METH_NOARGS },
	{ "__exit__", release, METH_VARARGS },
	{},
};

} // namespace

PyObject *new_batch(Source &source, const pfq_batch &packets, std::size_t count)
{
	Batch *batch = PyObject_New(Batch, batch_type);

	if (batch == nullptr)
		return nullptr;
	batch->source = Py_NewRef(&source.head);
	batch->epoch = source.epoch;
	batch->packets = packets;
	batch->count = count;
	return &batch->head;
}

void add_batch_types(PyObject *module)
{
	constexpr unsigned flags = Py_TPFLAGS_DISALLOW_INSTANTIATION;

	packet_type =
		add_type(module, "pfq.Packet", sizeof(Position), flags,
			 { slot(Py_tp_dealloc, free_position), slot(Py_tp_getset, packet_fields),
			   slot(Py_tp_methods, packet_methods) });
	iterator_type =
		add_type(module, "pfq._BatchIterator", sizeof(Position), flags,
			 { slot(Py_tp_dealloc, free_position), slot(Py_tp_iter, PyObject_SelfIter),
			   slot(Py_tp_iternext, next_packet) });
	batch_type = add_type(module, "pfq.Batch", sizeof(Batch), flags,
			      { slot(Py_tp_dealloc, free_batch), slot(Py_tp_iter, iterate),
				slot(Py_sq_length, count_packets), slot(Py_tp_getset, batch_fields),
				slot(Py_tp_methods, batch_methods) });
}
