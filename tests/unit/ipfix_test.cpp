// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The export of pfq flows, to a collector that the test plays on the loopback device.
#include <gmock/gmock.h>
#include <netinet/in.h>

#include <thread>

#include "flows.hpp"
#include "network.hpp"

using namespace frames;
using testing::HasSubstr;

namespace {

// Its port is taken from the start, but it accepts nothing until it is told to.
class Collector {
public:
	explicit Collector(int type, int buffer = 1 << 20)
		: type_(type), fd_(must(socket(AF_INET, type | SOCK_CLOEXEC, 0), "socket"))
	{
		const timeval patience{ 20, 0 };
		socklen_t size = sizeof(address_);

		setsockopt(fd_, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
		setsockopt(fd_, SOL_SOCKET, SO_RCVBUF, &buffer, sizeof(buffer));
		must(bind(fd_, reinterpret_cast<sockaddr *>(&address_), size), "bind");
		getsockname(fd_, reinterpret_cast<sockaddr *>(&address_), &size);
	}

	[[nodiscard]] std::string option() const
	{
		return std::string(" --ipfix ") + (type_ == SOCK_STREAM ? "tcp://" : "") +
		       "127.0.0.1:" + std::to_string(ntohs(address_.sin_port));
	}

	// A datagram socket that is connected to itself refuses everyone else.
	void refuse() const
	{
		must(connect(fd_, reinterpret_cast<const sockaddr *>(&address_), sizeof(address_)),
		     "connect");
	}

	// The messages, until the sender has ended.
	[[nodiscard]] std::vector<Bytes> collect(const Process &sender,
						 std::chrono::milliseconds pause = {}) const
	{
		const bool is_tcp = type_ == SOCK_STREAM;
		const Descriptor from(
			is_tcp && listen(fd_, 1) == 0 ? accept(fd_, nullptr, nullptr) : dup(fd_));
		std::vector<Bytes> all;

		for (Bytes room(65536);; std::this_thread::sleep_for(pause)) {
			const bool has_ended = sender.has_ended();
			ssize_t size = recv(from, room.data(), is_tcp ? 4 : room.size(),
					    is_tcp ? MSG_WAITALL : MSG_DONTWAIT);

			if (is_tcp && size == 4)
				size += recv(from, &room[4], (room[2] << 8 | room[3]) - 4,
					     MSG_WAITALL);
			if (size > 0)
				all.emplace_back(room.begin(), room.begin() + size);
			else if (is_tcp || has_ended)
				return all;
		}
	}

private:
	int type_;
	Descriptor fd_;
	sockaddr_in address_{ AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
};

class Ipfix : public testing::Test {
protected:
	// tshark complains of a wrong sequence number, and of data that comes before its template.
	void expect_decoded(const std::vector<Bytes> &messages) const
	{
		std::vector<Bytes> wrapped;
		std::array<std::int64_t, 2> sums{};

		wrapped.reserve(messages.size());
		for (const Bytes &message : messages)
			wrapped.push_back(
				ether(ip("10.0.0.1", "10.0.0.2", udp(5000, 4739, message))));

		const std::string tshark = "tshark -n -r " + write_capture("export.pcap", wrapped);
		const Objects records = json_lines(sh(command));
		std::vector<std::string> numbers;

		EXPECT_EQ(sh(tshark + " -Y '_ws.expert || _ws.malformed || !cflow'"), "");
		for (const int i : { 0, 1 })
			for (const std::string &number :
			     boost::split(numbers,
					  sh(tshark + " -T fields -e cflow." +
					     (i == 0 ? "packets" : "octets")),
					  boost::is_any_of(",\n")))
				sums.at(i) += std::stoll("0" + number);
		EXPECT_EQ(sums[0], 4000);
		EXPECT_EQ(sums[1], sum_of(records, { "bytes", "reverse_bytes" }));
	}

	const std::string command =
		"pfq flows -t 2 -r " + write_capture("flows.pcap", two_way_flows(2000));
};

TEST_F(Ipfix, DatagramsFitTheMtuAndRepeatTheTemplates)
{
	const Collector collector(SOCK_DGRAM);
	Process sender(command + collector.option());
	const std::vector<Bytes> messages = collector.collect(sender);

	expect_decoded(messages);
	EXPECT_THAT(messages, testing::Each(testing::SizeIs(testing::Le(1400))));
	EXPECT_GT(std::ranges::count(
			  messages, 2,
			  [](const Bytes &message) { return message[16] << 8 | message[17]; }),
		  3);
	EXPECT_EQ(sender.wait().out, "");
}

TEST_F(Ipfix, ACollectorThatComesLateGetsEverythingOverTcp)
{
	const Collector collector(SOCK_STREAM);
	Process sender(command + collector.option());

	sender.await_err("is away: Connection refused");
	expect_decoded(collector.collect(sender));
	EXPECT_THAT(sender.wait().err,
		    HasSubstr("4000 IPFIX records sent, 0 missed by the collector"));
}

TEST_F(Ipfix, ASlowCollectorIsWaitedFor)
{
	const Collector collector(SOCK_STREAM, 4096);
	Process sender(command + collector.option());

	expect_decoded(collector.collect(sender, std::chrono::milliseconds(300)));
}

TEST_F(Ipfix, WhatCollectorsThatAreAwayMissIsCounted)
{
	const Collector by_tcp(SOCK_STREAM), by_udp(SOCK_DGRAM);

	by_udp.refuse();

	const Result result = run(command + " --json" + by_tcp.option() + by_udp.option());

	EXPECT_EQ(json_lines(result.out).size(), 2000U);
	EXPECT_THAT(result.err, HasSubstr(" 0 IPFIX records sent, 8000 missed by the collector"));
}

} // namespace
