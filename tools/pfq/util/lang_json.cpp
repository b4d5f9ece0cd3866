// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "util/lang_json.hpp"

#include <pfq/lang.hpp>
#include <pfq/pfq.hpp>

#include <boost/json.hpp>

extern "C" {
#include "lib/compiler/compiler.h"
}

namespace json = boost::json;

namespace {

constexpr int format_version = 1;

// Two levels for each one that the compiler allows, and some to spare.
constexpr std::size_t max_json_depth = 1100;

json::object call(std::string_view name, json::array args = {})
{
	json::object object{ { "function", name } };

	if (!args.empty())
		object["args"] = std::move(args);
	return object;
}

json::value keys_to_json(std::uint64_t keys)
{
	json::array names;

	for (const pfq_builtin &key : std::span(pfq_builtins, pfq_nr_builtins))
		if (key.kind == BUILTIN_CONSTANT && key.signature.result == PFQ_T_KEYS &&
		    std::has_single_bit(key.value) && (keys & key.value) != 0)
			names.push_back(call(key.name));

	json::value all = names.size() == 1 ? names[0] : call("<>", names);

	return (keys & PFQ_KEY_SYMMETRIC) != 0 ? call("symmetric", json::array(1, all)) : all;
}

json::value to_json(const pfq_node &node);

// These operators are associative, so a chain within a chain needs no level of its own.
void append_args(json::array &args, const pfq_node &node)
{
	const bool chain = node.function != nullptr && node.function->kind == BUILTIN_FORM &&
			   node.function->code <= FORM_XOR && node.function->code != FORM_COMPARE;

	for (const pfq_node *arg : std::span(node.args, node.nr_args)) {
		if (chain && arg->function == node.function)
			append_args(args, *arg);
		else
			args.push_back(to_json(*arg));
	}
}

json::value to_json(const pfq_node &node)
{
	json::array args;

	append_args(args, node);
	if (node.function != nullptr)
		return call({ node.function->name, pfq_builtin_name_len(node.function) },
			    std::move(args));
	if (node.type == PFQ_T_KEYS)
		return keys_to_json(node.number);
	if (node.type == PFQ_T_NUMBER)
		return node.number;
	if (node.type == PFQ_T_TEXT)
		return node.string;
	return args;
}

[[noreturn]] void reject(const std::string &path, const std::string &cause)
{
	throw std::runtime_error("in the JSON program, at " + path + ": " + cause);
}

void check_keys(const json::object &object, const std::string &path, json::string_view first,
		json::string_view second)
{
	for (const auto &entry : object)
		if (entry.key() != first && entry.key() != second)
			reject(path, "the key " + json::serialize(entry.key()) +
					     " is unknown; there can be \"" + std::string(first) +
					     "\" and \"" + std::string(second) + '"');
}

// Only a name can reach the text as it is, so nothing in the JSON can add to the program.
bool is_name(std::string_view word)
{
	return !word.empty() && std::isdigit(static_cast<unsigned char>(word[0])) == 0 &&
	       std::ranges::all_of(word, [](unsigned char c) {
		       return std::isalnum(c) != 0 || c == '_' || c == '\'';
	       });
}

std::string to_text(const json::value &value, const std::string &path, bool nested);

std::string join(const json::array &values, const std::string &path, const std::string &separator)
{
	std::string text;

	for (std::size_t i = 0; i < values.size(); i++) {
		text += i != 0 ? separator : "";
		text += to_text(values[i], path + "[" + std::to_string(i) + "]", true);
	}
	return text;
}

std::string call_to_text(const json::object &object, const std::string &path)
{
	constexpr std::array chains{ ">->", "&&", "||", "xor", "<>" };
	constexpr std::array pairs{ "<", "<=", "==", "/=", ">=", ">", "+", "-", "*", "/" };
	const json::value *function = object.if_contains("function");
	const json::value *given = object.if_contains("args");
	const json::array none;

	check_keys(object, path, "function", "args");
	if (function == nullptr || !function->is_string() ||
	    (given != nullptr && !given->is_array()))
		reject(path,
		       R"(an object needs a "function" that is a string, and any "args" in an array)");

	const auto name = json::value_to<std::string>(*function);
	const json::array &args = given != nullptr ? given->get_array() : none;
	const bool is_pair = std::ranges::find(pairs, name) != pairs.end();

	if (is_pair || std::ranges::find(chains, name) != chains.end()) {
		if (is_pair ? args.size() != 2 : args.empty())
			reject(path, name + (is_pair ? " takes two arguments" :
						       " takes at least one argument"));
		return join(args, path + ".args", " " + name + " ");
	}
	if (!is_name(name))
		reject(path, json::serialize(*function) + " is not a function's name");
	return args.empty() ? name : name + " " + join(args, path + ".args", " ");
}

// Parentheses hold each call to its own arguments, even if they are too few.
std::string to_text(const json::value &value, const std::string &path, bool nested)
{
	if (const json::object *object = value.if_object()) {
		const std::string text = call_to_text(*object, path);
		const pfq_builtin *builtin = pfq_builtin_find(text.data(), text.size());
		const pfq_signature signature =
			builtin != nullptr ? pfq_builtin_signature(builtin) : pfq_signature{};

		return !nested || (builtin != nullptr && pfq_arity(&signature) == 0) ?
			       text :
			       "(" + text + ")";
	}
	if (value.is_array())
		return "[" + join(value.get_array(), path, ", ") + "]";
	if (value.is_string())
		return pfq::lang::detail::string(json::value_to<std::string>(value)).text;
	if (!value.is_uint64() && !(value.is_int64() && value.get_int64() >= 0))
		reject(path,
		       json::serialize(value) +
			       " is not a whole number from 0, a string, a list or a function");
	return json::serialize(value);
}

} // namespace

std::string program_to_json(const std::string &text)
{
	json::value main;
	const auto visit = [](const pfq_node *tree, void *out) noexcept {
		*static_cast<json::value *>(out) = to_json(*tree);
	};

	pfq::detail::checked(pfq_compile_tree(text.c_str(), visit, &main));
	return json::serialize(
		json::object{ { "version", format_version }, { "main", std::move(main) } });
}

std::string program_from_json(const std::string &json)
{
	json::stream_parser parser({}, { .max_depth = max_json_depth });
	json::error_code error;
	const std::string_view before(json.data(), parser.write(json, error));

	if (!error)
		parser.finish(error);
	if (error)
		throw std::runtime_error(
			"line " + std::to_string(1 + std::ranges::count(before, '\n')) +
			", column " + std::to_string(before.size() - before.rfind('\n')) +
			": the program is not valid JSON: " + error.message());

	const json::object top = parser.release().as_object();

	check_keys(top, "the top", "version", "main");
	if (top.contains("version") && top.at("version") != format_version)
		reject("version", "this pfq reads version " + std::to_string(format_version) +
					  ", written as a whole number, and not " +
					  json::serialize(top.at("version")));
	if (!top.contains("main"))
		reject("the top", "there is no \"main\"");
	return "main = " + to_text(top.at("main"), "main", false);
}
