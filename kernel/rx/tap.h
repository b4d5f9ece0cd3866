/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_RX_TAP_H
#define _PFQ_RX_TAP_H

#include "core/capdev.h"

/* Sets @capdev->tap, unless it fails. */
int pfq_tap_attach(struct pfq_capdev *capdev);
void pfq_tap_detach(struct pfq_tap *tap);

/* A grace period after detaching. */
void pfq_tap_release(struct pfq_tap *tap);

void pfq_tap_want_outgoing(struct pfq_tap *tap, bool wanted);

#endif
