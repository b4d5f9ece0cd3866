// SPDX-License-Identifier: GPL-2.0-only OR MIT
// fuzz-seeds FOLDER: a file for each kind of frame.
#include <fstream>

#include "frames.hpp"

int main(int argc, char **argv)
{
	unsigned count = 0;

	if (argc != 2)
		return 2;
	for (const Bytes &frame : frames::varied_traffic())
		std::ofstream(argv[1] + ("/seed-" + std::to_string(count++)))
			<< std::string(frame.begin(), frame.end());
}
