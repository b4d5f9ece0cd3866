// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A plug-in with one function of each kind, for DNS over UDP:
 *
 *	port 53 >-> when (dns_asks "www" && dns_rcode == 3) (mark 1) >-> steer_dns_id
 */
#include <linux/in.h>
#include <linux/module.h>
#include <linux/pfq_plugin.h>
#include <linux/udp.h>

enum { DNS_ID = 0, DNS_RCODE = 3, DNS_QUESTION = 12, DNS_MAX_LABEL = 63 };

static bool read_dns(const struct pfq_call *call, u32 offset, void *to, u32 len)
{
	return call->proto == IPPROTO_UDP && call->transport >= 0 &&
	       pfq_call_read(call, call->transport + sizeof(struct udphdr) + offset, to, len);
}

/* The question's name begins with this label. */
static bool dns_asks(struct pfq_call *call)
{
	size_t len = strlen(call->arg[0].text);
	char label[1 + DNS_MAX_LABEL];

	return len <= DNS_MAX_LABEL && read_dns(call, DNS_QUESTION, label, 1 + len) &&
	       label[0] == len && !strncasecmp(label + 1, call->arg[0].text, len);
}

static bool dns_rcode(struct pfq_call *call)
{
	u8 flags;

	if (!read_dns(call, DNS_RCODE, &flags, sizeof(flags)))
		return false;
	call->value = flags & 0xf;
	return true;
}

/* Keeps a query with its answer, even if all queries come from one port of one resolver. */
static bool steer_dns_id(struct pfq_call *call)
{
	u16 id;

	if (!read_dns(call, DNS_ID, &id, sizeof(id)))
		return false;
	call->steer = true;
	call->value = id;
	return true;
}

static struct pfq_function functions[] = {
	{ .name = "dns_asks", .result = PFQ_T_PREDICATE, .arg = { PFQ_T_TEXT }, .run = dns_asks },
	{ .name = "dns_rcode", .result = PFQ_T_PROPERTY, .run = dns_rcode },
	{ .name = "steer_dns_id", .result = PFQ_T_ACTION, .run = steer_dns_id },
};

static int __init dns_init(void)
{
	return pfq_register_functions(THIS_MODULE, functions, ARRAY_SIZE(functions));
}

static void __exit dns_exit(void)
{
	pfq_unregister_functions(functions, ARRAY_SIZE(functions));
}

module_init(dns_init);
module_exit(dns_exit);
MODULE_DESCRIPTION("DNS functions for pfq-lang");
MODULE_LICENSE("Dual MIT/GPL");
