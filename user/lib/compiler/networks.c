// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Addresses, networks and sets of them, from text. */
#include "lang/packet/networks.h"

#include <arpa/inet.h>
#include <stdlib.h>

#include "data.h"

#define BLANKS " \t"

struct range {
	uint32_t bits;
	struct pfq_addr first, last;
};

static void check_prefix(struct pfq_data *data, const struct pfq_node *at, uint64_t prefix,
			 uint32_t bits)
{
	if (prefix > bits)
		pfq_reject(data->compiler, at->token,
			   "an IPv%d address has only %u bits, so a prefix of %llu is impossible",
			   bits == 32 ? 4 : 6, bits, (u64)prefix);
}

/* Returns what follows the address, or null if there is none. */
static const char *read_address(const char *text, struct pfq_network *network)
{
	char address[INET6_ADDRSTRLEN];
	uint8_t bytes[16] = { 0 };

	text += strspn(text, BLANKS);

	const size_t len = strcspn(text, "/" BLANKS);

	if (len >= sizeof(address))
		return NULL;
	snprintf(address, sizeof(address), "%.*s", (int)len, text);
	network->bits = network->prefix = strchr(address, ':') ? 128 : 32;
	if (inet_pton(network->bits == 32 ? AF_INET : AF_INET6, address,
		      network->bits == 32 ? bytes + 12 : bytes) != 1)
		return NULL;
	network->high = pfq_load64(bytes);
	network->low = pfq_load64(bytes + 8);
	return text + len + strspn(text + len, BLANKS);
}

static struct pfq_network read_network(struct pfq_data *data, const struct pfq_node *text,
				       bool prefix_allowed)
{
	struct pfq_network network;
	const char *rest = read_address(text->string, &network);

	if (rest && *rest == '/' && !prefix_allowed)
		pfq_reject(data->compiler, text->token,
			   "this function takes the prefix length as an argument of its own");
	if (rest && *rest == '/') {
		char *end = NULL;

		rest += 1 + strspn(rest + 1, BLANKS);
		if (*rest < '0' || *rest > '9')
			pfq_reject(data->compiler, text->token,
				   "a prefix length must follow the slash");

		const uint64_t prefix = strtoull(rest, &end, 10);

		if (*end == '.')
			pfq_reject(data->compiler, text->token,
				   "write a prefix length, such as /24, and not a mask");
		check_prefix(data, text, prefix, network.bits);
		network.prefix = (uint32_t)prefix;
		rest = end + strspn(end, BLANKS);
	}
	if (!rest || *rest)
		pfq_reject(data->compiler, text->token, "this is not an IPv4 or IPv6 %s",
			   prefix_allowed ? "network, such as \"10.0.0.0/8\" or \"2001:db8::1\"" :
					    "address");
	return network;
}

static struct pfq_addr first_of(const struct pfq_network *network, uint32_t prefix)
{
	return pfq_addr_cut(&(struct pfq_addr){ network->high, network->low }, network->bits,
			    prefix);
}

void pfq_convert_network(struct pfq_data *data, const struct pfq_node *text)
{
	*(struct pfq_network *)pfq_data_new(data, text, sizeof(struct pfq_network)) =
		read_network(data, text, true);
}

/* The call's first argument is the address, and the rest are ever longer prefixes of it. */
void pfq_convert_address(struct pfq_data *data, const struct pfq_node *call)
{
	const struct pfq_network address = read_network(data, call->args[0], false);

	for (uint32_t i = 1; i < call->nr_args; i++) {
		check_prefix(data, call->args[i], call->args[i]->number, address.bits);
		if (i > 1 && call->args[i]->number < call->args[i - 1]->number)
			pfq_reject(data->compiler, call->args[i]->token,
				   "a subnet's prefix cannot be shorter than its network's");
	}
	*(struct pfq_network *)pfq_data_new(data, call, sizeof(address)) = address;
}

/* The call's arguments are the size in bits, the addresses and the prefix. */
void pfq_convert_bloom(struct pfq_data *data, const struct pfq_node *call)
{
	const struct pfq_node *list = call->args[1];
	const uint32_t len = (uint32_t)(call->args[0]->number + 7) / 8;
	uint8_t *bitmap = pfq_data_new(data, call, len);
	uint32_t widest = list->nr_args ? 32 : 128;

	for (uint32_t i = 0; i < list->nr_args; i++) {
		const struct pfq_network address = read_network(data, list->args[i], false);
		const struct pfq_addr cut = first_of(&address, (uint32_t)call->args[2]->number);

		widest = max(widest, address.bits);
		for (unsigned int probe = 0; probe < PFQ_BLOOM_PROBES; probe++) {
			const uint32_t bit = pfq_bloom_bit(&cut, address.bits, probe, len);

			bitmap[bit / 8] |= 1U << bit % 8;
		}
	}
	check_prefix(data, call->args[2], call->args[2]->number, widest);
}

static struct range range_of(const struct pfq_network *network)
{
	const struct pfq_addr first = first_of(network, network->prefix);

	return (struct range){ network->bits, first,
			       pfq_addr_last(&first, network->bits, network->prefix) };
}

static int compare_ranges(const void *left, const void *right)
{
	const struct range *a = left;
	const struct range *b = right;

	if (a->bits != b->bits)
		return a->bits < b->bits ? -1 : 1;
	return pfq_addr_less(&b->first, &a->first) - pfq_addr_less(&a->first, &b->first);
}

/* Sorts them and joins those that overlap. Returns how many are left. */
static uint32_t merge(struct range *ranges, uint32_t count)
{
	uint32_t kept = 0;

	qsort(ranges, count, sizeof(*ranges), compare_ranges);
	for (uint32_t i = 0; i < count; i++) {
		struct range *last = kept ? &ranges[kept - 1] : NULL;

		if (!last || last->bits != ranges[i].bits ||
		    pfq_addr_less(&last->last, &ranges[i].first))
			ranges[kept++] = ranges[i];
		else if (pfq_addr_less(&last->last, &ranges[i].last))
			last->last = ranges[i].last;
	}
	return kept;
}

void pfq_convert_networks(struct pfq_data *data, const struct pfq_node *list)
{
	struct range *ranges = pfq_alloc(data->compiler, list->nr_args, sizeof(*ranges));
	struct pfq_ranges counts = { 0, 0 };

	for (uint32_t i = 0; i < list->nr_args; i++) {
		const struct pfq_network network = read_network(data, list->args[i], true);

		ranges[i] = range_of(&network);
	}

	const uint32_t count = merge(ranges, list->nr_args);

	for (uint32_t i = 0; i < count; i++)
		counts.nr_ip4 += ranges[i].bits == 32;
	counts.nr_ip6 = count - counts.nr_ip4;

	uint8_t *to = pfq_data_new(data, list, pfq_ranges_size(&counts));

	to = mempcpy(to, &counts, sizeof(counts));
	for (const struct range *range = ranges; range < ranges + count; range++) {
		const uint32_t narrow[] = { (uint32_t)range->first.low, (uint32_t)range->last.low };
		const struct pfq_addr wide[] = { range->first, range->last };

		to = range->bits == 32 ? mempcpy(to, narrow, sizeof(narrow)) :
					 mempcpy(to, wide, sizeof(wide));
	}
}
