/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_CTL_TRANSMIT_H
#define _PFQ_CTL_TRANSMIT_H

#include "core/socket.h"

/* Returns the new lane's number. */
int pfq_transmit_add_lane(struct pfq_socket *socket, const struct pfq_req_tx_setup *setup,
			  struct pfq_error *err);
int pfq_transmit_control(struct pfq_socket *socket, const struct pfq_req_tx_control *request,
			 struct pfq_error *err);
bool pfq_transmit_has_room(const struct pfq_socket *socket);

/* Adds the lanes' counts to @tally, and returns how many frames were cancelled. */
u64 pfq_transmit_count(const struct pfq_socket *socket, struct pfq_tally *tally);

/* Closing: first with no lock held, and then once the socket is on no list. */
void pfq_transmit_stop(struct pfq_socket *socket);
void pfq_transmit_release(struct pfq_socket *socket);

#endif
