// SPDX-License-Identifier: GPL-2.0-only OR MIT
#pragma once

#include <fstream>

#include "fixtures.hpp"

// The driver in testnic/, loaded with those parameters and up, for as long as this lasts.
class LoadedNic {
public:
	explicit LoadedNic(const std::string &parameters)
	{
		sh("insmod " + built("tests", "testnic.ko") + " " + parameters +
		   " && ip link set testnic up");
	}
	LoadedNic(const LoadedNic &) = delete;
	LoadedNic &operator=(const LoadedNic &) = delete;
	~LoadedNic() { run("rmmod testnic"); }

	[[nodiscard]] unsigned long get(const std::string &parameter) const
	{
		return std::stoul(read_file(folder_ / parameter));
	}

	void set(const std::string &parameter, std::size_t value) const
	{
		if (!(std::ofstream(folder_ / parameter) << value << std::flush))
			throw std::runtime_error("cannot set the test NIC's " + parameter);
	}

	// The driver finds them all waiting when it polls.
	void receive_together(const std::vector<Bytes> &all) const
	{
		set("coalesce", all.size());
		Wire("testnic").send(all);
		set("coalesce", 0);
	}

private:
	std::filesystem::path folder_ = "/sys/module/testnic/parameters";
};
