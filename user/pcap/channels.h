/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef PFQ_PCAP_CHANNELS_H
#define PFQ_PCAP_CHANNELS_H

#include "settings.h"

/* Gives the device the channels, and then the interrupt affinities, that the settings ask for. */
int channels_apply(const struct settings *settings, const char *device);

#endif
