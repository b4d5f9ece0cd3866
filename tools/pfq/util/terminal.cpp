// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "util/terminal.hpp"

#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <stdexcept>

// Last, and without its macros for clear(), erase() and move().
#define NCURSES_NOMACROS
#include <curses.h>

namespace {

int attributes_of(Line::Style style)
{
	if (style == Line::Style::alarm)
		return A_BOLD | COLOR_PAIR(1);
	return style == Line::Style::heading ? A_REVERSE : A_NORMAL;
}

} // namespace

bool Terminal::is_present()
{
	return isatty(STDIN_FILENO) != 0 && isatty(STDOUT_FILENO) != 0;
}

Terminal::Terminal()
{
	std::setlocale(LC_CTYPE, "");
	if (newterm(nullptr, stdout, stdin) == nullptr)
		throw std::runtime_error("the terminal's type is unknown; set TERM");
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	start_color();
	use_default_colors();
	init_pair(1, COLOR_RED, -1);
}

Terminal::~Terminal()
{
	endwin();
}

void Terminal::repaint()
{
	clearok(stdscr, true);
}

bool Terminal::show(const std::vector<Line> &lines, Clock::time_point until)
{
	for (;;) {
		const auto left =
			std::chrono::ceil<std::chrono::milliseconds>(until - Clock::now());

		draw(lines);
		timeout(static_cast<int>(std::max<long>(left.count(), 0)));

		const int key = getch();

		if (key == 'q' || key == 'Q' || !isatty(STDIN_FILENO))
			return false;
		first_ += (key == KEY_DOWN) - (key == KEY_UP) +
			  ((key == KEY_NPAGE) - (key == KEY_PPAGE)) * (LINES - 1);
		if (Clock::now() >= until)
			return true;
	}
}

void Terminal::draw(const std::vector<Line> &lines)
{
	const auto count = static_cast<int>(lines.size());

	first_ = std::clamp(first_, 0, std::max(count - LINES, 0));
	erase();
	for (int y = 0; y < LINES - 1 && first_ + y < count; y++) {
		attrset(attributes_of(lines[first_ + y].style));
		mvaddnstr(y, 0, lines[first_ + y].text.c_str(), COLS);
	}
	attrset(A_NORMAL);
	mvaddnstr(LINES - 1, 0, count > LINES ? "q quits, and the arrows show more" : "q quits",
		  COLS);
	refresh();
}
