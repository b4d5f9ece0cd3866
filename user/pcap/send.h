/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef PFQ_PCAP_SEND_H
#define PFQ_PCAP_SEND_H

#include "handle.h"

/* At activation, and at its undoing or at close. */
int send_prepare(struct handle *handle);
void send_finish(struct handle *handle);

#endif
