// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "live.hpp"

#include <poll.h>

#include "shell.hpp"

namespace {

void check(int status, pcap_t *handle)
{
	if (status < 0)
		throw std::runtime_error(std::to_string(status) + ": " + pcap_geterr(handle));
}

} // namespace

Live Live::create(const std::string &name, const Prepare &prepare)
{
	std::array<char, PCAP_ERRBUF_SIZE> error{};
	Live live;

	live.handle_.reset(pcap_create(name.c_str(), error.data()));
	if (!live.handle_)
		throw std::runtime_error(error.data());
	pcap_set_promisc(live, 1);
	pcap_set_timeout(live, 10);
	if (prepare)
		prepare(live);
	return live;
}

Live Live::open(const std::string &name, const Variables &variables, const Prepare &prepare)
{
	const Environment environment(variables);
	Live live = create(name, prepare);

	check(pcap_activate(live), live);
	return live;
}

std::string Live::failure(const std::string &name, const Variables &variables)
{
	try {
		open(name, variables);
	} catch (const std::runtime_error &error) {
		return error.what();
	}
	return "activated";
}

void Live::filter(const std::string &expression, bool optimise) const
{
	bpf_program program{};

	check(pcap_compile(*this, &program, expression.c_str(),
			   optimise && expression.find("protochain") == std::string::npos, 0),
	      *this);

	const int status = pcap_setfilter(*this, &program);

	pcap_freecode(&program);
	check(status, *this);
}

void Live::append(u_char *all, const pcap_pkthdr *header, const u_char *frame)
{
	reinterpret_cast<std::vector<Seen> *>(all)->push_back(
		{ *header, { frame, frame + header->caplen } });
}

std::vector<Seen> Live::take(std::size_t count) const
{
	std::array<char, PCAP_ERRBUF_SIZE> error{};
	const int mode = pcap_getnonblock(*this, error.data());
	std::vector<Seen> all;
	const auto read = [&] {
		check(pcap_dispatch(*this, -1, append, reinterpret_cast<u_char *>(&all)), *this);
		return all.size() >= count;
	};

	pcap_setnonblock(*this, 1, error.data());
	eventually(read);
	while (readable(std::chrono::milliseconds(30)))
		read();
	pcap_setnonblock(*this, mode, error.data());
	return all;
}

std::vector<Bytes> Live::bytes(std::size_t count) const
{
	std::vector<Bytes> all;

	for (Seen &seen : take(count))
		all.push_back(std::move(seen.bytes));
	return all;
}

bool Live::readable(std::chrono::milliseconds patience) const
{
	pollfd descriptor{ .fd = pcap_get_selectable_fd(*this), .events = POLLIN };

	return poll(&descriptor, 1, static_cast<int>(patience.count())) > 0;
}

pcap_stat Live::stats() const
{
	pcap_stat counts{};

	check(pcap_stats(*this, &counts), *this);
	return counts;
}
