/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A program with file capabilities or a set-id bit has privileges that its user lacks, and its
 * user writes the settings. They may use its right to capture, and no other.
 */
#ifndef PFQ_PCAP_PRIVILEGE_H
#define PFQ_PCAP_PRIVILEGE_H

/* Runs @action so in this thread, and returns its result or a negative errno. */
int with_capture_rights_only(int (*action)(void *), void *argument);

#endif
