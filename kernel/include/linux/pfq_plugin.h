/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * For modules that add functions to pfq-lang. Programs call them by name, as
 * they call the built-in ones. A module cannot be unloaded while one does.
 */
#ifndef _LINUX_PFQ_PLUGIN_H
#define _LINUX_PFQ_PLUGIN_H

#include <linux/list.h>
#include <linux/pfq_lang.h>

struct pfq_frame;

/* One call, on one packet: inside `inner` or `shift`, the inner one. */
struct pfq_call {
	union {
		u32 number;
		const char *text;
	} arg[PFQ_PLUGIN_ARGS];

	u32 len;		/* of the frame on the wire */
	u16 ethertype;
	int proto;		/* the IP protocol, or -1 */
	int network;		/* offsets in the frame, or -1 */
	int transport;

	u32 mark;		/* an action may change these two */
	u32 state;
	u64 value;		/* a property's result; what an action steers by */
	bool steer;		/* set by an action: packets with one @value stay together */

	const struct pfq_frame *frame;
};

/* Copies bytes of the frame. False if it stops short of them. */
bool pfq_call_read(const struct pfq_call *call, u32 offset, void *to, u32 len);

struct pfq_function {
	const char *name;	/* lower case, digits and _, up to 39 of them */
	u8 result;		/* PFQ_T_ACTION, PFQ_T_PREDICATE or PFQ_T_PROPERTY */
	u8 arg[PFQ_PLUGIN_ARGS];	/* PFQ_T_NUMBER, PFQ_T_PORT, PFQ_T_OFFSET or PFQ_T_TEXT */

	/*
	 * Runs with bottom halves off, on many CPUs at once, and must not sleep or
	 * send. False means that an action drops, that a predicate is false, or
	 * that the packet does not have a property.
	 */
	bool (*run)(struct pfq_call *call);

	/* PFQ's own. */
	struct module *owner;
	struct list_head node;
};

/* Registers all of them or none. */
int pfq_register_functions(struct module *owner, struct pfq_function *functions, size_t count);

/* Only from the module's exit, or from an init that goes on to fail. */
void pfq_unregister_functions(struct pfq_function *functions, size_t count);

#endif
