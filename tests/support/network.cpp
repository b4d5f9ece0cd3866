// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "network.hpp"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cstring>
#include <future>

#include "shell.hpp"

namespace {

Descriptor patient_socket(int family, int type)
{
	Descriptor fd(must(socket(family, type | SOCK_CLOEXEC, 0), "socket"));
	const timeval patience{ 30, 0 };
	const int room = 8 << 20;
	const int yes = 1;

	setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
	setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
	setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof(room));
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes));
	return fd;
}

template <typename Address>
sockaddr *generic(Address &address)
{
	return reinterpret_cast<sockaddr *>(&address);
}

Bytes receive_one(int fd)
{
	Bytes bytes(65536);

	bytes.resize(std::max(recv(fd, bytes.data(), bytes.size(), 0), 0L));
	return bytes;
}

void in_thread(const std::function<void()> &action)
{
	std::async(std::launch::async, action).get();
}

} // namespace

long must(long result, const std::string &what)
{
	if (result < 0)
		throw std::system_error(errno, std::generic_category(), what);
	return result;
}

Descriptor::~Descriptor()
{
	if (fd_ >= 0)
		close(fd_);
}

Wire::Wire(const std::string &device, unsigned protocol) : fd_(patient_socket(AF_PACKET, SOCK_RAW))
{
	sockaddr_ll address{ .sll_family = AF_PACKET,
			     .sll_protocol = htons(protocol),
			     .sll_ifindex = static_cast<int>(if_nametoindex(device.c_str())) };

	const int sends = protocol == 0 ? 1 : 0;

	must(setsockopt(fd_, SOL_PACKET, PACKET_VNET_HDR, &sends, sizeof(sends)),
	     "PACKET_VNET_HDR");
	must(bind(fd_, generic(address), sizeof(address)), device);
}

// Linux 6.1 puts at most 17 pages after an skb's head, and only a virtio header can size the head.
void Wire::send(std::span<const std::uint8_t> frame) const
{
	constexpr std::size_t in_pages = 65536;
	std::array<std::uint16_t, 5> virtio{};
	const std::array parts{ iovec{ virtio.data(), sizeof(virtio) },
				iovec{ const_cast<std::uint8_t *>(frame.data()), frame.size() } };

	virtio[1] = frame.size() > in_pages ? frame.size() - in_pages : 0;
	must(writev(fd_, parts.data(), parts.size()),
	     "sending " + std::to_string(frame.size()) + " bytes");
}

void Wire::send(const std::vector<Bytes> &all) const
{
	for (const Bytes &frame : all)
		send(frame);
}

Bytes Wire::receive() const
{
	return receive_one(fd_);
}

Namespace::Namespace()
{
	in_thread([this] {
		must(unshare(CLONE_NEWNET), "unshare");
		fd_ = Descriptor(
			must(open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC), "namespace"));
		sh("echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6; ip link set lo up");
	});
}

std::string Namespace::path() const
{
	return "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(fd_);
}

void Namespace::enter(const std::function<void()> &action) const
{
	in_thread([&] {
		must(setns(fd_, CLONE_NEWNET), "setns");
		action();
	});
}

Neighbour::Neighbour(std::string near, const std::string &far) : near_(std::move(near))
{
	sh("ip address add 10.9.0.1/24 dev " + near_ + " && ip link add link " + far +
	   " name neighbour mtu 1500 netns " + space_.path() + " type macvlan");
	space_.enter(
		[] { sh("ip address add 10.9.0.2/24 dev neighbour && ip link set neighbour up"); });
}

Neighbour::~Neighbour()
{
	space_.enter([] { run("ip link delete neighbour"); });
	// The host would otherwise probe for it by ARP in the middle of a later test.
	run("ip address delete 10.9.0.1/24 dev " + near_ + "; ip neighbour flush dev " + near_);
}

Descriptor Neighbour::connect(int type, unsigned port) const
{
	sockaddr_in host{ AF_INET, htons(port), { inet_addr("10.9.0.1") }, {} };
	Descriptor fd;

	space_.enter([&] { fd = patient_socket(AF_INET, type); });
	must(::connect(fd, generic(host), sizeof(host)), "connect");
	return fd;
}

Bytes Neighbour::tcp_transfer(unsigned port, const Bytes &data) const
{
	const Descriptor listener = bound_socket(SOCK_STREAM, port);
	Bytes arrived;

	must(listen(listener, 1), "listen");
	auto sender = std::async(std::launch::async, [&] {
		must(write(connect(SOCK_STREAM, port), data.data(), data.size()), "write");
	});
	const Descriptor server(must(accept(listener, nullptr, nullptr), "accept"));

	for (Bytes piece; !(piece = receive_one(server)).empty();)
		arrived.insert(arrived.end(), piece.begin(), piece.end());
	sender.get();
	return arrived;
}

Bytes Neighbour::udp_echo(unsigned port, const Bytes &data, unsigned times) const
{
	const Descriptor server = bound_socket(SOCK_DGRAM, port);
	const Descriptor client = connect(SOCK_DGRAM, port);
	Bytes echo(data.size());

	for (; times > 0; times--) {
		sockaddr_in from{};
		socklen_t size = sizeof(from);

		must(write(client, data.data(), data.size()), "write");
		must(recvfrom(server, echo.data(), echo.size(), 0, generic(from), &size),
		     "recvfrom");
		must(sendto(server, echo.data(), echo.size(), 0, generic(from), size), "sendto");
		echo = receive_one(client);
	}
	return echo;
}

Descriptor bound_socket(int type, unsigned port)
{
	Descriptor fd = patient_socket(AF_INET, type);
	sockaddr_in any{ AF_INET, htons(port), {}, {} };

	must(bind(fd, generic(any), sizeof(any)), "bind");
	return fd;
}

unsigned long frames_received(const std::string &device)
{
	return std::stoul(read_file("/sys/class/net/" + device + "/statistics/rx_packets"));
}

Mac mac_of(const std::string &device)
{
	ifreq request{};
	Mac mac{};

	device.copy(request.ifr_name, IFNAMSIZ - 1);
	must(ioctl(patient_socket(AF_INET, SOCK_DGRAM), SIOCGIFHWADDR, &request), device);
	std::memcpy(mac.data(), request.ifr_hwaddr.sa_data, mac.size());
	return mac;
}

void pin_to_cpu(int cpu)
{
	cpu_set_t set{};

	CPU_SET(cpu, &set);
	must(sched_setaffinity(0, sizeof(set), &set), "sched_setaffinity");
}
