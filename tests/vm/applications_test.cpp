// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Debian's Scapy, ngrep, softflowd and pmacctd, alone and as two copies under pfq exec.
#include <netinet/in.h>

#include <fstream>
#include <sstream>
#include <thread>

#include "workers.hpp"

using namespace frames;

namespace {

using Lines = std::multiset<std::string>;

constexpr unsigned flows = 50;

class Applications : public Veth {
protected:
	const std::string root = std::string(std::getenv("PFQ_GUEST_TOOLS")) + "-applications";
	const std::string environment =
		"env LD_LIBRARY_PATH=" + root + "/usr/lib/x86_64-linux-gnu:" + root +
		"/usr/lib PYTHONPATH=" + root + "/usr/lib/python3/dist-packages ";
	const std::string files =
		scratch() / testing::UnitTest::GetInstance()->current_test_info()->name();

	std::size_t filler = 0; // frames that make libpcap hand over a buffer, if it has no timeout

	// Two packets of each flow. Some have a VLAN tag, and some are for another port.
	void send() const
	{
		for (unsigned i = 0; i < 2 * flows + 20; i++) {
			const std::string text = "hello " + std::to_string(i);
			const Layer packet =
				ip("10.1.0." + std::to_string(1 + i % flows), "10.2.0.1",
				   udp(2000, i < 2 * flows ? 7000 : 7001,
				       Bytes(text.begin(), text.end())));

			Wire("far").send(ether(i % 5 == 0 ? vlan(9, packet) : packet));
		}
		Wire("far").send(std::vector(filler, ether(arp())));
	}

	// Returns once the queues are empty and nothing but this test has run for a second.
	static void await_quiet()
	{
		unsigned quiet = 0;

		ASSERT_TRUE(eventually([&] {
			const bool idle =
				read_file("/proc/loadavg").find(" 1/") != std::string::npos;

			std::this_thread::sleep_for(50ms);
			quiet = idle ? quiet + 1 : quiet - std::min(quiet, 3U);
			return quiet >= 20 && proc_sum("sockets", "fill") == 0;
		}));
	}

	// The command writes to the files FILES.{}.out, and FILES.{}.pid once it is capturing.
	void expect_same(const std::string &command, const std::string &extract, std::size_t count,
			 int signal = SIGTERM) const
	{
		std::array<Lines, 2> results;

		for (const unsigned copies : { 1, 2 }) {
			std::string alone = command;

			for (std::size_t at = 0; (at = alone.find("{}")) != std::string::npos;)
				alone.replace(at, 2, "0");

			Process process(environment +
					(copies == 1 ? alone : "pfq exec -n 2 -- " + command));
			const std::string pids = "cat " + files + ".?.pid";

			ASSERT_TRUE(eventually([&] {
				return std::stoul(run(pids + " | wc -w").out) == copies &&
				       (copies == 1 ||
					process.err().find("2 capturing") != std::string::npos);
			})) << process.err();
			await_quiet();
			send();
			await_quiet();
			if (copies == 2) {
				EXPECT_THAT(delivered_by_process(),
					    testing::AllOf(testing::SizeIs(2),
							   testing::Each(testing::Pair(
								   testing::_, testing::Gt(10)))));
			}
			run("kill -" + std::to_string(signal) + " $(" + pids + ")");
			ASSERT_TRUE(eventually([] {
				return proc_table("sockets").empty() &&
				       sh("wc -l </proc/net/packet") == "1\n";
			}));
			process.wait();
			await_quiet();

			std::istringstream lines(sh("cat " + files + ".?.out | " + extract));

			for (std::string line; std::getline(lines, line);)
				results.at(copies - 1).insert(line);
			sh("rm -f " + files + ".?.*");
		}
		EXPECT_EQ(results[0].size(), count);
		EXPECT_EQ(results[1], results[0]);
	}

	[[nodiscard]] std::string python(const std::string &body) const
	{
		return "/usr/bin/python3 " +
		       write_file("script.py",
				  "import os, sys\nout = open(sys.argv[1] + '.out', 'w', "
				  "buffering=1)\ndef ready():\n    open(sys.argv[1] + '.pid', "
				  "'w').write('%d\\n' % os.getpid())\n" +
					  body)
			       .string() +
		       " " + files + ".{}";
	}

	[[nodiscard]] std::string scapy(const std::string &settings) const
	{
		return python("from scapy.config import conf\n" + settings +
			      "from scapy.layers.inet import IP\nfrom scapy.sendrecv import sniff\n"
			      "sniff(iface='near', filter='port 7000', started_callback=ready, "
			      "prn=lambda p: print(bytes(p[IP]).hex(), file=out))\n");
	}
};

TEST_F(Applications, Scapy)
{
	expect_same(scapy(""), "cat", 2UL * flows);
	expect_same(scapy("conf.use_pcap = True\n"), "cat", 2UL * flows);
}

TEST_F(Applications, ScapyThatInsistsOnItsOwnSocketsIsStopped)
{
	const Result result = run(environment + "timeout 150 pfq exec -n 2 -- " +
				  scapy("conf.use_pcap = False\n"));

	EXPECT_EQ(result.status, 1);
	EXPECT_THAT(result.err, HasSubstr("without PFQ: it opens a packet socket"));
}

TEST_F(Applications, Ctypes)
{
	expect_same(python(R"(from ctypes import *
pcap = CDLL('libpcap.so.0.8')
pcap.pcap_open_live.restype = c_void_p
handle = c_void_p(pcap.pcap_open_live(b'near', 100, 1, 50, create_string_buffer(256)))
header, frame = c_void_p(), c_void_p()
ready()
while True:
    if pcap.pcap_next_ex(handle, byref(header), byref(frame)) == 1:
        print(string_at(frame, 49).hex(), file=out)
)"),
		    "cat", 2 * flows + 20);
}

TEST_F(Applications, Ngrep)
{
	expect_same("sh -c 'echo $$ >" + files + ".{}.pid; exec " + root +
			    "/usr/bin/ngrep -l -q -R -W single -d near hello port 7000 >" + files +
			    ".{}.out'",
		    "grep -o '10.1.0.*hello [0-9]*'", 2UL * flows);
}

// It is a daemon, and the collector is here.
TEST_F(Applications, Softflowd)
{
	const Descriptor collector = bound_socket(SOCK_DGRAM, 2055);
	const std::jthread collect([&](const std::stop_token &stop) {
		for (Bytes datagram(2000); !stop.stop_requested();
		     std::this_thread::sleep_for(20ms)) {
			const ssize_t size =
				recv(collector, datagram.data(), datagram.size(), MSG_DONTWAIT);

			// Of each NetFlow 5 record: the addresses, the counts and the ports.
			for (auto at = datagram.begin() + 24; at + 48 - datagram.begin() <= size;
			     at += 48)
				std::ofstream(files + ".0.out", std::ios::app)
					<< testing::PrintToString(Bytes(at, at + 8) +
								  Bytes(at + 16, at + 24) +
								  Bytes(at + 32, at + 36))
					<< '\n';
		}
	});

	filler = 3000;
	sh("mkdir -p /run/softflowd/chroot");
	expect_same(root + "/usr/sbin/softflowd -i near -v 5 -n 127.0.0.1:2055 -p " + files +
			    ".{}.pid -c " + files + ".{}.ctl",
		    "cat", flows + 20);
}

// It is a daemon too, with a second process for its plug-in.
TEST_F(Applications, Pmacctd)
{
	expect_same(root +
			    "/usr/sbin/pmacctd -D -i near -P print -O csv -r 3600 -c "
			    "src_host,dst_port -F " +
			    files + ".{}.pid -o " + files + ".{}.out",
		    "grep ^10", flows + 20, SIGINT);
}

} // namespace
