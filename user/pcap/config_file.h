/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef PFQ_PCAP_CONFIG_FILE_H
#define PFQ_PCAP_CONFIG_FILE_H

#include "settings.h"

int config_file_load(struct settings *settings, const char *path);

#endif
