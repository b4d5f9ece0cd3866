// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Sending and conversing, in the guest.
#pragma once

#include <functional>
#include <string>
#include <utility>

#include "frames.hpp"

// Returns the result of a system call, or throws if that failed.
long must(long result, const std::string &what);

class Descriptor {
public:
	explicit Descriptor(long fd = -1) : fd_(static_cast<int>(fd)) {}
	Descriptor(Descriptor &&other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
	Descriptor &operator=(Descriptor other) noexcept
	{
		std::swap(fd_, other.fd_);
		return *this;
	}
	~Descriptor();

	operator int() const { return fd_; }

private:
	int fd_;
};

// A packet socket. With protocol 0 it only sends, and is no sniffer; with any other it only
// receives.
class Wire {
public:
	explicit Wire(const std::string &device, unsigned protocol = 0);

	void send(std::span<const std::uint8_t> frame) const;
	void send(const std::vector<Bytes> &all) const;

	// Empty if nothing comes in a generous time.
	[[nodiscard]] Bytes receive() const;

private:
	Descriptor fd_;
};

// A network namespace, with lo up.
class Namespace {
public:
	Namespace();

	// For "ip link set DEVICE netns ...".
	[[nodiscard]] std::string path() const;
	void enter(const std::function<void()> &action) const;

private:
	Descriptor fd_;
};

// Gives the near device 10.9.0.1, and puts a host with 10.9.0.2 behind the far one.
class Neighbour {
public:
	Neighbour(std::string near, const std::string &far);
	Neighbour(const Neighbour &) = delete;
	Neighbour &operator=(const Neighbour &) = delete;
	~Neighbour();

	// It sends the data to this host, which returns what arrived.
	[[nodiscard]] Bytes tcp_transfer(unsigned port, const Bytes &data) const;

	// It sends the data, and returns this host's echo of it.
	[[nodiscard]] Bytes udp_echo(unsigned port, const Bytes &data, unsigned times = 1) const;

private:
	[[nodiscard]] Descriptor connect(int type, unsigned port) const;

	std::string near_;
	Namespace space_;
};

// Bound to that port on every address, with a generous receive timeout.
Descriptor bound_socket(int type, unsigned port);

unsigned long frames_received(const std::string &device);
Mac mac_of(const std::string &device);
void pin_to_cpu(int cpu);
