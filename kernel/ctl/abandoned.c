// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Counts the records that a socket leaves unread, in the groups that delivered them. All that says
 * where they are is in the reader's memory. So a walk stays within a half, and can blame only the
 * socket's own groups, for no more than it was given.
 */
#include "ctl/abandoned.h"

#include <linux/slab.h>

static void forget(struct pfq_member *member)
{
	list_del(&member->socket_node);
	member->socket->nr_former_members--;
	kfree(member);
}

static struct pfq_member *find(const struct pfq_socket *socket, u16 group_id)
{
	struct pfq_member *member;

	list_for_each_entry_reverse(member, &socket->former_members, socket_node)
		if (member->group_id == group_id)
			return member;
	return NULL;
}

void pfq_abandoned_keep(struct pfq_member *member)
{
	struct pfq_socket *socket = member->socket;
	struct pfq_member *old = find(socket, member->group_id);

	if (!old && socket->nr_former_members == PFQ_MAX_SOCKET_GROUPS)
		old = list_first_entry(&socket->former_members, struct pfq_member, socket_node);
	if (old)
		forget(old);
	member->group = NULL;
	list_add_tail(&member->socket_node, &socket->former_members);
	socket->nr_former_members++;
}

/* Counts the records in the last @bytes of a half's fill. Returns what is left of @most. */
static u64 walk(const struct pfq_socket *socket, unsigned int half, u64 bytes, u64 most)
{
	const struct pfq_ring *ring = &socket->rx.ring;
	u64 end = READ_ONCE(ring->control->half[half].done) & PFQ_RX_FILL_MASK, at;
	const u8 *records = ring->halves + half * ring->half_size;

	if (end > ring->half_size)
		end = READ_ONCE(ring->control->half[half].end);
	end = min(end, ring->half_size);
	at = ALIGN(end - min(bytes, end), PFQ_PACKET_ALIGN);
	for (; most && at + sizeof(struct pfq_packet) <= end; most--) {
		const struct pfq_packet *record = (const void *)(records + at);
		struct pfq_member *member = find(socket, READ_ONCE(record->group));

		if (member)
			member->unread++;
		at += ALIGN(sizeof(*record) + READ_ONCE(record->caplen), PFQ_PACKET_ALIGN);
		cond_resched();
	}
	return most;
}

void pfq_abandoned_count(struct pfq_socket *socket)
{
	struct pfq_member *member, *next;

	if (socket->receives && socket->nr_former_members) {
		const struct pfq_rx_control *control = socket->rx.ring.control;
		unsigned int half = READ_ONCE(control->head) >> PFQ_RX_HALF_SHIFT;
		u64 most = pfq_total(&socket->targets->delivered);

		most = walk(socket, half, U64_MAX, most);
		walk(socket, !half, READ_ONCE(control->unread), most);
	}

	mutex_lock(&pfq_config_mutex);
	list_for_each_entry_safe(member, next, &socket->former_members, socket_node) {
		struct pfq_group *group = pfq_group_find(socket->net, member->group_id);

		if (group && group->serial == member->group_serial && !member->observes)
			group->abandoned += member->unread;
		forget(member);
	}
	mutex_unlock(&pfq_config_mutex);
}
