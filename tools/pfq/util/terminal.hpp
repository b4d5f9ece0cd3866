// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The whole screen, for a command that shows a changing table.
#pragma once

#include <chrono>
#include <string>
#include <vector>

struct Line {
	enum class Style { plain, heading, alarm };

	std::string text;
	Style style = Style::plain;
};

// ncurses also restores the terminal on SIGINT and SIGTERM.
class Terminal {
public:
	using Clock = std::chrono::steady_clock;

	static bool is_present();

	Terminal();
	Terminal(const Terminal &) = delete;
	Terminal &operator=(const Terminal &) = delete;
	~Terminal();

	// Until that time, and then true, or until it is asked to quit.
	bool show(const std::vector<Line> &lines, Clock::time_point until);

	// After something else has written to the screen.
	static void repaint();

private:
	void draw(const std::vector<Line> &lines);

	int first_ = 0; // of the lines shown
};
