// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The socket to an IPFIX collector, over UDP or TCP. No call waits longer than a moment.
#pragma once

#include <netdb.h>

#include <deque>
#include <memory>
#include <string>

#include "util/input.hpp"

class CollectorLink {
public:
	// [udp:// or tcp://]HOST[:PORT]. Throws std::invalid_argument for another form, and
	// std::runtime_error if the host is unknown.
	explicit CollectorLink(const std::string &address);
	CollectorLink(const CollectorLink &) = delete;
	CollectorLink &operator=(const CollectorLink &) = delete;
	~CollectorLink() { close(); }

	[[nodiscard]] bool is_tcp() const { return addresses_->ai_socktype == SOCK_STREAM; }
	[[nodiscard]] bool is_open() const { return fd_ >= 0; }

	// These throw std::system_error, and close() must then follow.

	// Each time to the host's next address.
	void open();

	// Returns how many bytes it took. A message of so many @records ends with the last of them.
	std::size_t send(ByteView bytes, std::size_t records);

	// Whether TCP has had all that was sent acknowledged, or UDP has heard of no refusal.
	bool is_settled();

	// Returns the number of records that were sent, but are known not to have arrived.
	std::uint64_t close();

	// Whether TCP has had more acknowledged since the last call.
	bool has_progressed();

	// The longest message that needs no fragments.
	[[nodiscard]] std::size_t room() const;

private:
	struct Sent {
		std::uint64_t end; // in the stream
		std::size_t records;
	};

	bool await_room();
	void check();
	void forget_acknowledged();

	std::unique_ptr<addrinfo, void (*)(addrinfo *)> addresses_{ nullptr, freeaddrinfo };
	const addrinfo *address_ = nullptr;
	int fd_ = -1;
	std::uint64_t bytes_ = 0, acknowledged_ = 0, reported_ = 0;
	std::deque<Sent> in_doubt_;
};
