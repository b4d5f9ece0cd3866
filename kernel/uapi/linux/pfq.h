/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The PFQ user ABI.
 *
 * Each open file of /dev/pfq is one socket. It stays in the network namespace
 * of the task that opened it and is judged by that task's credentials: opening
 * needs CAP_NET_RAW in the initial user namespace. A reader
 *
 *   1. lends the socket memory for its queue with PFQ_IOC_RX_SETUP,
 *   2. creates or joins groups with PFQ_IOC_JOIN, then PFQ_IOC_SETTLE, and
 *   3. takes batches from the queue, sleeping in poll() between them.
 *
 * A sender lends memory for one or more lanes with PFQ_IOC_TX_SETUP.
 *
 * The device's number is dynamic, so there is no node to open until the module is
 * loaded. Asking generic netlink for the family PFQ_AUTOLOAD_FAMILY loads it, as
 * opening a socket of a protocol would. The answer is still that there is none.
 *
 * Requests
 * --------
 * Every ioctl but PFQ_IOC_WAKE takes a structure that begins with struct
 * pfq_request. Structures only ever grow at the end. The kernel takes a short
 * one as if it were padded with zeros, and zero always asks for the default. It
 * refuses a long one unless the excess is zero, and likewise anything non-zero
 * in a reserved field. A refused request changes nothing.
 *
 * The receive queue
 * -----------------
 * The lent memory holds struct pfq_rx_control, then from PFQ_RX_DATA two equal
 * halves. The kernel fills one half while the reader owns the other.
 *
 * A CPU that has packets for the socket adds their total size to @head in one
 * atomic operation, which tells it the half and the offset. It writes the
 * records that fit and adds, with release ordering, that same size and the
 * number of records to the half's @done. The one CPU whose reservation crosses
 * the end of the half first stores in @end where the records stop.
 *
 * The reader sees that @head has a fill, zeroes @done of the half it owns and
 * exchanges @head for that half's empty word, with release ordering. It then
 * waits until @done of the half it got, loaded with acquire ordering, has the
 * fill that the exchange returned. Writers cannot sleep, so this is brief. The
 * records run up to the fill, or up to @end if the fill exceeds the half.
 *
 * When the socket closes, what is in the kernel's half counts as abandoned in the groups
 * that put it there. So do the last @unread bytes of the reader's half.
 *
 * poll() reports the socket readable while @head has a fill or @notices is not
 * zero. A reader that breaks these rules garbles its own packets and no more.
 *
 * If each of the socket's classes has over 8 members, a reader that was woken lately
 * may sleep on for up to 9 ms, until an eighth of the half is full. See PFQ_RX_IMMEDIATE.
 *
 * A transmit lane
 * ---------------
 * Its memory holds struct pfq_tx_control, then from PFQ_TX_DATA two equal halves.
 * One sender fills the half that @head names while the kernel drains the other.
 *
 * The sender writes a record at @head's fill, and adds its size with a fully
 * ordered compare-and-exchange. If that fails, the kernel has taken the half, and
 * the sender writes the record again in the other. So the kernel never waits: when
 * it has drained its half, it exchanges @head for that half's empty word.
 *
 * A lane with a thread drains by itself, but needs PFQ_TX_PUSH if @asleep is set
 * after a record was added. Any other is drained within PFQ_IOC_TX_CONTROL.
 * poll() reports the socket writable while each lane with a thread has no fill.
 * Closing sends what is left for up to two seconds, and logs the rest as unsent.
 */
#ifndef _UAPI_LINUX_PFQ_H
#define _UAPI_LINUX_PFQ_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define PFQ_AUTOLOAD_FAMILY	"pfq"

#define PFQ_MAX_GROUP_ID	65535
#define PFQ_MAX_MEMBERS		256	/* that receive, in one group */
#define PFQ_MAX_SOURCES		1024	/* of one group */
#define PFQ_MAX_DEVICE_GROUPS	128	/* on one device */
#define PFQ_MAX_SOCKET_GROUPS	128	/* that one socket is in */
#define PFQ_MAX_HW_QUEUES	1024	/* that a source can single out */
#define PFQ_MAX_LANES		64	/* of one socket */
#define PFQ_MAX_TX_FRAME	(65535 + 18)
#define PFQ_MAX_WEIGHT		255
#define PFQ_MAX_FILTER_INSNS	4096
#define PFQ_MAX_USER_INSNS	262144	/* of a user's code and readers, unless an admin's */
#define PFQ_MAX_ENROLMENTS	1024	/* classes of a group's members, unless an admin adds */
#define PFQ_MAX_MAP_BATCH	65536	/* entries in one request */
#define PFQ_MAX_SET_ENTRIES	4194304
#define PFQ_MAX_SET_SIZE	(160U << 20)	/* of a set's list, in bytes */
#define PFQ_MAX_NAME		253	/* characters of a domain */
#define PFQ_MIN_QUEUE_SIZE	(64ULL << 10)
#define PFQ_MAX_QUEUE_SIZE	(2ULL << 30)
#define PFQ_MESSAGE_SIZE	256

#define PFQ_COUNTERS		64
#define PFQ_CLASSES		64
#define PFQ_CLASS_DEFAULT	0
#define PFQ_CLASS_USER_PLANE	1
#define PFQ_CLASS_CONTROL_PLANE	2
#define PFQ_CLASS_CONTROL	63	/* manages the group, receives nothing */
#define PFQ_CLASS_BIT(n)	(1ULL << (n))

/* The receive queue */

#define PFQ_RX_DATA		4096
#define PFQ_RX_HALF_SHIFT	63	/* in @head */
#define PFQ_RX_COUNT_SHIFT	36	/* in @done */
#define PFQ_RX_FILL_MASK	((1ULL << PFQ_RX_COUNT_SHIFT) - 1)

#define PFQ_NOTICE_WAKE		0x1	/* PFQ_IOC_WAKE was called */
#define PFQ_NOTICE_DEVICE_GONE	0x2	/* a group lost the source in @gone */
#define PFQ_NOTICE_READER	0x8000000000000000ULL	/* the reader's own, to stay readable */

struct pfq_rx_half {
	__aligned_u64 done;
	__aligned_u64 end;
	__aligned_u64 reserved[14];
};

struct pfq_rx_control {
	__aligned_u64 head;
	__aligned_u64 notices;		/* the kernel sets bits, the reader clears them */
	char gone[16];
	__aligned_u64 reserved[12];
	struct pfq_rx_half half[2];
	__aligned_u64 unread;		/* the reader may keep this up to date */
	__aligned_u64 reading;		/* it sets this at its first read, and so does poll() */
};

#define PFQ_PACKET_OUTGOING	0x1	/* sent by this host */
#define PFQ_PACKET_ADAPTER_TIME	0x2	/* @time_ns is from the NIC's clock */
#define PFQ_PACKET_COOKED	0x4	/* not Ethernet: a header with no addresses stands in */
#define PFQ_PACKET_MERGED	0x8	/* several frames of the wire, which could not be split */

#define PFQ_PACKET_ALIGN	8

/*
 * A record. The frame begins @header_len bytes after its start, and the next
 * record at the first multiple of PFQ_PACKET_ALIGN after the frame.
 */
struct pfq_packet {
	__aligned_u64 time_ns;	/* since the Unix epoch; 0 without timestamps */
	__u32 caplen;		/* bytes in the record */
	__u32 len;		/* bytes on the wire */
	__u32 ifindex;
	__u16 queue;		/* hardware queue */
	__u8 flags;		/* PFQ_PACKET_* */
	__u8 header_len;
	__u32 mark;
	__u32 state;
	__u32 hash;		/* that steered it, or 0 */
	__u16 group;		/* that delivered it */
	__u8 class_id;
	__u8 reserved;
};

/* A transmit lane */

#define PFQ_TX_DATA		4096
#define PFQ_TX_HALF_SHIFT	63	/* in @head */
#define PFQ_TX_FILL_MASK	((1ULL << PFQ_TX_HALF_SHIFT) - 1)

/* The kernel writes the last three, so that a sender can refuse a frame at once. */
struct pfq_tx_control {
	__aligned_u64 head;
	__u32 asleep;
	__u32 mtu;		/* of the device */
	__u32 error;		/* 0, ENETDOWN or ENODEV */
	__u32 reserved[27];
};

/* A record. The frame follows it, and the next record at a multiple of PFQ_PACKET_ALIGN. */
struct pfq_tx_packet {
	__aligned_u64 time_ns;	/* not before then, on CLOCK_MONOTONIC; later records wait too */
	__u32 len;
	__u32 count;		/* of copies to send; 0 means 1 */
};

/* Requests */

struct pfq_request {
	__u32 size;		/* of the whole structure */
	__u32 reserved;
	__aligned_u64 message;	/* 0, or PFQ_MESSAGE_SIZE bytes for the cause of a refusal */
};

enum pfq_timestamps {
	PFQ_TIME_DEFAULT,	/* PFQ_TIME_BATCH */
	PFQ_TIME_NONE,
	PFQ_TIME_BATCH,
	PFQ_TIME_PACKET,
	PFQ_TIME_ADAPTER,	/* the batch's time where the NIC gave none */
	PFQ_TIME_SPREAD,	/* over the time since the last batch, by frame length */
};

#define PFQ_RX_IMMEDIATE	0x1	/* a sleeper is woken at once, however large its class */

/*
 * Once for each socket. The memory is anonymous, shmem or hugetlb, and stays
 * pinned until the socket closes. Map it shared if it is to survive fork().
 */
struct pfq_req_rx_setup {
	struct pfq_request request;
	__aligned_u64 address;	/* page aligned */
	__aligned_u64 length;	/* whole pages */
	__u32 snaplen;		/* default: as much of a frame as a half holds */
	__u32 timestamps;	/* enum pfq_timestamps */
	__u32 flags;		/* PFQ_RX_IMMEDIATE */
	__u32 reserved;
};

#define PFQ_LANE_THREAD		0x1	/* a kernel thread drains it */
#define PFQ_LANE_PINNED		0x2	/* to @cpu; default: the caller's CPUs */
#define PFQ_LANE_ONE_QUEUE	0x4	/* @queue; default: lanes take the queues in turn */

/* Adds a lane, and returns its number. The memory is as for PFQ_IOC_RX_SETUP. */
struct pfq_req_tx_setup {
	struct pfq_request request;
	__aligned_u64 address;
	__aligned_u64 length;
	char device[128];
	__u32 flags;		/* PFQ_LANE_* */
	__u32 queue;
	__u32 cpu;
	__u32 reserved;
};

/* A signal ends a wait with EINTR. */
enum pfq_tx_action {
	PFQ_TX_FLUSH,		/* wait until all that is queued has been sent, or has failed */
	PFQ_TX_CANCEL,		/* discard all that is queued */
	PFQ_TX_PUSH,		/* wake @lane's thread, or send what can be without waiting */
	PFQ_TX_MAKE_ROOM,	/* wait until the kernel has taken @lane's present half */
};

struct pfq_req_tx_control {
	struct pfq_request request;
	__u32 action;		/* enum pfq_tx_action */
	__u32 lane;		/* 0 for an action on all */
};

/*
 * In place of PFQ_IOC_RX_SETUP: what groups steer to the socket is sent on the
 * device. It needs CAP_NET_ADMIN.
 */
struct pfq_req_egress {
	struct pfq_request request;
	char device[128];
};

enum pfq_policy {
	PFQ_POLICY_DEFAULT,	/* restricted with PFQ_GROUP_ANY, else shared */
	PFQ_POLICY_PRIVATE,	/* the creating socket alone */
	PFQ_POLICY_RESTRICTED,	/* sockets of the creating process */
	PFQ_POLICY_SHARED,	/* anyone who may capture */
};

enum pfq_direction {
	PFQ_DIRECTION_DEFAULT,	/* PFQ_DIRECTION_IN */
	PFQ_DIRECTION_IN,
	PFQ_DIRECTION_OUT,
	PFQ_DIRECTION_BOTH,
};

enum pfq_host {
	PFQ_HOST_DEFAULT,	/* PFQ_HOST_KEEPS */
	PFQ_HOST_KEEPS,		/* its traffic, unless the program uses `kernel` or `detour` */
	PFQ_HOST_EXCLUSIVE,	/* gets only what a program gives it; needs CAP_NET_ADMIN */
};

enum pfq_ingress {
	PFQ_INGRESS_AUTO,	/* the path in use, else the fastest that disturbs nothing */
	PFQ_INGRESS_TAP,
	PFQ_INGRESS_DRIVER,
	PFQ_INGRESS_XDP,
};

#define PFQ_SOURCE_PROMISC	0x1
#define PFQ_SOURCE_ONE_QUEUE	0x2

struct pfq_source {
	char device[128];	/* a name, an alternative name, or "any" */
	__u32 flags;		/* PFQ_SOURCE_* */
	__u32 queue;		/* with PFQ_SOURCE_ONE_QUEUE */
	__u32 reserved[2];
};

enum pfq_set_kind {
	PFQ_SET_NETWORKS,	/* struct pfq_ranges, by first address; they may overlap */
	PFQ_SET_NAMES,		/* in lower case and strictly ascending order, each with a NUL */
};

/*
 * The whole content of a set. A program comes with one for each of its sets, by index, or is
 * refused with ENODATA if it is to run. But it takes over the present content of a set that the
 * group's program has with the same name, kind and @origin.
 */
struct pfq_set_content {
	__aligned_u64 address;
	__aligned_u64 origin;	/* a digest of the file that it began as */
	__u32 length;
	__u32 kind;		/* enum pfq_set_kind */
};

#define PFQ_GROUP_ANY		(-1)

/* 0x1 is libpfq's PFQ_JOIN_PROMISC, which reaches the kernel in the sources. */
#define PFQ_JOIN_NEW		0x2	/* fail with EEXIST if the group exists */
#define PFQ_JOIN_EXISTING	0x4	/* fail with ENOENT if it does not */
#define PFQ_JOIN_PAUSED		0x8	/* a group that this creates starts paused */
#define PFQ_JOIN_OBSERVE	0x10	/* get a copy of a running group's packets, and no share */

/*
 * Joins the group, creating it with these settings if it does not exist. If it
 * does, each setting from @policy to @program_len that is not zero must equal
 * the group's, although the program may be one that has since been replaced. The
 * ioctl returns the group's id.
 *
 * Members with the same @team and classes count as one for a packet that the program
 * has not steered, and share such packets by flow. A member gets the index, and so
 * the flows, of one that has left: if it can, of one with the same @worker.
 *
 * A socket that would take a share is refused with EEXIST if its filter is unlike that
 * of each member that it would share with. So is such a filter, until its first read.
 */
struct pfq_req_join {
	struct pfq_request request;
	__s32 group;		/* or PFQ_GROUP_ANY, for a new one with a free id */
	__u32 weight;		/* default 1 */
	__aligned_u64 classes;	/* a mask; default: class 0, or all for an observer */
	__u32 policy;		/* enum pfq_policy */
	__u32 direction;	/* enum pfq_direction */
	__u32 host;		/* enum pfq_host */
	__u32 ingress;		/* enum pfq_ingress */
	__aligned_u64 key;	/* of the steering hash; default: random */
	__aligned_u64 sources;	/* struct pfq_source[nr_sources] */
	__aligned_u64 program;	/* struct pfq_code, see <linux/pfq_lang.h> */
	__u32 nr_sources;
	__u32 program_len;	/* in bytes */
	__aligned_u64 filter;	/* struct sock_filter[filter_len]; only a creator's counts */
	__u32 filter_len;
	__u32 flags;		/* PFQ_JOIN_* */
	__aligned_u64 team;	/* any number; default: none */
	__aligned_u64 worker;	/* any number that is the same after a restart */
	__u32 resumer;		/* the id of a socket with which PFQ_JOIN_PAUSED ends, or 0 */
	__u32 reserved;
	__aligned_u64 sets;	/* struct pfq_set_content[], or 0 */
};

/* It takes a struct xdp_md *, and returns the action. */
#define PFQ_XDP_KFUNC		"pfq_xdp_receive"

enum pfq_answer {
	PFQ_ANSWER_NONE,
	PFQ_ANSWER_STAMPING,	/* SIOCGHWTSTAMP says that the device timestamps */
	PFQ_ANSWER_NOT_STAMPING,
	PFQ_ANSWER_LINK,	/* @xdp_link has been attached */
	PFQ_ANSWER_NO_RIGHTS,	/* to load or attach the program */
	PFQ_ANSWER_REFUSED,	/* by the driver, or for another cause */
};

/*
 * Follows PFQ_IOC_JOIN and PFQ_IOC_BIND, for what only user space can do to put the
 * group's NICs on the xdp path. It is repeated until it returns 0:
 *
 *   - A positive result is the index of a device. The next request names it, and answers
 *     whether it timestamps.
 *   - ENOLINK asks for a BPF link, which has attached to that device in native mode a
 *     program that returns what PFQ_XDP_KFUNC does. The module takes a reference to it.
 *   - EAGAIN says to ask again shortly, with no answer. Another socket is being asked,
 *     or a link that was reset has not yet come back. Each may take 30 seconds.
 *
 * Any other error means that the xdp path was asked for and cannot be had.
 */
struct pfq_req_settle {
	struct pfq_request request;
	__s32 group;
	__u32 answer;		/* enum pfq_answer; any but the first needs CAP_NET_ADMIN */
	__s32 ifindex;
	__s32 xdp_link;		/* a descriptor */
};

/*
 * Returns the enum pfq_ingress that the device has or, with no group, would get by default.
 * For the tap path, @text gets the cause and the cure; else it is empty.
 */
struct pfq_req_path {
	struct pfq_request request;
	char device[128];
	__aligned_u64 text;	/* PFQ_MESSAGE_SIZE bytes */
	__u32 stamping;		/* 1 if SIOCGHWTSTAMP says that the device timestamps */
	__u32 reserved;
};

/* Once this returns, the group puts nothing more in the socket's queue. */
struct pfq_req_leave {
	struct pfq_request request;
	__s32 group;
	__u32 reserved;
};

/* Changes the socket's share of a group. Zero keeps the present value. */
struct pfq_req_member {
	struct pfq_request request;
	__s32 group;
	__u32 weight;
	__aligned_u64 classes;
};

/*
 * The next four change a group. The socket must be a member, and opened by the
 * creator's user or with CAP_NET_ADMIN; for a group that is exclusive or forwards,
 * only the latter. Once they return, no packet is still being handled the old way.
 */
struct pfq_req_bind {
	struct pfq_request request;
	__s32 group;
	__u32 reserved;
	struct pfq_source source;
};

struct pfq_req_program {
	struct pfq_request request;
	__s32 group;
	__u32 program_len;	/* 0 removes the program */
	__aligned_u64 program;
	__aligned_u64 sets;	/* struct pfq_set_content[], or 0 */
};

#define PFQ_PAUSED_WHILE_OPEN	2	/* until this socket closes */

/* A paused group sees no packets, and takes none from the host. */
struct pfq_req_pause {
	struct pfq_request request;
	__s32 group;
	__u32 paused;		/* 1, PFQ_PAUSED_WHILE_OPEN, or 0 to resume */
};

/*
 * Classic BPF, which returns how much of a frame to keep. As on a packet socket it
 * does not see the outer VLAN tag, unless it has no ancillary load and compares the
 * EtherType with 0x8100. The ancillary loads are those of the protocol, the packet
 * type, the interface's index and that tag.
 */
struct pfq_req_filter {
	struct pfq_request request;
	__s32 group;		/* 0 for PFQ_IOC_SET_FILTER */
	__u32 filter_len;	/* 0 removes the filter */
	__aligned_u64 filter;
};

/* Fills @length bytes at @stats. Returns how many the kernel knows; the rest are zero. */
struct pfq_req_stats {
	struct pfq_request request;
	__s32 group;		/* 0 for PFQ_IOC_SOCKET_STATS */
	__u32 length;
	__aligned_u64 stats;
};

/*
 * Fills up to @length bytes at @text with the text that the group's program was
 * loaded with, and no NUL. Returns the whole text's length. Nothing vouches that
 * the code does what the text says. It may hold a secret, such as a sequence of
 * port knocks, so it is for the creator's user and for CAP_NET_ADMIN.
 */
struct pfq_req_text {
	struct pfq_request request;
	__s32 group;
	__u32 length;
	__aligned_u64 text;
};

/*
 * A map ignores the fields that are not in its key, and reports them as zero. A
 * symmetric one takes the two sides in either order, and reports them in one.
 */
struct pfq_map_key {
	__u8 ip_src[16];	/* as on the wire; IPv4 has the first 4 bytes */
	__u8 ip_dst[16];
	__u8 eth_src[6];
	__u8 eth_dst[6];
	__u16 eth_type;		/* these four are in host byte order */
	__u16 vlan;
	__u16 src_port;
	__u16 dst_port;
	__u8 ip_version;	/* 4 or 6, if the key has an address */
	__u8 ip_proto;
	__u8 icmp_type;
	__u8 icmp_code;
	__u32 reserved[2];
};

/* A key with the value 0 has no entry. Only a walk sets @cursor and @age_ms. */
struct pfq_map_entry {
	struct pfq_map_key key;
	__aligned_u64 value;
	__aligned_u64 cursor;	/* from which to walk on after this entry */
	__aligned_u64 age_ms;	/* since a packet used it or it was set */
};

enum pfq_map_kind {
	PFQ_MAP_KIND_FLOW,
	PFQ_MAP_KIND_WINDOW,
	PFQ_MAP_KIND_DISTINCT,	/* the entries of these two cannot be set */
	PFQ_MAP_KIND_HELLO,
};

/*
 * An entry of a distinct map has the registers of a HyperLogLog sketch, a byte each. Every host
 * hashes values alike, so sketches merge by the maximum of each register.
 */
#define PFQ_REGISTERS		512

enum pfq_map_action {
	PFQ_MAP_LOOKUP,		/* fills in each value */
	PFQ_MAP_SET,
	PFQ_MAP_DELETE,		/* fills in each value as it was at that instant */
	PFQ_MAP_WALK,		/* fills in entries from @cursor on, and fewer only at the end */
};

/*
 * Returns the number of entries. Packets go on meanwhile, and each entry is read
 * or written atomically. A walk meets once each entry that lasts all through it.
 * Reading is allowed as for PFQ_IOC_PROGRAM_TEXT, and writing changes the group.
 */
struct pfq_req_map {
	struct pfq_request request;
	__s32 group;
	__u32 action;		/* enum pfq_map_action */
	char name[64];
	__aligned_u64 entries;	/* struct pfq_map_entry[count] */
	__aligned_u64 cursor;	/* 0, except to go on with a walk */
	__u32 count;
	__u32 reserved;
	__aligned_u64 registers;	/* 0, or for a look-up __u8[count][PFQ_REGISTERS] */
};

/*
 * Replaces a set's content, or copies it out and returns its length. Both fail with ESTALE
 * if a @generation is given and is no longer the set's. Each look-up meets the old content or
 * the new, and none the old once this returns. An origin of 0 stays as it is. Rights are as
 * for a map.
 */
struct pfq_req_set {
	struct pfq_request request;
	__s32 group;
	__u32 write;		/* 1 or 0 */
	char name[64];
	__aligned_u64 generation;
	struct pfq_set_content list;
};

/* As struct pfq_req_stats. Past the program's last map, or set, it fails with ERANGE. */
struct pfq_req_map_stats {
	struct pfq_req_stats stats;
	__u32 index;		/* from 0 */
	__u32 reserved;
};

struct pfq_map_stats {
	char name[64];
	__aligned_u64 idle_ms;		/* these three are as in struct pfq_map_spec */
	__u32 keys;
	__u32 capacity;
	__aligned_u64 entries;		/* that have not expired */
	__aligned_u64 evicted;		/* before they expired, to make room */
	__aligned_u64 memory;		/* in bytes */
	__u32 kind;			/* these two are as in struct pfq_map_spec */
	__u32 counted;
};

struct pfq_set_stats {
	char name[64];
	__aligned_u64 entries;
	__aligned_u64 memory;		/* in bytes */
	__aligned_u64 generation;	/* not 0, and another after each change */
	__u32 length;			/* these two are as in struct pfq_set_content */
	__u32 kind;
};

struct pfq_socket_stats {
	__aligned_u64 offered;		/* delivered + filtered + lost */
	__aligned_u64 delivered;	/* put in the queue, or passed to the egress device */
	__aligned_u64 filtered;
	__aligned_u64 lost;		/* to a full queue */
	__aligned_u64 truncated;	/* delivered, but not whole */
	__aligned_u64 bytes;		/* on the wire, of those delivered */
	__aligned_u64 queue_size;
	__aligned_u64 page_size;	/* of the smallest page under the queue */
	__u32 snaplen;
	__u32 id;			/* in /proc/net/pfq/sockets */

	/* Each frame that was queued, or delivered for egress, ends as one of these three. */
	__aligned_u64 sent;
	__aligned_u64 failed;
	__aligned_u64 cancelled;
	__aligned_u64 sent_bytes;
	__aligned_u64 failed_length;	/* a runt, or over the MTU */
	__aligned_u64 failed_link;	/* down or gone; the other failures were dropped */
};

struct pfq_group_stats {
	__aligned_u64 seen;		/* dropped + unclaimed + steered */
	__aligned_u64 dropped;		/* by the program */
	__aligned_u64 unclaimed;	/* steered to a class with no member */
	__aligned_u64 steered;
	__aligned_u64 to_host;		/* by the program */
	__aligned_u64 stray_fragments;	/* whose first fragment was not seen */
	__u32 members;
	__u32 devices;
	__u32 paths;			/* bit n: a device uses enum pfq_ingress n */
	__u32 exclusive;
	__s64 counters[PFQ_COUNTERS];	/* of `inc` and `dec` */
	__u32 paused;
	__u32 has_program;
	__aligned_u64 forwarded;	/* copies, by the program */
	__aligned_u64 forward_failed;

	/* Of its members past and present, without the observers. */
	__aligned_u64 queue_full;	/* lost to a full queue */
	__aligned_u64 abandoned;	/* still unread when a socket closed */
	__u32 workers;			/* members that take a share */
	__u32 observers;
	__aligned_u64 fallbacks;	/* steered by an address or MAC pair, for want of more */
};

#define PFQ_IOC_TYPE			0xD7
#define PFQ_IOC_RX_SETUP		_IO(PFQ_IOC_TYPE, 0)	/* struct pfq_req_rx_setup */
#define PFQ_IOC_JOIN			_IO(PFQ_IOC_TYPE, 1)	/* struct pfq_req_join */
#define PFQ_IOC_LEAVE			_IO(PFQ_IOC_TYPE, 2)	/* struct pfq_req_leave */
#define PFQ_IOC_SET_MEMBER		_IO(PFQ_IOC_TYPE, 3)	/* struct pfq_req_member */
#define PFQ_IOC_BIND			_IO(PFQ_IOC_TYPE, 4)	/* struct pfq_req_bind */
#define PFQ_IOC_UNBIND			_IO(PFQ_IOC_TYPE, 5)	/* struct pfq_req_bind */
#define PFQ_IOC_SET_PROGRAM		_IO(PFQ_IOC_TYPE, 6)	/* struct pfq_req_program */
#define PFQ_IOC_SET_GROUP_FILTER	_IO(PFQ_IOC_TYPE, 7)	/* struct pfq_req_filter */
#define PFQ_IOC_SET_FILTER		_IO(PFQ_IOC_TYPE, 8)	/* struct pfq_req_filter */
#define PFQ_IOC_GROUP_STATS		_IO(PFQ_IOC_TYPE, 9)	/* struct pfq_req_stats */
#define PFQ_IOC_SOCKET_STATS		_IO(PFQ_IOC_TYPE, 10)	/* struct pfq_req_stats */
#define PFQ_IOC_WAKE			_IO(PFQ_IOC_TYPE, 11)	/* 0; sets PFQ_NOTICE_WAKE */
#define PFQ_IOC_PAUSE			_IO(PFQ_IOC_TYPE, 12)	/* struct pfq_req_pause */
#define PFQ_IOC_TX_SETUP		_IO(PFQ_IOC_TYPE, 13)	/* struct pfq_req_tx_setup */
#define PFQ_IOC_TX_CONTROL		_IO(PFQ_IOC_TYPE, 14)	/* struct pfq_req_tx_control */
#define PFQ_IOC_SET_EGRESS		_IO(PFQ_IOC_TYPE, 15)	/* struct pfq_req_egress */
#define PFQ_IOC_PROGRAM_TEXT		_IO(PFQ_IOC_TYPE, 16)	/* struct pfq_req_text */
#define PFQ_IOC_MAP			_IO(PFQ_IOC_TYPE, 17)	/* struct pfq_req_map */
#define PFQ_IOC_MAP_STATS		_IO(PFQ_IOC_TYPE, 18)	/* struct pfq_req_map_stats */
#define PFQ_IOC_SETTLE			_IO(PFQ_IOC_TYPE, 19)	/* struct pfq_req_settle */
#define PFQ_IOC_PATH			_IO(PFQ_IOC_TYPE, 20)	/* struct pfq_req_path */
#define PFQ_IOC_SET			_IO(PFQ_IOC_TYPE, 21)	/* struct pfq_req_set */
#define PFQ_IOC_SET_STATS		_IO(PFQ_IOC_TYPE, 22)	/* struct pfq_req_map_stats */

#endif
