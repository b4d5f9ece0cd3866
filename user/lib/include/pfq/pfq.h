/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * libpfq: capture and send through the PFQ kernel module.
 *
 * A call that can fail returns a negative errno, and pfq_last_error() then gives the cause and,
 * where there is one, the cure. The library prints nothing.
 *
 * Option structures begin with their size and only ever grow. A field left zero has its default,
 * and so has every field of a null pointer:
 *
 *	struct pfq_open_opts opts = { .size = sizeof(opts), .snaplen = 128 };
 *
 * One thread at a time may read a socket, and one may add lanes, send and flush. Any thread may
 * make the other calls meanwhile.
 */
#ifndef PFQ_PFQ_H
#define PFQ_PFQ_H

#include <linux/pfq.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The library also exports the inline functions, for other languages. */
#ifndef PFQ_INLINE
#define PFQ_INLINE static inline
#endif

struct pfq_socket;
struct sock_filter; /* laid out as libpcap's struct bpf_insn */

/* Why this thread's last failed call failed. It may run to several lines. */
const char *pfq_last_error(void);

const char *pfq_version(void);

/* Sockets */

#define PFQ_DEFAULT_QUEUE_SIZE (8U << 20)

#define PFQ_OPEN_BUSY_POLL 0x1U /* pfq_read() spins and does not sleep */
#define PFQ_OPEN_SMALL_PAGES 0x2U /* leave the huge pages to others */
#define PFQ_OPEN_NO_QUEUE 0x4U /* to send, or to manage groups and read statistics */
#define PFQ_OPEN_IMMEDIATE 0x8U /* wake a sleeper at once, even in a class of over 8 members */

struct pfq_open_opts {
	size_t size;
	size_t queue_size; /* both halves, 64 KiB to 2 GiB; rounded up to whole pages */
	uint32_t snaplen; /* default: whole frames */
	uint32_t timestamps; /* enum pfq_timestamps */
	uint64_t flags; /* PFQ_OPEN_* */
};

/* Loads the module, if it is installed and not yet loaded. */
int pfq_open(const struct pfq_open_opts *opts, struct pfq_socket **socket);

/* Flushes first. */
void pfq_close(struct pfq_socket *socket);

/* For poll() and epoll. It is readable when pfq_read() would not wait. */
int pfq_fd(const struct pfq_socket *socket);

/*
 * Replaces the group's filter for this socket. A count of 0 removes it. Until the socket's first
 * read, one that would discard a share which the other members' filters keep fails with -EEXIST.
 */
int pfq_set_filter(struct pfq_socket *socket, const struct sock_filter *insns, size_t count);

/* @size is sizeof(*stats), so that the structure can grow. */
int pfq_get_stats(const struct pfq_socket *socket, struct pfq_socket_stats *stats, size_t size);

/* Groups */

/* <linux/pfq.h> has the other flags: PFQ_JOIN_NEW, _EXISTING, _PAUSED and _OBSERVE. */
#define PFQ_JOIN_PROMISC PFQ_SOURCE_PROMISC

/*
 * A source is a device ("eth0"), one hardware queue of it ("eth0/3"), or "any". The settings
 * from @sources to @ingress, and @filter, make the group if it is new. If it exists, those that are
 * not zero must be the same as the group's.
 */
struct pfq_join_opts {
	size_t size;
	const char *const *sources; /* ends with a null pointer */
	const char *program; /* pfq-lang; default: every member gets every packet */
	uint64_t key; /* of the steering hash; default: random */
	uint32_t policy; /* enum pfq_policy */
	uint32_t direction; /* enum pfq_direction */
	uint32_t host; /* enum pfq_host */
	uint32_t ingress; /* enum pfq_ingress */
	uint32_t flags; /* PFQ_JOIN_* */
	uint32_t weight; /* of this member, 1 to 255; default 1 */
	uint64_t classes; /* of this member, by PFQ_CLASS_BIT(); default: 0, or 63 with no queue */
	const struct sock_filter *filter; /* of the group, for members without their own */
	size_t filter_len;
	uint64_t team; /* members with the same one share by flow what the program does not steer */
};

/*
 * @group is an id or PFQ_GROUP_ANY. Returns the id. If a NIC is moved to the xdp path, this and
 * pfq_bind() return only when its link is back, or after 30 seconds.
 */
int pfq_join(struct pfq_socket *socket, int group, const struct pfq_join_opts *opts);

/* What the group has already put in the queue can still be read. */
int pfq_leave(struct pfq_socket *socket, int group);

int pfq_set_weight(struct pfq_socket *socket, int group, unsigned int weight);
int pfq_set_classes(struct pfq_socket *socket, int group, uint64_t classes);

/* These change a group that the socket is in. @flags is 0 or PFQ_JOIN_PROMISC. */
int pfq_bind(struct pfq_socket *socket, int group, const char *source, unsigned int flags);
int pfq_unbind(struct pfq_socket *socket, int group, const char *source);
int pfq_set_program(struct pfq_socket *socket, int group, const char *program /* or null */);
int pfq_set_group_filter(struct pfq_socket *socket, int group, const struct sock_filter *insns,
			 size_t count);

/* A paused group sees no packets, and takes none from the host. */
int pfq_pause(struct pfq_socket *socket, int group);
int pfq_resume(struct pfq_socket *socket, int group);

/* For any group of the socket's network namespace. */
int pfq_get_group_stats(const struct pfq_socket *socket, int group, struct pfq_group_stats *stats,
			size_t size);

/*
 * Copies the text of a group's program as snprintf() would, and returns its whole length: 0 if
 * there is none. It is for the user who made the group, and for CAP_NET_ADMIN.
 */
int pfq_get_program(const struct pfq_socket *socket, int group, char *text, size_t size);

/*
 * Returns the enum pfq_ingress that a device has or, with no group on it, would get by default; for
 * a bond, that of its slowest port. If that is the tap path, @text gets the cause and the cure as
 * snprintf() would write them, in under PFQ_MESSAGE_SIZE bytes. Otherwise it is left empty.
 */
int pfq_explain_path(const struct pfq_socket *socket, const char *device, char *text, size_t size);

/* Compiles a program, reads the files of its sets, and discards all. It needs no module. */
int pfq_check_program(const char *program);

/* Maps */

/*
 * These take up to PFQ_MAX_MAP_BATCH entries of a map that the group's program uses, and return
 * their number. Packets go on meanwhile, and each entry is read or written atomically. Reading is
 * allowed as for pfq_get_program(), and writing changes the group.
 */

/* Fills in each value: 0 for a key that has no entry. */
int pfq_map_lookup(const struct pfq_socket *socket, int group, const char *map,
		   struct pfq_map_entry *entries, size_t count);

int pfq_map_set(struct pfq_socket *socket, int group, const char *map,
		const struct pfq_map_entry *entries, size_t count);

/* Fills in each last value, so a counter that is read this way misses no packet. */
int pfq_map_delete(struct pfq_socket *socket, int group, const char *map,
		   struct pfq_map_entry *entries, size_t count);

/*
 * Fills in the next entries and advances *@cursor, which starts as 0. Returns 0 at the end. A walk
 * meets once each entry that lasts all through it.
 */
int pfq_map_walk(const struct pfq_socket *socket, int group, const char *map, uint64_t *cursor,
		 struct pfq_map_entry *entries, size_t count);

/* For any group. @index counts from 0, and -ERANGE follows the last map. */
int pfq_get_map_stats(const struct pfq_socket *socket, int group, unsigned int index,
		      struct pfq_map_stats *stats, size_t size);

/*
 * As pfq_map_lookup(), for a distinct map. It also fills in PFQ_REGISTERS bytes for each entry: its
 * sketch, which is all zeros if there is none.
 */
int pfq_map_registers(const struct pfq_socket *socket, int group, const char *map,
		      struct pfq_map_entry *entries, size_t count, uint8_t *registers);

/* Makes @into the sketch of the values of both. They may be of any keys, groups and hosts. */
void pfq_distinct_merge(uint8_t into[PFQ_REGISTERS], const uint8_t from[PFQ_REGISTERS]);

/* Estimates how many values a sketch has, with a standard error of 4.6%. */
uint64_t pfq_distinct_count(const uint8_t registers[PFQ_REGISTERS]);

#define PFQ_FRAME_INNER 0x1U /* of the innermost packet, as under `inner` */

/*
 * Fills in every field of the key from an Ethernet frame, as the module would. -ENODATA means that
 * the frame has only some, which are filled in even so.
 */
int pfq_frame_key(const void *frame, size_t len, unsigned int flags, struct pfq_map_key *key);

/* Sets */

/*
 * These change a set that the group's program uses, at one instant or else not at all. @entries is
 * the text of a list, as in the set's file. The first two return how many entries that added or
 * deleted. Rights are as for maps.
 */
int pfq_set_add(struct pfq_socket *socket, int group, const char *set, const char *entries);
int pfq_set_delete(struct pfq_socket *socket, int group, const char *set, const char *entries);
int pfq_set_load(struct pfq_socket *socket, int group, const char *set, const char *entries);

/* Shows each entry of one instant to @visit, in order. A result other than 0 ends it with that. */
int pfq_set_list(const struct pfq_socket *socket, int group, const char *set,
		 int (*visit)(const char *entry, void *user), void *user);

/* As pfq_get_map_stats(). */
int pfq_get_set_stats(const struct pfq_socket *socket, int group, unsigned int index,
		      struct pfq_set_stats *stats, size_t size);

/* Reading */

struct pfq_batch {
	const uint8_t *next;
	const uint8_t *end;
};

/*
 * Takes every packet that has arrived, waiting up to @timeout_ms for the first: 0 not at all, -1
 * without limit. The packets stay valid until the next pfq_read() or pfq_close().
 *
 * Returns how many there are, which is 0 after a timeout. -EINTR means that a signal handler ran
 * or that pfq_wake() was called. -ENODEV means, once, that a source device has gone; the
 * socket goes on with the others.
 */
int pfq_read(struct pfq_socket *socket, struct pfq_batch *batch, int timeout_ms);

/* Interrupts the present pfq_read(), or else the next. Safe in a signal handler. */
void pfq_wake(const struct pfq_socket *socket);

/* The batch's next packet, or null after the last. */
PFQ_INLINE const struct pfq_packet *pfq_next(struct pfq_batch *batch)
{
	const struct pfq_packet *packet = (const struct pfq_packet *)(const void *)batch->next;

	if (batch->next >= batch->end)
		return NULL;
	batch->next += ((size_t)packet->header_len + packet->caplen + PFQ_PACKET_ALIGN - 1) &
		       ~(size_t)(PFQ_PACKET_ALIGN - 1);
	return packet;
}

/* The frame, from its Ethernet header: @packet->caplen bytes. */
PFQ_INLINE const uint8_t *pfq_packet_data(const struct pfq_packet *packet)
{
	return (const uint8_t *)packet + packet->header_len;
}

/* Sending */

#define PFQ_DEFAULT_LANE_SIZE (2U << 20)

struct pfq_lane_opts {
	size_t size;
	size_t queue_size; /* both halves, 64 KiB to 2 GiB */
	uint32_t flags; /* PFQ_LANE_THREAD, and with it PFQ_LANE_PINNED */
	uint32_t cpu;
};

/*
 * Adds a transmit queue for a device ("eth0"), or for one hardware queue of it ("eth0/3"). With a
 * kernel thread it sends by itself, and without one when it is full or flushed. Several lanes
 * share the frames by flow, so add them all before sending.
 */
int pfq_add_lane(struct pfq_socket *socket, const char *device, const struct pfq_lane_opts *opts);

/*
 * Queues a copy of an Ethernet frame, waiting for room. A runt is refused with -EINVAL and a frame
 * over the MTU with -EMSGSIZE; -ENETDOWN and -ENODEV mean that the device is down or gone, and
 * -EINTR that a signal handler ran. A refused frame is not queued.
 */
int pfq_send(struct pfq_socket *socket, const void *frame, size_t len);

#define PFQ_SEND_NONBLOCK 0x1U /* -EAGAIN if there is no room; poll pfq_fd() for POLLOUT */

/* Sends it @count times, not before @time_ns on CLOCK_MONOTONIC. The lane's later frames wait too.
 */
int pfq_send_at(struct pfq_socket *socket, const void *frame, size_t len, uint64_t time_ns,
		uint32_t count, unsigned int flags);

/* Waits until the driver has every queued frame. Fails if any failed since the last flush. */
int pfq_flush(struct pfq_socket *socket);

/* Discards what is queued, and counts it. That ends another thread's wait for room or a flush. */
int pfq_cancel(const struct pfq_socket *socket);

/* What groups steer to a socket with no queue is then sent on the device. Join after this. */
int pfq_set_egress(struct pfq_socket *socket, const char *device);

#ifdef __cplusplus
}
#endif

#endif
