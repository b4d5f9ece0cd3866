// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The module pfq._native, and the calls that need no socket.
#include "source.hpp"

#include <pthread.h>

namespace {

PyObject *check_program(PyObject * /*module*/, PyObject *arguments)
{
	return guarded([&] {
		std::string program;

		unpack(arguments, program);
		unlocked([&] { pfq::check_program(program); });
		return Py_NewRef(Py_None);
	});
}

PyObject *frame_key(PyObject * /*module*/, PyObject *arguments)
{
	return guarded([&] {
		Bytes frame;
		bool inner = false;

		unpack(arguments, frame, inner);

		const auto *first = reinterpret_cast<const std::uint8_t *>(frame.content.data());
		const auto key = pfq::frame_key({ first, frame.content.size() },
						inner ? PFQ_FRAME_INNER : 0);

		return key ? to_python(pfq_map_entry{ *key }).release() : Py_NewRef(Py_None);
	});
}

PyObject *distinct_count(PyObject * /*module*/, PyObject *arguments)
{
	return guarded([&] {
		std::vector<Bytes> sketches;
		pfq::sketch all, one;

		unpack(arguments, sketches);
		for (const Bytes &registers : sketches) {
			if (registers.content.size() != PFQ_REGISTERS)
				fail(PyExc_ValueError, "a sketch is what Map.registers() returns");
			std::ranges::copy(registers.content, one.registers.begin());
			all.merge(one);
		}
		return to_python(all.count()).release();
	});
}

PyMethodDef functions[] = {
	{ "check_program", check_program, METH_VARARGS },
	{ "frame_key", frame_key, METH_VARARGS },
	{ "distinct_count", distinct_count, METH_VARARGS },
	{},
};

PyModuleDef definition = { PyModuleDef_HEAD_INIT, "pfq._native", nullptr, -1, functions };

void add_constants(PyObject *module)
{
	const std::pair<const char *, long> constants[] = {
		{ "GROUP_ANY", PFQ_GROUP_ANY },
		{ "OPEN_BUSY_POLL", PFQ_OPEN_BUSY_POLL },
		{ "OPEN_SMALL_PAGES", PFQ_OPEN_SMALL_PAGES },
		{ "OPEN_NO_QUEUE", PFQ_OPEN_NO_QUEUE },
		{ "OPEN_IMMEDIATE", PFQ_OPEN_IMMEDIATE },
		{ "JOIN_PROMISC", PFQ_JOIN_PROMISC },
		{ "JOIN_NEW", PFQ_JOIN_NEW },
		{ "JOIN_EXISTING", PFQ_JOIN_EXISTING },
		{ "JOIN_PAUSED", PFQ_JOIN_PAUSED },
		{ "JOIN_OBSERVE", PFQ_JOIN_OBSERVE },
	};

	for (const auto &[name, value] : constants)
		if (PyModule_AddIntConstant(module, name, value) < 0)
			throw Raised();
	if (PyModule_AddStringConstant(module, "VERSION", pfq_version()) < 0)
		throw Raised();
}

} // namespace

PyMODINIT_FUNC PyInit__native()
{
	return guarded([] {
		Object module(PyModule_Create(&definition));

		if (pthread_atfork(nullptr, nullptr, [] { fork_depth++; }) != 0)
			throw std::bad_alloc();
		add_constants(module.get());
		add_batch_types(module.get());
		add_socket_type(module.get());
		add_files_type(module.get());
		return module.release();
	});
}
