// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* `first_packets` and `first_bytes`, which count each connection in a map of their own. */
#include "lang/ops/requests.h"
#include "lang/packet/transport.h"
#include "lang/state/bucket.h"

/* In the note of a flow's entry. The bits below it are a hash of the client's sequence number. */
#define UNANSWERED	(1U << (PFQ_MAP_NOTE_BITS - 1))

/*
 * Returns whether a SYN starts another connection than the one in the entry's note. A SYN-ACK
 * names the client's sequence number too, which serves where its SYN is late or is not seen.
 */
static bool starts_connection(u32 *note, const u8 *tcp)
{
	bool answers = tcp[PFQ_TCP_FLAGS] & PFQ_TCP_ACK;
	u32 sequence = answers ? pfq_load32(tcp + PFQ_TCP_ACKNOWLEDGED) - 1 :
				 pfq_load32(tcp + PFQ_TCP_SEQUENCE);
	u32 hash = pfq_scramble(sequence) % (UNANSWERED - 1) + 1;

	if (answers && *note & UNANSWERED) {
		*note ^= UNANSWERED;
		return false;
	}
	if (hash == (*note & ~UNANSWERED))
		return false;
	*note = answers ? hash : hash | UNANSWERED;
	return true;
}

/* After a FIN, any SYN is a new connection's. */
static noinline void note_syn_or_fin(const struct pfq_map_request *r, const u8 *tcp)
{
	u8 *bytes = r->guess->note[pfq_map_held(r).way];
	u32 note = bytes[0] << 16 | pfq_load16(bytes + 1);

	if (!(tcp[PFQ_TCP_FLAGS] & PFQ_TCP_SYN))
		note = 0;
	else if (starts_connection(&note, tcp))
		r->cell->value = 0;
	bytes[0] = note >> 16;
	bytes[1] = note >> 8;
	bytes[2] = note;
}

/* Passes a packet if its flow's count was below the limit, or if it has no flow. */
static __always_inline u64 cut_off(struct pfq_machine *m, const struct pfq_insn *insn, u64 packets,
				   bool in_bytes)
{
	const struct pfq_map *map = pfq_map_of(m, insn, 0);
	u64 limit = pfq_wide(&insn->arg[1]), keyed = packets, now = m->now;
	u64 renewed = now + map->lifetime;
	struct pfq_map_request *r = m->requests;
	const struct pfq_map_request *end = pfq_make_requests(m, map, &keyed);

	pfq_map_guess_all(r, end);
	for (; r < end; r++) {
		struct pfq_desc *d = container_of(r->value, struct pfq_desc, value);
		u64 amount = !in_bytes, *deadline;
		bool is_exempt = false;
		struct pfq_cell *cell;
		const u8 *tcp;

		if (in_bytes)
			pfq_payload_len(d, d->h, &amount);
		pfq_map_hold(map, r, true, now);
		cell = r->cell;
		deadline = r->deadline;
		if (pfq_peek_tcp(d, d->h, &tcp) &&
		    unlikely(tcp[PFQ_TCP_FLAGS] & (PFQ_TCP_SYN | PFQ_TCP_FIN | PFQ_TCP_RST))) {
			is_exempt = in_bytes;
			if (tcp[PFQ_TCP_FLAGS] & (PFQ_TCP_SYN | PFQ_TCP_FIN))
				note_syn_or_fin(r, tcp);
		}
		if (cell->value >= limit && !is_exempt)
			packets ^= BIT_ULL(d - m->descs);
		cell->value += amount;
		pfq_map_renew(deadline, renewed);
		pfq_map_release(r);
	}
	return packets;
}

PFQ_DEFINE_BATCH(count_packets)
{
	return cut_off(m, insn, packets, false);
}

PFQ_DEFINE_BATCH(count_bytes)
{
	return cut_off(m, insn, packets, true);
}
