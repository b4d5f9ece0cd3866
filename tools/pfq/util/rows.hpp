// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Rows of named columns as JSON lines or CSV, for commands that print millions of them.
#pragma once

#include <atomic>
#include <charconv>
#include <cstdint>
#include <mutex>
#include <string>

enum class RowFormat { json, csv, csv_heading };

class Rows {
public:
	explicit Rows(RowFormat format) : format_(format) {}

	[[nodiscard]] RowFormat format() const { return format_; }

	// Each adds a column to the row. A value that is not @known is null, or an empty cell.
	void number(std::string_view name, std::uint64_t value, bool known = true);
	void decimal(std::string_view name, double value, int digits, bool known = true);
	void time(std::string_view name, std::uint64_t time_ns, bool known = true);

	// A word is our own, and needs no quoting. Text is anyone's, and stays text whatever it
	// holds. Neither is known if it is empty.
	void word(std::string_view name, std::string_view value);
	void text(std::string_view name, const std::string &value);

	// Rows in JSON, as an array. CSV has no such column.
	void nested(std::string_view name, const Rows &rows);

	void end_row();

	[[nodiscard]] const std::string &lines() const { return lines_; }
	void clear() { lines_.clear(); }

private:
	bool begin(std::string_view name, bool known);
	void quote();

	RowFormat format_;
	std::string lines_;
	bool in_row_ = false;
};

// Standard output, for several threads. A slow reader holds them up. Once the command has been told
// to end, a reader that takes nothing for 3 seconds is given up.
class RowOutput {
public:
	RowOutput();

	// Leaves the rows empty. Returns false if they were not all written.
	bool write(Rows &rows);

	[[nodiscard]] bool failed() const { return error_ != 0; }
	void throw_failure() const;

private:
	std::mutex lock_;
	std::size_t piece_; // what can be written without waiting, once anything can
	std::atomic<int> error_ = 0;
};
