// SPDX-License-Identifier: GPL-2.0-only OR MIT
#pragma once

#include <gmock/gmock.h>
#include <pfq/pfq.hpp>

#include <boost/json/object.hpp>

#include <map>

#include "captures.hpp"
#include "host/proc_table.hpp"
#include "network.hpp"

using namespace std::chrono_literals;
using testing::HasSubstr;

struct Captured {
	pfq_packet header;
	Bytes bytes;
};

// Reads until it has that many packets or a generous time has passed, and then what else is there.
std::vector<Captured> collect(pfq::socket &socket, std::size_t count);

std::vector<Bytes> bytes_of(const std::vector<Captured> &packets);

// Succeeds if the socket delivers exactly these frames, in this order.
testing::AssertionResult delivers(pfq::socket &socket, const std::vector<Bytes> &expected);

std::vector<Bytes> numbered_frames(std::uint32_t count, std::size_t size = 64);

// One frame of each of that many flows.
std::vector<Bytes> many_flows(std::uint32_t count);

// The errno, a colon and the message with which the action is refused.
std::string refusal(const std::function<void()> &action);

std::uint64_t proc_sum(const std::string &table, const std::string &column);

boost::json::object last_json_line(const std::string &out);

inline bool has_xdp_path()
{
	return std::filesystem::exists("/sys/kernel/btf/pfq");
}

inline const std::string as_nobody = "setpriv --reuid 65534 --clear-groups ";
inline const std::string with_net_raw = as_nobody + "--inh-caps +net_raw --ambient-caps +net_raw ";

// A copy of the command, since the checkout may be in a folder that only root can enter.
std::string public_pfq();

unsigned promiscuity(const std::string &device);

bool has_program(const std::string &device); // XDP's
bool has_feature(const std::string &device, const std::string &feature); // as ethtool -k names it
void set_linger(unsigned seconds);

// Where the build puts things for the running kernel: "kernel", "drivers" or "tests".
std::string built(const std::string &folder, const std::string &file);

// While it lasts, GRO merges frames across polls, of which an emulated NIC has one for each frame.
class PatientGro {
public:
	explicit PatientGro(const std::string &device)
		: file_("/sys/class/net/" + device + "/gro_flush_timeout")
	{
		sh("echo 20000000 >" + file_);
	}
	PatientGro(const PatientGro &) = delete;
	PatientGro &operator=(const PatientGro &) = delete;
	~PatientGro() { run("echo 0 >" + file_); }

private:
	std::string file_;
};

struct Member {
	pfq::socket socket;
	int group;

	explicit Member(const pfq::join_options &join, int id = pfq::any_group,
			const pfq::open_options &open = { .queue_size = 4 << 20 })
		: socket(open), group(socket.join(id, join))
	{
	}

	[[nodiscard]] pfq_group_stats group_stats() const { return socket.group_stats(group); }

	// Also waits until those packets are in the queues.
	void await_seen(std::uint64_t count) const;
};

// Of group 42.
std::vector<Member> members_of(const pfq::join_options &join, std::size_t count,
			       const pfq::open_options &open);

// A veth pair, "near" and "far", that each test has to itself.
class Veth : public testing::Test {
protected:
	static void add_pair(const std::string &near, const std::string &far,
			     const std::string &options = "");
	void SetUp() override { add_pair("near", "far"); }
	void TearDown() override { run("ip link delete near"); }
};
