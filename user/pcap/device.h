/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Questions to a network device. */
#ifndef PFQ_PCAP_DEVICE_H
#define PFQ_PCAP_DEVICE_H

#include <stdbool.h>
#include <stdint.h>

/* @command begins with its ETHTOOL_ number. Returns 0 or an errno, and sets no message. */
int device_ethtool(const char *device, void *command);

/* Its ARPHRD_ type, or that of Ethernet if it is not there. */
unsigned int device_type(const char *device);

/* Both are false for a device that is not there, which joining will report. */
bool device_is_down(const char *device);
bool device_stamps_every_packet(const char *device);

/* The packets that the NIC had no room for. Leaves *@count alone if the device is not there. */
void device_missed(const char *device, uint32_t *count);

#endif
