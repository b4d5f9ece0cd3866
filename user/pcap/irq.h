/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef PFQ_PCAP_IRQ_H
#define PFQ_PCAP_IRQ_H

#include <sched.h>

int irq_set_affinity(const char *device, int channel, size_t size, const cpu_set_t *cpus);

#endif
