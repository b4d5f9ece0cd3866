// SPDX-License-Identifier: GPL-2.0-only OR MIT
// A network device's state and settings, as ip and ethtool show them.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

struct Link {
	std::string name; // not an alternative one
	bool up = false, carrier = false;
	std::uint64_t missed = 0, errors = 0, dropped = 0; // of incoming frames
	std::uint64_t length_errors = 0; // among the errors
	unsigned mtu = 0;
};

// Nothing, if there is no such device.
std::optional<Link> find_link(const std::string &device);
void bring_up(const std::string &device);

// What a driver does not offer is left empty.
struct NicSettings {
	struct Limited {
		unsigned now, most;
	};
	struct Rss {
		std::vector<std::uint8_t> key;
		bool toeplitz;
		bool symmetric_input; // the NIC itself orders the addresses and ports
	};

	std::map<std::string, bool> features; // those that are on, and whether each can be changed
	std::optional<Limited> ring, queues;
	bool combined_queues = false;
	bool sends_pause = false;
	std::optional<Rss> rss;
	std::optional<bool> multi_buffer_xdp; // if it is known to have native XDP
};

NicSettings read_settings(const std::string &device);

// These throw std::system_error.
void turn_off_feature(const std::string &device, const std::string &feature);
void turn_off_pause(const std::string &device);
void set_ring(const std::string &device, unsigned size);
void set_queues(const std::string &device, bool combined, unsigned count);
void set_rss_key(const std::string &device, const std::vector<std::uint8_t> &key);
