/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef PFQ_PCAP_IRQ_H
#define PFQ_PCAP_IRQ_H

#include <sched.h>

/* These return a negative errno if they fail, with the cause in pfq_last_error(). */
int irq_of_channel(const char *device, int channel);
int irq_set_affinity(const char *device, int channel, size_t size, const cpu_set_t *cpus);

#endif
