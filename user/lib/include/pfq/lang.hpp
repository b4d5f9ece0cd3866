// SPDX-License-Identifier: GPL-2.0-only OR MIT
// pfq-lang inside C++20, where a type error is a compile error:
//
//	using namespace pfq::lang;
//	socket.set_program(group, ip >> when(is_tcp && ip_ttl < 5, mark(42)) >> steer_flow);
//
// Every function of the table is here under its own name, but for class_ and not_. An expression
// converts to the program's text. Values, such as addresses, are checked when that is compiled.
#pragma once

#include <linux/pfq_lang.h>

#include <array>
#include <concepts>
#include <initializer_list>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>

namespace pfq::lang {

// A piece of program that is an action, a predicate, a property, keys, a map or a set.
template <pfq_kind Kind>
class expression {
public:
	// The text is taken on trust, as for a plug-in's function: predicate("dns_asks \"www\"").
	explicit expression(std::string text) : text_(std::move(text)) {}

	[[nodiscard]] const std::string &text() const { return text_; }

	operator std::string() const requires(Kind == PFQ_KIND_ACTION) { return text_; }

private:
	std::string text_;
};

using action = expression<PFQ_KIND_ACTION>;
using predicate = expression<PFQ_KIND_PREDICATE>;
using property = expression<PFQ_KIND_PROPERTY>;
using keys = expression<PFQ_KIND_KEYS>;
using state_map = expression<PFQ_KIND_MAP>;
using distinct_counts = expression<PFQ_KIND_DISTINCT>;
using network_set = expression<PFQ_KIND_NET_SET>;
using domain_set = expression<PFQ_KIND_NAME_SET>;

namespace detail {

inline constexpr std::array<pfq_kind, PFQ_T_COUNT> kind_of{
	PFQ_KIND_NUMBER,
#define PFQ_TYPE(name, kind, ...) PFQ_KIND_##kind,
#include <linux/pfq_functions.def>
};

template <typename T>
concept integer = std::integral<T> && !std::same_as<T, bool>;

struct number {
	std::string text;

	number(integer auto value) : text(std::to_string(value)) {}
};

struct string {
	std::string text = "\"";

	// A line break cannot be written in a string. It becomes an escape that the compiler
	// refuses.
	string(const std::convertible_to<std::string_view> auto &value)
	{
		for (const char c : std::string_view(value)) {
			const bool ends_text = c == '\n' || c == '\r' || c == '\0';

			if (c == '"' || c == '\\' || ends_text)
				text += '\\';
			text += ends_text ? 'n' : c;
		}
		text += '"';
	}
};

template <typename Element>
struct list {
	std::string text = "[";

	list(std::initializer_list<Element> elements) { fill(elements); }

	template <std::ranges::input_range Range>
	requires std::convertible_to<std::ranges::range_reference_t<const Range>, Element> &&
		(!std::convertible_to<Range, std::string_view>)list(const Range &elements)
	{
		fill(elements);
	}

private:
	void fill(const auto &elements)
	{
		for (const auto &element : elements)
			text += (text.size() > 1 ? ", " : "") + Element(element).text;
		text += ']';
	}
};

template <pfq_kind Kind>
struct parameter {
	using type = expression<Kind>;
};
template <>
struct parameter<PFQ_KIND_NUMBER> {
	using type = number;
};
template <>
struct parameter<PFQ_KIND_STRING> {
	using type = string;
};
template <>
struct parameter<PFQ_KIND_STRINGS> {
	using type = list<string>;
};
template <>
struct parameter<PFQ_KIND_NUMBERS> {
	using type = list<number>;
};

template <pfq_kind Kind>
std::string operand(const expression<Kind> &value)
{
	return value.text().find(' ') == std::string::npos ? value.text() :
							     "(" + value.text() + ")";
}

std::string operand(const auto &literal)
{
	return literal.text;
}

// A number or a property, such as a side of a comparison.
struct side {
	std::string text;

	side(const std::convertible_to<property> auto &value) : text(operand(property(value))) {}
	side(integer auto value) : text(std::to_string(value)) {}
};

template <>
struct parameter<PFQ_KIND_VALUE> {
	using type = side;
};

template <pfq_op>
struct signature;

} // namespace detail

// A function of the table. One with no arguments is also an expression.
template <pfq_type Result, pfq_type... Arguments>
class function {
public:
	using result = expression<detail::kind_of[Result]>;
	using filter_twin = function<PFQ_T_ACTION, Arguments...>;

	explicit constexpr function(std::string_view name)
		: name_(name.substr(0, name.size() - (name.back() == '_' ? 1 : 0)))
	{
	}

	result operator()(const typename detail::parameter<detail::kind_of[Arguments]>::type
				  &...arguments) const
	{
		return result((std::string(name_) + ... + (" " + detail::operand(arguments))));
	}

	operator result() const requires(sizeof...(Arguments) == 0) { return (*this)(); }

	operator std::string() const requires(sizeof...(Arguments) == 0 && Result == PFQ_T_ACTION)
	{
		return std::string(name_);
	}

private:
	std::string_view name_;
};

// `named` gives back the kind of map or set that it is given.
template <>
class function<PFQ_T_TABLE, PFQ_T_TEXT, PFQ_T_TABLE> {
public:
	explicit constexpr function(std::string_view name) : name_(name) {}

	template <pfq_kind Kind>
	requires(Kind == PFQ_KIND_MAP || Kind >= PFQ_KIND_DISTINCT) expression<Kind>
	operator()(const detail::string &name, const expression<Kind> &table) const
	{
		return expression<Kind>(std::string(name_) + " " + name.text + " " +
					detail::operand(table));
	}

private:
	std::string_view name_;
};

namespace detail {

#define PFQ_FUNCTION(code, name, meaning, ...)      \
	template <>                                 \
	struct signature<PFQ_OP_##name> {           \
		using type = function<__VA_ARGS__>; \
	};
#include <linux/pfq_functions.def>

// A class is a plain number.
template <pfq_type Type>
constexpr auto constant(std::string_view name, unsigned int value)
{
	if constexpr (kind_of[Type] == PFQ_KIND_NUMBER)
		return value;
	else
		return function<Type>(name);
}

} // namespace detail

#define PFQ_FUNCTION(code, name, meaning, ...) inline constexpr function<__VA_ARGS__> name{ #name };
#define PFQ_FORM(name, meaning, ...) inline constexpr function<__VA_ARGS__> name{ #name };
#define PFQ_FILTER(name, test, wanted) \
	inline constexpr detail::signature<PFQ_OP_##test>::type::filter_twin name{ #name };
#define PFQ_ALIAS(name, other) \
	inline constexpr detail::signature<PFQ_OP_##other>::type name{ #name };
#define PFQ_CONSTANT(name, type, value, meaning) \
	inline constexpr auto name = detail::constant<type>(#name, value);
#include <linux/pfq_functions.def>

inline action operator>>(const action &first, const action &second)
{
	return action(first.text() + " >-> " + second.text());
}

inline predicate operator!(const predicate &test)
{
	return not_(test);
}

inline keys operator|(const keys &a, const keys &b)
{
	return keys(a.text() + " <> " + b.text());
}

#define PFQ_LOGIC(sign, word)                                                       \
	inline predicate operator sign(const predicate &a, const predicate &b)      \
	{                                                                           \
		return predicate(detail::operand(a) + (word) + detail::operand(b)); \
	}
PFQ_LOGIC(&&, " && ")
PFQ_LOGIC(||, " || ")
PFQ_LOGIC(^, " xor ")
#undef PFQ_LOGIC

#define PFQ_RELATION(sign, word)                                                     \
	inline predicate operator sign(const detail::side &a, const detail::side &b) \
	{                                                                            \
		return predicate(a.text + (word) + b.text);                          \
	}
PFQ_RELATION(<, " < ")
PFQ_RELATION(<=, " <= ")
PFQ_RELATION(==, " == ")
PFQ_RELATION(!=, " /= ")
PFQ_RELATION(>=, " >= ")
PFQ_RELATION(>, " > ")
#undef PFQ_RELATION

#define PFQ_ARITHMETIC(sign)                                                        \
	inline property operator sign(const detail::side &a, const detail::side &b) \
	{                                                                           \
		return property(a.text + " " #sign " " + b.text);                   \
	}
PFQ_ARITHMETIC(+)
PFQ_ARITHMETIC(-)
PFQ_ARITHMETIC(*)
PFQ_ARITHMETIC(/)
PFQ_ARITHMETIC(%)
#undef PFQ_ARITHMETIC

} // namespace pfq::lang
