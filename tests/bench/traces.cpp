// SPDX-License-Identifier: GPL-2.0-only OR MIT
// bench-traces FOLDER: writes each kind of the benchmark's traffic there, as NAME.pcap, and
// block lists as blocked-COUNT.txt.
#include <filesystem>
#include <fstream>
#include <iostream>

#include "traffic.hpp"
#include "util/pcap_file.hpp"

int main(int argc, char **argv)
try {
	const std::filesystem::path folder = argv[argc - 1];

	std::filesystem::create_directories(folder);
	for (const auto &[name, all] : frames::bench_traffic()) {
		PcapWriter writer(folder / (name + ".pcap"), max_file_snaplen);

		for (const Bytes &frame : all)
			writer.write({ frame, static_cast<std::uint32_t>(frame.size()), 0 });
		writer.flush();
	}
	for (const std::size_t count : { 1000, 10'000, 100'000, 1'000'000 })
		std::ofstream(folder / ("blocked-" + std::to_string(count) + ".txt"))
			<< frames::block_list(count);
	return 0;
} catch (const std::exception &error) {
	std::cerr << error.what() << '\n';
	return 1;
}
