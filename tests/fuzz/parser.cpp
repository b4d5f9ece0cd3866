// SPDX-License-Identifier: GPL-2.0-only OR MIT
// No frame leads the parser out of bounds, and where a frame is split changes nothing.
#include "engine/offline_group.hpp"

namespace {

// Each test counts, so that the comparison sees all their results.
constexpr const char *everything = R"pfq(
count n p = when p (inc n)
look = do
  count 0 is_ip; count 1 is_ip6; count 2 is_flow; count 3 is_icmp6; count 4 (has_port 53)
  count 5 (has_addr "10.0.0.0/8"); count 6 (in_nets ["192.168.1.0/24", "fd00::/8"]); count 7 (has_vid 0)
  count 8 is_frag; count 9 is_tunnel; count 10 is_rtp; count 11 is_rtcp; count 12 is_gtp_cp
  count 13 is_multicast; count 14 is_ip_multicast; count 15 (tcp_hdrlen > 20); count 16 (udp_len < ip_tot_len)
  count 17 (icmp_code == 0); count 18 (any_bit crc16 1); count 19 (field 30 8 > 5)
  count 20 (bloom 64 ["10.0.0.1", "fd00::2"] 24); count 21 (matches "tcp[13] = 2")
  log_packet
  par steer_voip (inc 22); par (steer_gtp_usr "10.0.0.0" 8) (inc 23); par (steer_field 20 32) (inc 24)
  steer_key (key_eth_src <> key_icmp_type); double_steer_ip; steer_flow
  add_fstate links frame_len; incr_fstate flows; count 25 (any_bit (get_fstate links) 2)
  count 26 (get_fstate flows > 1); par (sample 3) (inc 27)
  count 30 (payload_len / ip_ttl > 1); par (share 1 3) (inc 31); par (first_bytes 99) (inc 32)
  add_distinct peers; count 33 (get_distinct peers > 2); count 34 (in_set blocked || has_server_name video)
peers = distinct_map key_ip_src (key_dst_port <> key_eth_src) 16 1
blocked = net_set ")pfq" PFQ_TOP R"pfq(/examples/programs/blocked.txt"
video = name_set ")pfq" PFQ_TOP R"pfq(/examples/programs/video.txt"
links = flow_map (key_eth_src <> key_vlan <> key_icmp_code <> key_ip_dst) 16 1
flows = flow_map (symmetric key_5tuple) 16 1
main = par (dedup 1) (inc 28) >-> par (inner (dedup 1)) (inc 29) >-> look >-> shift look >-> inner look
)pfq";

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t *data, std::size_t size)
{
	static OfflineGroup whole(everything, 1);
	static OfflineGroup split(everything, 1);
	const std::size_t head_len = size != 0 ? data[0] % size : 0;
	std::vector<std::uint8_t> memory(size + head_len);

	// The head is last in memory, so reading past it is caught.
	std::copy_n(data, head_len, std::copy_n(data, size, memory.begin()));

	pfq_frame frame = pfq_flat_frame(memory.data() + size, size, size);
	pfq_flat_owner owner{ memory.data() };

	frame.head_len = head_len;
	frame.owner = &owner;
	if (whole.run(std::span(data, size)).verdict.labels.hash !=
		    split.run(frame).verdict.labels.hash ||
	    !std::ranges::equal(whole.counters().counters, split.counters().counters))
		abort();
	return 0;
}
