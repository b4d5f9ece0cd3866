// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "flows/collector_link.hpp"

#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <boost/algorithm/string.hpp>

#include <system_error>

#include "flows/ipfix.hpp"
#include "util/text.hpp"

namespace {

constexpr int moment_ms = 50, tcp_patience_ms = 20'000;
constexpr int usual_mtu = 1448; // which leaves room for a tunnel on the way
constexpr int udp_over_ip6 = 48;

[[noreturn]] void fail(int error = errno)
{
	throw std::system_error(error, std::generic_category());
}

bool take_scheme(std::string &rest, const std::string &scheme)
{
	for (const std::string &prefix : { scheme + "://", scheme + ":" })
		if (boost::istarts_with(rest, prefix)) {
			rest.erase(0, prefix.size());
			return true;
		}
	return false;
}

} // namespace

CollectorLink::CollectorLink(const std::string &address)
{
	std::string host = boost::trim_copy(address), port = "4739";
	const addrinfo hints{ .ai_socktype = take_scheme(host, "udp") || !take_scheme(host, "tcp") ?
						     SOCK_DGRAM :
						     SOCK_STREAM };
	const std::size_t colon = host.rfind(':');
	addrinfo *found = nullptr;

	if (colon != std::string::npos && (host.find(':') == colon || host[colon - 1] == ']')) {
		port = host.substr(colon + 1);
		host.resize(colon);
	} else if (colon != std::string::npos && !host.ends_with(']')) {
		throw std::invalid_argument("an IPv6 address goes in brackets");
	}
	boost::trim_if(host, boost::is_any_of("[]"));
	if (host.empty() || !boost::all(port, boost::is_digit()) ||
	    to_number(port).value_or(0) - 1 >= UINT16_MAX)
		throw std::invalid_argument("it is not HOST:PORT or tcp://HOST:PORT");
	if (const int error = getaddrinfo(host.c_str(), port.c_str(), &hints, &found); error != 0)
		throw std::runtime_error("cannot find the collector " + printable(host) + ": " +
					 gai_strerror(error));
	addresses_.reset(found);
}

void CollectorLink::open()
{
	address_ = address_ != nullptr && address_->ai_next != nullptr ? address_->ai_next :
									 addresses_.get();
	fd_ = socket(address_->ai_family, address_->ai_socktype | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (fd_ < 0)
		fail();
	if (is_tcp())
		setsockopt(fd_, IPPROTO_TCP, TCP_USER_TIMEOUT, &tcp_patience_ms,
			   sizeof(tcp_patience_ms));
	if (connect(fd_, address_->ai_addr, address_->ai_addrlen) != 0 && errno != EINPROGRESS)
		fail();
}

std::size_t CollectorLink::room() const
{
	const bool is_ip6 = address_->ai_family == AF_INET6;
	int mtu = usual_mtu;
	socklen_t size = sizeof(mtu);

	if (is_tcp())
		return IpfixEncoder::most_room;
	getsockopt(fd_, is_ip6 ? IPPROTO_IPV6 : IPPROTO_IP, is_ip6 ? IPV6_MTU : IP_MTU, &mtu,
		   &size);
	return std::max<int>(std::min(mtu, usual_mtu) - udp_over_ip6, IpfixEncoder::least_room);
}

void CollectorLink::check()
{
	int error = 0;
	socklen_t size = sizeof(error);

	if (getsockopt(fd_, SOL_SOCKET, SO_ERROR, &error, &size) != 0 || error != 0)
		fail(error != 0 ? error : errno);
}

// A collector that has closed its end would still have the next message acknowledged, or reset.
bool CollectorLink::await_room()
{
	pollfd place{ .fd = fd_, .events = POLLOUT | POLLRDHUP };

	poll(&place, 1, moment_ms);
	if ((place.revents & (POLLERR | POLLHUP | POLLRDHUP)) != 0) {
		check();
		fail(ECONNRESET);
	}
	return (place.revents & POLLOUT) != 0;
}

void CollectorLink::forget_acknowledged()
{
	int unacknowledged = 0;

	if (is_tcp() && ioctl(fd_, SIOCOUTQ, &unacknowledged) == 0)
		acknowledged_ = bytes_ - std::min<std::uint64_t>(bytes_, unacknowledged);
	while (!in_doubt_.empty() && in_doubt_.front().end <= acknowledged_)
		in_doubt_.pop_front();
}

bool CollectorLink::has_progressed()
{
	forget_acknowledged();
	return std::exchange(reported_, acknowledged_) != acknowledged_;
}

// Over UDP, a refusal is put down to the last datagram before it.
std::size_t CollectorLink::send(ByteView bytes, std::size_t records)
{
	if (!await_room())
		return 0;

	const ssize_t taken = ::send(fd_, bytes.data(), bytes.size(), MSG_NOSIGNAL);

	if (taken < 0 && errno != EAGAIN && errno != EINTR && errno != ENOBUFS)
		fail();
	if (taken < 0)
		return 0;
	bytes_ += taken;
	if (!is_tcp())
		in_doubt_.clear();
	if (std::cmp_equal(taken, bytes.size()))
		in_doubt_.push_back({ bytes_, records });
	forget_acknowledged();
	return taken;
}

bool CollectorLink::is_settled()
{
	forget_acknowledged();
	if (is_tcp() && in_doubt_.empty())
		return true;
	check();
	return !is_tcp();
}

std::uint64_t CollectorLink::close()
{
	std::uint64_t missed = 0;

	if (fd_ < 0)
		return 0;
	forget_acknowledged();
	for (const Sent &sent : std::exchange(in_doubt_, {}))
		missed += sent.records;
	// What is counted as missed must not arrive after all.
	if (const linger at_once{ 1, 0 }; missed != 0)
		setsockopt(fd_, SOL_SOCKET, SO_LINGER, &at_once, sizeof(at_once));
	::close(std::exchange(fd_, -1));
	bytes_ = acknowledged_ = reported_ = 0;
	return missed;
}
