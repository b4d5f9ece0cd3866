// SPDX-License-Identifier: GPL-2.0-only OR MIT
// fuzz-seeds [--streams] FOLDER: a file for each kind of frame, or of stream that names a server.
#include <fstream>

#include "frames.hpp"

int main(int argc, char **argv)
{
	const std::string request = "GET / HTTP/1.1\r\nAccept: */*\r\nHost: a.example:80\r\n\r\n";
	const std::vector<Bytes> streams{ frames::client_hello("a.example"),
					  frames::client_hello("a.example", 3, 20),
					  { request.begin(), request.end() } };
	unsigned count = 0;

	if (argc < 2)
		return 2;
	for (const Bytes &frame : argc > 2 ? streams : frames::varied_traffic())
		std::ofstream(argv[argc - 1] + ("/seed-" + std::to_string(count++)))
			<< std::string(frame.begin(), frame.end());
}
