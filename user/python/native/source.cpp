// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "source.hpp"

#include <unistd.h>

unsigned fork_depth;

namespace {

// The last owner closes the socket, which waits for its lanes and for the kernel.
void let_go(std::shared_ptr<void> handle)
{
	if (handle.use_count() == 1)
		unlocked([&] { handle.reset(); });
}

// A child must not flush its parent's lanes, so it gives up only the descriptor.
void close_handle(Source &source)
{
	if (source.handle && source.descriptor >= 0 && is_inherited(source)) {
		close(source.descriptor);
		std::construct_at(&source.handle);
	}
	let_go(std::move(source.handle));
}

} // namespace

// An interpreter that is exiting ends a daemon thread here by unwinding its stack, which would
// abort the process. The thread sleeps until the exit instead.
Unlocked::~Unlocked()
{
	try {
		PyEval_RestoreThread(thread_);
	} catch (...) {
		for (;;)
			pause();
	}
}

Use::Use(Source &source, bool Source::*role) : handle_(source.handle)
{
	if (!handle_)
		fail(PyExc_ValueError, "the socket or capture is closed");
	if (is_inherited(source))
		fail(PyExc_RuntimeError,
		     "another process opened this socket or capture; open one in each worker");
	if (role == nullptr)
		return;
	if (source.*role)
		fail(PyExc_RuntimeError,
		     role == &Source::reading ?
			     "another thread is reading; give each thread a socket of its own" :
			     "another thread is sending; give each thread a socket of its own");
	busy_ = &(source.*role);
	*busy_ = true;
}

Use::~Use()
{
	if (busy_ != nullptr)
		*busy_ = false;
	let_go(std::move(handle_));
}

PyObject *new_source(PyTypeObject *type, std::shared_ptr<void> handle, int descriptor)
{
	Object self(type->tp_alloc(type, 0));
	Source &source = source_of(self.get());

	std::construct_at(&source.handle, std::move(handle));
	source.descriptor = descriptor;
	source.opened_at_depth = fork_depth;
	return self.release();
}

PyObject *close_source(PyObject *self, PyObject * /*unused*/)
{
	Source &source = source_of(self);

	source.epoch++;
	close_handle(source);
	return Py_NewRef(Py_None);
}

void free_source(PyObject *self)
{
	PyTypeObject *type = Py_TYPE(self);

	close_handle(source_of(self));
	type->tp_free(self);
	Py_DECREF(type);
}

void handle_signals()
{
	if (PyErr_CheckSignals() < 0)
		throw Raised();
}

PyTypeObject *add_type(PyObject *module, const char *name, std::size_t size, unsigned flags,
		       std::vector<PyType_Slot> slots)
{
	slots.push_back({});

	PyType_Spec spec{ name, static_cast<int>(size), 0,
			  static_cast<unsigned>(flags | Py_TPFLAGS_IMMUTABLETYPE), slots.data() };
	Object type(PyType_FromSpec(&spec));

	if (PyModule_AddType(module, reinterpret_cast<PyTypeObject *>(type.get())) < 0)
		throw Raised();
	return reinterpret_cast<PyTypeObject *>(type.release());
}
