/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_CTL_SOCKET_H
#define _PFQ_CTL_SOCKET_H

#include "core/socket.h"

struct pfq_socket *pfq_socket_create(struct file *file);
void pfq_socket_destroy(struct pfq_socket *socket);

int pfq_socket_setup_rx(struct pfq_socket *socket, const struct pfq_req_rx_setup *setup,
			struct pfq_error *err);
int pfq_socket_set_egress(struct pfq_socket *socket, const char *device, struct pfq_error *err);
__poll_t pfq_socket_poll(struct pfq_socket *socket, poll_table *table);
void pfq_socket_notify(struct pfq_socket *socket, unsigned int notice);
void pfq_socket_report_gone(struct pfq_socket *socket, const char *device);
void pfq_socket_get_stats(const struct pfq_socket *socket, struct pfq_socket_stats *stats);
bool pfq_socket_is_admin(const struct pfq_socket *socket);

#endif
