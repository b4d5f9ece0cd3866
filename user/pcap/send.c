// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <errno.h>

#include "handle.h"
#include "real.h"
#include "text.h"

static int refuse(const struct handle *handle)
{
	pfq_fail(EOPNOTSUPP, "a PFQ handle cannot send; open the device without PFQ for that");
	return handle_report(handle);
}

int pcap_inject(pcap_t *pcap, const void *frame, size_t size)
{
	const struct handle *handle = handle_of(pcap);

	return handle ? refuse(handle) : real()->inject(pcap, frame, size);
}

int pcap_sendpacket(pcap_t *pcap, const u_char *frame, int size)
{
	const struct handle *handle = handle_of(pcap);

	return handle ? refuse(handle) : real()->sendpacket(pcap, frame, size);
}
