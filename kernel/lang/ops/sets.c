// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The functions that test a packet against a set. */
#include "lang/ops/requests.h"
#include "lang/packet/server_name.h"
#include "lang/packet/transport.h"
#include "lang/state/bucket.h"

/*
 * The values in the map of flows. One that has no entry has shown no listed name. Above MATCHED
 * is the sequence number at which it did.
 */
enum { UNMATCHED, MATCHED, READING };

static const struct pfq_set *set_of(const struct pfq_machine *m, const struct pfq_insn *insn,
				    unsigned int argument)
{
	const struct pfq_set_spec *spec = PFQ_DATUM(argument);

	return rcu_dereference(m->program->sets[spec->index]);
}

static u64 test_addrs(struct pfq_machine *m, const struct pfq_insn *insn, u64 packets,
		      enum pfq_side side)
{
	const struct pfq_set *set = set_of(m, insn, 0);
	const struct pfq_desc *descs = m->descs;
	u64 found = 0;
	size_t i;

	pfq_for_each_packet(i, packets)
		if (descs[i].h->has & PFQ_HAS_ADDRS && pfq_set_has_addr(set, descs[i].h, side))
			found |= BIT_ULL(i);
	return found;
}

PFQ_DEFINE_BATCH(src_in_set)
{
	return test_addrs(m, insn, packets, PFQ_SRC);
}

PFQ_DEFINE_BATCH(dst_in_set)
{
	return test_addrs(m, insn, packets, PFQ_DST);
}

PFQ_DEFINE_BATCH(in_set)
{
	u64 found = test_addrs(m, insn, packets, PFQ_SRC);

	return found | test_addrs(m, insn, packets ^ found, PFQ_DST);
}

/* The part of a TCP segment's payload that is yet to be read. */
struct segment {
	struct pfq_desc *d;
	size_t offset, len;
	u32 sequence;
};

static enum pfq_name_result parse_segment(struct pfq_name_parser *parser, struct segment s)
{
	enum pfq_name_result result = PFQ_NAME_UNFINISHED;
	const struct pfq_frame *frame = &s.d->frame;
	size_t end = min_t(size_t, s.offset + s.len, frame->caplen), len;
	const u8 *bytes;

	parser->sequence = s.sequence + s.len;
	for (; s.offset < end && result == PFQ_NAME_UNFINISHED; s.offset += len, s.len -= len) {
		len = s.offset < frame->head_len ? frame->head_len - s.offset : PFQ_MAX_PEEK;
		len = min(len, end - s.offset);
		if (!pfq_peek(s.d, s.offset, len, &bytes))
			break;
		result = pfq_name_parse(parser, bytes, len);
	}
	return result == PFQ_NAME_UNFINISHED && s.len ? PFQ_NAME_NONE : result;
}

static void locate_hello(const struct pfq_map *hellos, struct pfq_map_request *r,
			 const struct pfq_flow *flow)
{
	r->flow = *flow;
	r->guess = NULL;
	pfq_flow_reduce(&r->flow, &hellos->mask, hellos->symmetric);
	pfq_map_locate(hellos, r);
}

enum place { NO_HELLO, NEXT, REPEAT, ELSEWHERE };

/*
 * Says where the segment is in the flow's unfinished hello. If it has the next byte, this copies
 * the parser and moves the segment on to that byte. Another CPU may have a copy of the segment, so
 * the entry stays.
 */
static enum place resume(const struct pfq_map *hellos, struct pfq_map_request *r, struct segment *s,
			 struct pfq_name_parser *parser, u64 now)
{
	const struct pfq_name_parser *saved;
	u32 repeated;

	if (pfq_map_hold(hellos, r, false, now) == PFQ_MAP_ABSENT)
		return NO_HELLO;
	saved = pfq_map_extra(hellos, pfq_map_held(r));
	repeated = saved->sequence - s->sequence;
	if (repeated < s->len)
		*parser = *saved;
	pfq_map_release(r);
	if (repeated >= s->len)
		return repeated <= PFQ_MAX_HELLO ? REPEAT : ELSEWHERE;
	*s = (struct segment){ s->d, s->offset + repeated, s->len - repeated, parser->sequence };
	return NEXT;
}

static void suspend(const struct pfq_map *hellos, struct pfq_map_request *r,
		    const struct pfq_name_parser *parser, u64 now)
{
	pfq_map_hold(hellos, r, true, now);
	/* What lies past the name is the caller's stack, and is never read. */
	memcpy(pfq_map_extra(hellos, pfq_map_held(r)), parser,
	       offsetof(struct pfq_name_parser, name) + parser->len);
	r->cell->value = READING;
	pfq_map_renew(r->deadline, now + hellos->lifetime);
	pfq_map_release(r);
}

/* Returns the flow's state afterwards. No lock is held while the payload is read. */
static noinline u64 read_segment(struct pfq_machine *m, const struct pfq_insn *insn,
				 const struct pfq_flow *flow, struct segment s, u8 first, u64 state)
{
	const struct pfq_map *hellos = pfq_map_of(m, insn, 1);
	struct pfq_name_parser parser;
	enum place place = NO_HELLO;
	enum pfq_name_result result;
	struct pfq_map_request r;

	if (state == READING) {
		locate_hello(hellos, &r, flow);
		place = resume(hellos, &r, &s, &parser, m->now);
	}
	state = place == REPEAT || place == ELSEWHERE ? READING : UNMATCHED;
	if (place == REPEAT || (place != NEXT && !pfq_name_may_follow(first)))
		return state;
	if (place != NEXT)
		pfq_name_start(&parser, first);
	result = parse_segment(&parser, s);
	if (result == PFQ_NAME_UNFINISHED) {
		locate_hello(hellos, &r, flow);
		suspend(hellos, &r, &parser, m->now);
		return READING;
	}
	if (place == NEXT)
		pfq_map_update(hellos, &r, PFQ_MAP_OP_SET, 0, m->now);
	if (result == PFQ_NAME_FOUND &&
	    pfq_set_has_name(set_of(m, insn, 2), parser.name, parser.len))
		return (u64)s.sequence << 32 | MATCHED;
	return state;
}

/* A client's SYN starts another connection, unless it is a late copy of the one that matched. */
static u64 next_state(struct pfq_machine *m, const struct pfq_insn *insn, struct pfq_desc *d,
		      const struct pfq_flow *flow, u64 state)
{
	const u8 *tcp, *first;
	struct segment s;
	size_t header;
	u8 flags;

	if (!pfq_peek_tcp(d, d->h, &tcp))
		return state;
	flags = tcp[PFQ_TCP_FLAGS];
	s.sequence = pfq_load32(tcp + PFQ_TCP_SEQUENCE) + !!(flags & PFQ_TCP_SYN);
	if (state & MATCHED) {
		if (likely((flags & (PFQ_TCP_SYN | PFQ_TCP_ACK)) != PFQ_TCP_SYN) ||
		    (u32)((state >> 32) - s.sequence) <= PFQ_MAX_HELLO)
			return state;
		state = UNMATCHED;
	}
	header = pfq_tcp_header_len(tcp);
	s.d = d;
	s.offset = d->h->transport + header;
	s.len = pfq_bytes_after(d, d->h, header);
	if (!s.len || !pfq_peek(d, s.offset, 1, &first) ||
	    (likely(state != READING) && likely(!pfq_name_may_follow(*first))))
		return state;
	return read_segment(m, insn, flow, s, *first, state);
}

/* A match that another CPU has made since @before was read stays. */
static noinline void change_state(const struct pfq_map *flows, struct pfq_map_request *r,
				  u64 before, u64 after, u64 now)
{
	r->guess = NULL;
	if (pfq_map_hold(flows, r, after, now) == PFQ_MAP_ABSENT)
		return;
	if (r->cell->value == before || !(r->cell->value & MATCHED))
		r->cell->value = after;
	if (!r->cell->value)
		pfq_map_remove(pfq_map_held(r));
	pfq_map_release(r);
}

PFQ_DEFINE_BATCH(test_server_name)
{
	const struct pfq_map *flows = pfq_map_of(m, insn, 0);
	struct pfq_map_request *r = m->requests;
	u64 matched = 0;
	size_t i;

	packets = pfq_fn_is_tcp(m, insn, packets);
	pfq_make_requests(m, flows, &packets);
	pfq_for_each_packet(i, packets) {
		u64 before = pfq_map_update(flows, r, PFQ_MAP_OP_ADD, 0, m->now);
		u64 after = next_state(m, insn, &m->descs[i], &r->flow, before);

		if (unlikely(after != before))
			change_state(flows, r, before, after, m->now);
		if (after & MATCHED)
			matched |= BIT_ULL(i);
		r++;
	}
	return matched;
}
