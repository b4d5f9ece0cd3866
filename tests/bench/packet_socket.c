// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* packet-socket DEVICE ETHERTYPE: keeps a socket open until SIGTERM, as a DHCP or LLDP agent does.
 */
#include <arpa/inet.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <unistd.h>

#include "peer.h"

int main(int argc, char **argv)
{
	require(argc == 3, "usage: packet-socket DEVICE ETHERTYPE");

	const struct sockaddr_ll address = { .sll_family = AF_PACKET,
					     .sll_protocol = htons(strtoul(argv[2], NULL, 0)),
					     .sll_ifindex = (int)if_nametoindex(argv[1]) };
	const int fd = socket(AF_PACKET, SOCK_RAW, 0);

	require(bind(fd, (const struct sockaddr *)&address, sizeof(address)) == 0, argv[1]);
	announce_ready();
	while (!stopping)
		pause();
	return 0;
}
