// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Live libpcap handles, through libpcap-pfq, which the tests link ahead of libpcap.
#pragma once

#include <pfq/pcap.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <map>

#include "frames.hpp"
#include "util/pcap_file.hpp"

using Variables = std::map<std::string, std::string>;

// Sets variables for as long as it lasts.
class Environment {
public:
	explicit Environment(Variables variables) : variables_(std::move(variables))
	{
		for (const auto &[name, value] : variables_)
			setenv(name.c_str(), value.c_str(), 1);
	}
	Environment(const Environment &) = delete;
	Environment &operator=(const Environment &) = delete;
	~Environment()
	{
		for (const auto &[name, value] : variables_)
			unsetenv(name.c_str());
	}

private:
	Variables variables_;
};

struct Seen {
	pcap_pkthdr header;
	Bytes bytes;
};

class Live {
public:
	using Prepare = std::function<void(pcap_t *)>;

	// Promiscuous, with a short timeout, and then as @prepare says. It is not yet activated.
	static Live create(const std::string &name, const Prepare &prepare = {});

	// Throws the status and the message if activation fails.
	static Live open(const std::string &name, const Variables &variables = {},
			 const Prepare &prepare = {});

	// "STATUS: MESSAGE" of an activation that fails.
	static std::string failure(const std::string &name, const Variables &variables = {});

	operator pcap_t *() const { return handle_.get(); }

	void filter(const std::string &expression, bool optimise = true) const;

	// Waits a generous time for that many packets, and then takes what else is there.
	[[nodiscard]] std::vector<Seen> take(std::size_t count) const;
	[[nodiscard]] std::vector<Bytes> bytes(std::size_t count) const;

	[[nodiscard]] bool readable(std::chrono::milliseconds patience) const;
	[[nodiscard]] pcap_stat stats() const;

	// A pcap_handler whose user argument is a std::vector<Seen>.
	static void append(u_char *all, const pcap_pkthdr *header, const u_char *frame);

private:
	std::unique_ptr<pcap_t, PcapCloser> handle_;
};
