/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The calls that libpcap-pfq adds to libpcap's. Link with -lpcap-pfq -lpcap, in that order. */
#ifndef PFQ_PCAP_H
#define PFQ_PCAP_H

#include <pcap/pcap.h>
#include <sched.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Puts an activated handle that is in no group yet into @group, from 0 to 65535, whose members
 * share the packets. @fanout is one of AF_PACKET's modes (hash, lb, cpu, rollover, rnd, qm) on an
 * ordinary handle, and hash, lb, qm or a pfq-lang program on a PFQ handle. Null means hash.
 *
 * Returns 0, PCAP_ERROR_NOT_ACTIVATED, or PCAP_ERROR with the cause in pcap_geterr().
 */
int pcap_fanout(pcap_t *handle, int group, const char *fanout);

/* A NIC's queues, as 'ethtool -l' shows them. */
struct pcap_channels {
	unsigned int rx_count;
	unsigned int tx_count;
	unsigned int other_count;
	unsigned int combined_count;
};

#define PCAP_RX_CHANNELS 0x1
#define PCAP_TX_CHANNELS 0x2
#define PCAP_OTHER_CHANNELS 0x4
#define PCAP_COMBINED_CHANNELS 0x8

/*
 * These return 0, or PCAP_ERROR with the cause in @errbuf, of PCAP_ERRBUF_SIZE bytes. Setting
 * what is already so does nothing and needs no privilege.
 */
int pcap_get_channels(const char *device, struct pcap_channels *channels, char *errbuf);

/* Sets the counts that @mask names. Most drivers reset the link to do so. */
int pcap_set_channels(const char *device, const struct pcap_channels *channels, int mask,
		      char *errbuf);

/* The CPUs that take the interrupt of a receive channel. @size is as for sched_setaffinity(). */
int pcap_channel_getaffinity(const char *device, int channel, size_t size, cpu_set_t *cpus,
			     char *errbuf);
int pcap_channel_setaffinity(const char *device, int channel, size_t size, const cpu_set_t *cpus,
			     char *errbuf);

#ifdef __cplusplus
}
#endif

#endif
