// SPDX-License-Identifier: GPL-2.0-only OR MIT
// lab-traffic DEVICE [FILE], in the guest: real TCP and UDP conversations between this host and
// one at the far end of the device's cable, or else the frames of a capture file from that end.
#include <iostream>

#include "network.hpp"
#include "shell.hpp"
#include "util/pcap_file.hpp"

namespace {

constexpr std::size_t smallest_frame = 15, largest_frame = 9216 + 14, burst = 500;

void converse(const std::string &device)
{
	const Neighbour neighbour(device, device + "-far");

	for (unsigned i = 1; i <= 16; i++) {
		const Bytes file = frames::payload(20000UL * i, i);
		const Bytes query = frames::payload(60UL * i, i);

		if (neighbour.tcp_transfer(8000 + i, file) != file ||
		    neighbour.udp_echo(5000 + i, query, 4 * i) != query)
			throw std::runtime_error("a conversation was damaged");
	}
}

// It stays within two bursts of the receiver, whose ring would otherwise overflow.
void replay(const std::string &device, const std::string &path)
{
	const Wire wire(device + "-far");
	PcapReader reader(path);
	const unsigned long before = frames_received(device);
	unsigned long sent = 0;
	unsigned long unfit = 0;

	while (const auto frame = reader.next()) {
		if (frame->bytes.size() < smallest_frame || frame->bytes.size() > largest_frame) {
			unfit++;
			continue;
		}
		wire.send(frame->bytes);
		if (++sent % burst == 0)
			eventually(
				[&] { return frames_received(device) - before + burst >= sent; });
		if (sent % 50000 == 0)
			std::cerr << sent << " frames so far\n";
	}
	if (unfit != 0)
		std::cerr << unfit << " frames were not sent: the cable carries " << smallest_frame
			  << " to " << largest_frame << " bytes\n";
}

} // namespace

int main(int argc, char **argv)
{
	try {
		if (argc == 3)
			replay(argv[1], argv[2]);
		else if (argc == 2)
			converse(argv[1]);
		else
			return 2;
	} catch (const std::exception &error) {
		std::cerr << error.what() << '\n';
		return 1;
	}
}
