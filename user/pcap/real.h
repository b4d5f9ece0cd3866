/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The system's libpcap, behind the calls that this library takes over. */
#ifndef PFQ_PCAP_REAL_H
#define PFQ_PCAP_REAL_H

#include <pcap/pcap.h>

/* clang-format off */
#define TAKEN_OVER(X) \
	X(activate) X(breakloop) X(bufsize) X(can_set_rfmon) X(close) X(compile) X(create) \
	X(datalink) X(datalink_ext) X(dispatch) X(dump_fopen) X(dump_open) X(dump_open_append) \
	X(fileno) X(get_selectable_fd) X(get_tstamp_precision) X(getnonblock) X(inject) \
	X(is_swapped) X(list_datalinks) X(list_tstamp_types) X(lookupnet) X(loop) \
	X(major_version) X(minor_version) X(next) X(next_ex) X(open_live) X(sendpacket) \
	X(set_buffer_size) X(set_immediate_mode) X(set_promisc) X(set_protocol_linux) \
	X(set_rfmon) X(set_snaplen) X(set_timeout) X(set_tstamp_precision) X(set_tstamp_type) \
	X(set_datalink) X(setdirection) X(setfilter) X(setnonblock) X(snapshot) X(stats)
/* clang-format on */

struct libpcap {
#define MEMBER(name) __typeof__(pcap_##name) *(name);
	TAKEN_OVER(MEMBER)
#undef MEMBER
};

const struct libpcap *real(void);

#endif
