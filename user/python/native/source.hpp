// SPDX-License-Identifier: GPL-2.0-only OR MIT
// What a socket and a capture from files have in common: each lends its packets to one batch at a
// time, and may be closed while another thread is in one of its calls.
#pragma once

#include "convert.hpp"

// How many times fork() lies between the first process and this one.
extern unsigned fork_depth;

// The GIL guards every field.
struct Source {
	PyObject head;
	std::shared_ptr<void> handle; // null once it is closed
	std::uint64_t epoch; // advances before the memory of a batch can change
	int descriptor; // of a socket, or else -1
	unsigned opened_at_depth;
	bool reading, sending, stopped;
};

inline Source &source_of(PyObject *self)
{
	return *reinterpret_cast<Source *>(self);
}

// A child shares its parent's queue but not the epoch, so it could not tell when a batch ends.
inline bool is_inherited(const Source &source)
{
	return source.opened_at_depth != fork_depth;
}

// Lets other threads run Python for as long as it lives.
class Unlocked {
public:
	Unlocked() = default;
	Unlocked(const Unlocked &) = delete;
	Unlocked &operator=(const Unlocked &) = delete;
	~Unlocked();

private:
	PyThreadState *thread_ = PyEval_SaveThread();
};

template <typename Body>
auto unlocked(Body body)
{
	const Unlocked others_run;

	return body();
}

// Keeps the handle alive through one call. A call that only one thread may make at a time also
// names its flag.
class Use {
public:
	explicit Use(Source &source, bool Source::*role = nullptr);
	Use(const Use &) = delete;
	Use &operator=(const Use &) = delete;
	~Use();

	template <typename Handle>
	[[nodiscard]] Handle &as() const
	{
		return *static_cast<Handle *>(handle_.get());
	}

private:
	std::shared_ptr<void> handle_;
	bool *busy_ = nullptr;
};

PyObject *new_source(PyTypeObject *type, std::shared_ptr<void> handle, int descriptor = -1);
PyObject *close_source(PyObject *self, PyObject *unused);
void free_source(PyObject *self);

// Runs Python's signal handlers, and throws if one has raised an exception.
void handle_signals();

// The batch lasts until the source's epoch advances.
PyObject *new_batch(Source &source, const pfq_batch &packets, std::size_t count);

// Each of these adds its classes to the module.
void add_batch_types(PyObject *module);
void add_socket_type(PyObject *module);
void add_files_type(PyObject *module);

PyTypeObject *add_type(PyObject *module, const char *name, std::size_t size, unsigned flags,
		       std::vector<PyType_Slot> slots);

template <typename Function>
PyType_Slot slot(int number, Function *function)
{
	return { number, reinterpret_cast<void *>(function) };
}

template <typename Function>
struct Signature;

template <typename Result, typename Self, typename... Values>
struct Signature<Result (*)(Self &, Values...)> {
	using Handle = Self;
	using Arguments = std::tuple<std::decay_t<Values>...>;
};

template <typename Result, typename Self, typename... Values>
struct Signature<Result (Self::*)(Values...)> : Signature<Result (*)(Self &, Values...)> {
};

template <typename Result, typename Self, typename... Values>
struct Signature<Result (Self::*)(Values...) const> : Signature<Result (*)(Self &, Values...)> {
};

// Makes a Python method of a function of the handle. The function runs without the GIL.
template <auto function, bool Source::*role = nullptr>
PyObject *method(PyObject *self, PyObject *tuple)
{
	using Called = Signature<decltype(function)>;

	return guarded([&] {
		typename Called::Arguments arguments;

		std::apply([&](auto &...values) { unpack(tuple, values...); }, arguments);

		const Use use(source_of(self), role);
		const auto call = [&](auto &...values) {
			const Unlocked others_run;

			return std::invoke(function, use.as<typename Called::Handle>(), values...);
		};

		if constexpr (std::is_void_v<decltype(std::apply(call, arguments))>) {
			std::apply(call, arguments);
			return Py_NewRef(Py_None);
		} else {
			return to_python(std::apply(call, arguments)).release();
		}
	});
}
