/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Messages, and the values that people type. Failing calls leave the cause in pfq_last_error(). */
#ifndef PFQ_PCAP_TEXT_H
#define PFQ_PCAP_TEXT_H

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

#include "lib/error.h"
#include "lib/text_file.h"

/* Copies pfq_last_error() to one of libpcap's error buffers, and returns PCAP_ERROR. */
int report(char *errbuf);

/* Puts "@place: " before pfq_last_error() if @result is a failure, and returns @result. */
int blame(const char *place, int result);

/* In place. */
char *trim(char *text);

/* A decimal number and nothing else. */
int parse_number(const char *text, uint32_t least, uint32_t most, uint32_t *number);

/* Such as "0, 2, 4-7", each up to @most, which is below CPU_SETSIZE. */
int parse_set(const char *text, uint32_t most, cpu_set_t *set);

#endif
