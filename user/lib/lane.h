/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The sender's side of the transmit protocol in <linux/pfq.h>. */
#ifndef PFQ_LANE_H
#define PFQ_LANE_H

#include <pfq/pfq.h>
#include <stdbool.h>
#include <string.h>

struct pfq_lane {
	struct pfq_tx_control *control; /* the whole memory */
	size_t half_size;
	uint32_t number; /* the kernel's, which also counts the lanes that other processes added */
	char device[sizeof(((struct pfq_source *)0)->device)];
};

/* False if the half is full. All state is in the shared memory, so a child can take over. */
static inline bool pfq_lane_append(const struct pfq_lane *lane, const struct pfq_tx_packet *record,
				   const void *frame)
{
	const size_t half_size = lane->half_size;
	const size_t size = (sizeof(*record) + record->len + PFQ_PACKET_ALIGN - 1) &
			    ~(size_t)(PFQ_PACKET_ALIGN - 1);
	__u64 head = __atomic_load_n(&lane->control->head, __ATOMIC_ACQUIRE);

	do {
		const size_t fill = head & PFQ_TX_FILL_MASK;
		uint8_t *at = (uint8_t *)lane->control + PFQ_TX_DATA +
			      (head >> PFQ_TX_HALF_SHIFT) * half_size + fill;

		if (fill + size > half_size)
			return false;
		memcpy(at, record, sizeof(*record));
		memcpy(at + sizeof(*record), frame, record->len);
	} while (!__atomic_compare_exchange_n(&lane->control->head, &head, head + size, false,
					      __ATOMIC_SEQ_CST, __ATOMIC_ACQUIRE));
	return true;
}

#endif
