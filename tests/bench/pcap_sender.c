// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* pcap-sender DEVICE COUNT: the plainest libpcap sender, of one 60-byte frame. */
#include <pcap/pcap.h>

#include "peer.h"

int main(int argc, char **argv)
{
	static const u_char frame[60] = { 2, 0, 0, 0, 0, 2, 2, 0, 0, 0, 0, 1, 0x88, 0xb5 };
	char error[PCAP_ERRBUF_SIZE] = "";
	pcap_t *handle = argc == 3 ? pcap_open_live(argv[1], 128, 0, 100, error) : NULL;

	require(handle != NULL, error);
	for (long left = strtol(argv[2], NULL, 10); left > 0; left--)
		require(pcap_sendpacket(handle, frame, sizeof(frame)) == 0, pcap_geterr(handle));
	pcap_close(handle);
	return 0;
}
