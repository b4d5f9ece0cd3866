// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Values and errors on their way between Python and C++. All of this needs the GIL.
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <pfq/pfq.hpp>

#include <concepts>
#include <string_view>
#include <tuple>
#include <utility>

// Thrown when Python's own error indicator is already set.
struct Raised : std::exception {};

[[noreturn]] void fail(PyObject *type, const char *message);

// Sets Python's error indicator from a C++ exception.
void translate(const std::exception &error);

// Makes an instance of a class of pfq._errors the present exception.
void set_error(const char *class_name, PyObject *arguments);

// The boundary of each call from Python, which no C++ exception may cross.
template <typename Body>
PyObject *guarded(Body body)
{
	try {
		return body();
	} catch (const std::exception &error) {
		translate(error);
		return nullptr;
	}
}

// Owns a new reference, and throws if the call that was to make it has failed.
class Object {
public:
	explicit Object(PyObject *made) : object_(made)
	{
		if (made == nullptr)
			throw Raised();
	}

	[[nodiscard]] PyObject *get() const { return object_.get(); }
	PyObject *release() { return object_.release(); }

private:
	struct Drop {
		void operator()(PyObject *object) const { Py_DECREF(object); }
	};

	std::unique_ptr<PyObject, Drop> object_;
};

// A string of bytes, as std::string is one of text.
struct Bytes {
	std::string content;
};

void from_python(PyObject *object, bool &value);
void from_python(PyObject *object, double &value);
void from_python(PyObject *object, std::string &text);
void from_python(PyObject *object, Bytes &bytes);
void from_python(PyObject *object, pfq_map_entry &entry);

template <std::integral Integer>
void from_python(PyObject *object, Integer &value)
{
	using Limits = std::numeric_limits<Integer>;
	const Object number(PyNumber_Index(object));
	bool fits = false;

	if constexpr (Limits::is_signed) {
		const long long wide = PyLong_AsLongLong(number.get());

		fits = std::in_range<Integer>(wide);
		value = static_cast<Integer>(wide);
	} else {
		const unsigned long long wide = PyLong_AsUnsignedLongLong(number.get());

		fits = std::in_range<Integer>(wide);
		value = static_cast<Integer>(wide);
	}
	if (fits && PyErr_Occurred() == nullptr)
		return;
	PyErr_Clear();
	PyErr_Format(PyExc_OverflowError, "%S is not from %lld to %llu", number.get(),
		     static_cast<long long>(Limits::min()),
		     static_cast<unsigned long long>(Limits::max()));
	throw Raised();
}

template <typename Item>
void from_python(PyObject *object, std::vector<Item> &items)
{
	const Object tuple(PySequence_Tuple(object));

	items.resize(PyTuple_GET_SIZE(tuple.get()));
	for (std::size_t i = 0; i < items.size(); i++)
		from_python(PyTuple_GET_ITEM(tuple.get(), i), items[i]);
}

// Converts the items of a tuple, such as a call's arguments.
template <typename... Values>
void unpack(PyObject *tuple, Values &...values)
{
	[[maybe_unused]] Py_ssize_t next = 0;

	if (!PyTuple_Check(tuple) || PyTuple_GET_SIZE(tuple) != sizeof...(values))
		fail(PyExc_TypeError, "the number of values is wrong");
	(from_python(PyTuple_GetItem(tuple, next++), values), ...);
}

Object to_python(std::string_view text);
Object to_python(const Bytes &bytes);
Object to_python(const pfq::path_info &info);
Object to_python(const pfq_map_entry &entry);
Object to_python(const pfq_map_stats &stats);
Object to_python(const pfq_set_stats &stats);
Object to_python(const pfq_socket_stats &stats);
Object to_python(const pfq_group_stats &stats);

template <std::integral Integer>
Object to_python(Integer value)
{
	if constexpr (std::is_signed_v<Integer>)
		return Object(PyLong_FromLongLong(value));
	else
		return Object(PyLong_FromUnsignedLongLong(value));
}

template <typename Item>
Object to_python(const std::vector<Item> &items)
{
	Object list(PyList_New(0));

	for (const Item &item : items)
		if (PyList_Append(list.get(), to_python(item).get()) < 0)
			throw Raised();
	return list;
}
