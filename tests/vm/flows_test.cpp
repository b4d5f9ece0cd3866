// SPDX-License-Identifier: GPL-2.0-only OR MIT
// pfq flows on a live link, and its export as real collectors read it.
#include <thread>

#include "flows.hpp"
#include "workers.hpp"

using namespace frames;

namespace {

using LiveFlows = Veth;

TEST_F(LiveFlows, FourThreadsGiveTheRecordsOfOneOnAFileAndASignalEndsThemAll)
{
	const std::string keys =
		"community_id src packets bytes reverse_packets reverse_bytes end_reason";
	const std::vector<Bytes> all = two_way_flows(600);
	Running meter("pfq flows -i near -t 4 --idle 600 --max-flows 10000 --json --ipfix "
		      "tcp://127.0.0.1:4739");

	feed(all);
	EXPECT_THAT(
		proc_table("sockets"),
		testing::Each(testing::Not(testing::Contains(testing::Pair("delivered", "0")))));

	const Result result = meter.stop(SIGTERM);

	EXPECT_THAT(values(json_lines(result.out), keys),
		    testing::UnorderedElementsAreArray(
			    values(json_lines(sh("pfq flows --max-flows 10000 -r " +
						 write_capture("sent.pcap", all))),
				   keys)));
	EXPECT_THAT(result.err, HasSubstr("1200 missed by the collector"));
}

TEST_F(LiveFlows, RecordsAndSecondsComeWhileTheLinkIsQuiet)
{
	Running records("pfq flows -i near -t 2 --idle 1 --max-flows 1000"),
		series("pfq flows -i near -t 2 --series --max-flows 1000");

	feed(two_way_flows(10));
	EXPECT_TRUE(soon([&] { return json_lines(records.out()).size() == 10; }));
	EXPECT_TRUE(soon([&] { return sum_of(json_lines(series.out()), { "packets" }) == 20; }));
	EXPECT_TRUE(soon([&] { return json_lines(series.out()).size() > 3; }));
	EXPECT_THAT(values(json_lines(records.stop(SIGTERM).out), "end_reason"),
		    testing::Each("idle"));
	EXPECT_EQ(series.stop(SIGTERM).status, 0);
}

TEST_F(LiveFlows, AStalledReaderDoesNotOutlastASignal)
{
	const std::string fifo = scratch() / "unread-flows";

	sh("mkfifo " + fifo);

	const Descriptor reader(open(fifo.c_str(), O_RDONLY | O_NONBLOCK));
	Running meter("exec pfq flows -i near --max-flows 1000 >" + fifo);

	feed(two_way_flows(600));
	EXPECT_THAT(meter.stop(SIGTERM).err, HasSubstr("its reader is not reading"));
}

TEST_F(LiveFlows, TopShowsTheLargestAndQuits)
{
	const std::string tmux = "tmux -S " + scratch().string() + "/flows-tmux ";

	sh(tmux + "new-session -d -x 100 -y 30 'pfq flows -i near --top --max-flows 1000' "
		  ">/dev/null 2>&1");
	EXPECT_TRUE(soon([&] {
		Wire("far").send(numbered_frames(20));
		return sh(tmux + "capture-pane -p").find("udp 10.9.0.1:9 - 10.9.0.2:1000") !=
		       std::string::npos;
	}));
	sh(tmux + "send-keys q");
	EXPECT_TRUE(soon([] { return proc_table("sockets").empty(); }));
}

using Collectors = Veth;

TEST_F(Collectors, NfcapdPmacctAndTsharkReadTheSameTotals)
{
	const std::string root = std::string(std::getenv("PFQ_GUEST_TOOLS")) + "-applications",
			  folder = scratch() / "collected";
	const std::string tool = "env LD_LIBRARY_PATH=" + root +
				 "/usr/lib/x86_64-linux-gnu:" + root + "/usr/lib " + root + "/usr/";
	const std::string add_up = " | awk -F, '{ p += $(NF - 1); b += $NF } END { print p, b }'";

	sh("mkdir " + folder);

	Running nfcapd(tool + "bin/nfcapd -b 127.0.0.1 -p 4740 -w " + folder, "Startup");
	Running nfacctd(tool +
				"sbin/nfacctd -L 127.0.0.1 -l 4741 -P print -O csv -r 3600 -c "
				"src_host,dst_host,proto -o " +
				folder + ".csv",
			"waiting for");
	Running tcpdump("tcpdump -Z root -U --immediate-mode -B 16384 -i lo -w " + folder +
				".pcap udp port 4739",
			"listening");
	const Descriptor third = bound_socket(SOCK_DGRAM, 4739);
	Running meter("pfq flows -i near -t 4 --max-flows 10000 --json --ipfix 127.0.0.1:4740 "
		      "--ipfix 127.0.0.1:4741 --ipfix 127.0.0.1");

	feed(two_way_flows(900));

	const Objects records = json_lines(meter.stop(SIGTERM).out);
	const std::string totals =
		"1800 " + std::to_string(sum_of(records, { "bytes", "reverse_bytes" })) + "\n";

	std::this_thread::sleep_for(3s);
	tcpdump.stop(SIGINT);
	EXPECT_THAT(nfcapd.stop(SIGINT).err,
		    testing::AllOf(HasSubstr("Sequence Errors: 0, Bad Packets: 0"),
				   testing::Not(HasSubstr("Skip"))));
	EXPECT_THAT(nfacctd.stop(SIGINT).err, testing::Not(HasSubstr("expecting flow")));
	EXPECT_EQ(sh(tool + "bin/nfdump -q -N -R " + folder + " -o 'fmt:%pkt,%byt'" + add_up),
		  totals);
	EXPECT_EQ(sh(tool + "bin/nfdump -q -N -R " + folder +
		     " -o 'fmt:%pkt' 'proto tcp and src port 7000 and flags A' | wc -l"),
		  "300\n");
	EXPECT_EQ(sh("cat " + folder + ".csv" + add_up), totals);
	EXPECT_EQ(
		sh("tshark -n -r " + folder +
		   ".pcap -T fields -e cflow.packets -e cflow.octets -e _ws.expert | awk -F '\\t' "
		   "'{ for (n = split($1, a, \",\"); n; n--) p += a[n]; for (n = split($2, a, "
		   "\",\"); n; n--) b += a[n]; e = e $3 } END { print p, b e }'"),
		totals);
}

} // namespace
