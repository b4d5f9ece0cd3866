// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "fixtures.hpp"

#include <sys/ioctl.h>
#include <sys/utsname.h>

#include <boost/json/parse.hpp>

#include <fstream>

// Otherwise nearly every capture on a stock driver would reset its link.
[[maybe_unused]] static const int nics_in_use = setenv("PFQ_NIC_IN_USE", "1", 1);

std::vector<Captured> collect(pfq::socket &socket, std::size_t count)
{
	std::vector<Captured> all;

	for (bool last = false; !last;) {
		last = all.size() >= count;

		const pfq::batch batch = socket.read(last ? 0ms : 15s);

		for (const pfq::packet packet : batch)
			all.push_back({ packet.header(), { packet.begin(), packet.end() } });
		last = last || batch.empty();
	}
	return all;
}

std::vector<Bytes> bytes_of(const std::vector<Captured> &packets)
{
	std::vector<Bytes> all(packets.size());

	std::ranges::transform(packets, all.begin(), &Captured::bytes);
	return all;
}

testing::AssertionResult delivers(pfq::socket &socket, const std::vector<Bytes> &expected)
{
	const std::vector<Captured> got = collect(socket, expected.size());

	for (std::size_t i = 0; i < std::min(got.size(), expected.size()); i++)
		if (got[i].bytes != expected[i] || got[i].header.len != expected[i].size())
			return testing::AssertionFailure()
			       << "frame " << i << " of " << expected.size() << " ("
			       << expected[i].size() << " bytes) was "
			       << testing::PrintToString(expected[i]) << " and came out ("
			       << got[i].bytes.size() << " bytes) as "
			       << testing::PrintToString(got[i].bytes);
	if (got.size() != expected.size())
		return testing::AssertionFailure()
		       << got.size() << " frames came out of " << expected.size();
	return testing::AssertionSuccess();
}

std::vector<Bytes> numbered_frames(std::uint32_t count, std::size_t size)
{
	std::vector<Bytes> all(count);

	for (std::uint32_t i = 0; i < count; i++)
		all[i] = frames::numbered(i, size);
	return all;
}

std::vector<Bytes> many_flows(std::uint32_t count)
{
	std::vector<Bytes> all(count);

	for (std::uint32_t i = 0; i < count; i++)
		all[i] = frames::numbered(i, 64, 1024 + i);
	return all;
}

std::string refusal(const std::function<void()> &action)
{
	try {
		action();
	} catch (const pfq::error &error) {
		return strerrorname_np(error.code().value()) + std::string(": ") + error.what();
	}
	return "not refused";
}

std::uint64_t proc_sum(const std::string &table, const std::string &column)
{
	std::uint64_t sum = 0;

	for (const Row &row : proc_table(table))
		sum += std::stoull(row.at(column));
	return sum;
}

boost::json::object last_json_line(const std::string &out)
{
	return boost::json::parse(out.substr(out.rfind('\n', out.size() - 2) + 1)).as_object();
}

std::string public_pfq()
{
	sh("cp -u " PFQ_OUTPUT "/bin/pfq /run/tmp");
	return "/run/tmp/pfq ";
}

unsigned promiscuity(const std::string &device)
{
	const std::string details = sh("ip -details link show " + device);

	return std::stoul(details.substr(details.find(' ', details.find("promiscuity"))));
}

bool has_program(const std::string &device)
{
	return sh("ip link show " + device).find("prog/xdp") != std::string::npos;
}

bool has_feature(const std::string &device, const std::string &feature)
{
	return sh("ethtool -k " + device).find(feature + ": on") != std::string::npos;
}

void set_linger(unsigned seconds)
{
	std::ofstream("/sys/module/pfq/parameters/linger") << seconds;
}

std::string built(const std::string &folder, const std::string &file)
{
	utsname system{};

	uname(&system);
	return PFQ_OUTPUT "/" + folder + "/" + system.release + "/" + file;
}

void Member::await_seen(std::uint64_t count) const
{
	eventually([&] { return group_stats().seen >= count; });
	EXPECT_EQ(group_stats().seen, count);

	// Any change to a member returns only when every CPU has finished its batch.
	pfq_req_member unchanged{ .request = { .size = sizeof(unchanged) }, .group = group };

	must(ioctl(socket.fd(), PFQ_IOC_SET_MEMBER, &unchanged), "PFQ_IOC_SET_MEMBER");
}

std::vector<Member> members_of(const pfq::join_options &join, std::size_t count,
			       const pfq::open_options &open)
{
	std::vector<Member> members;

	members.reserve(count);
	for (std::size_t i = 0; i < count; i++)
		members.emplace_back(join, 42, open);
	return members;
}

void Veth::add_pair(const std::string &near, const std::string &far, const std::string &options)
{
	sh("ip -batch - <<END\nlink add " + near + " mtu 65535 " + options +
	   " up type veth peer name " + far + " mtu 65535 " + options + "\nlink set " + far +
	   " up\nEND");
}
