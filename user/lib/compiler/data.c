// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "data.h"

#include <netinet/ether.h>

#include "tree.h"

#define MAX_TOTAL_ELEMENTS (16 * PFQ_MAX_ELEMENTS)

static size_t size_of(size_t len)
{
	return sizeof(struct pfq_datum) + (len + 7) / 8 * 8;
}

void *pfq_data_new(struct pfq_data *data, const struct pfq_node *cause, size_t len)
{
	if (data->len + size_of(len) > PFQ_MAX_DATA)
		pfq_reject(data->compiler, cause->token,
			   "the program's lists and filters take more than the limit of %u MiB",
			   PFQ_MAX_DATA >> 20);

	struct pfq_datum *datum = pfq_alloc(data->compiler, 1, size_of(len));

	datum->len = (uint32_t)len;
	data->items = pfq_grow(data->compiler, (void *)data->items, data->count,
			       sizeof(struct pfq_datum *));
	data->items[data->count++] = datum;
	data->len += size_of(len);
	return datum + 1;
}

void pfq_data_write(const struct pfq_data *data, uint8_t *to)
{
	for (uint32_t i = 0; i < data->count; i++)
		to = mempcpy(to, data->items[i], size_of(data->items[i]->len));
}

static void convert_text(struct pfq_data *data, const struct pfq_node *text)
{
	const size_t len = strnlen(text->string, pfq_types[PFQ_T_TEXT].max);

	if (len == pfq_types[PFQ_T_TEXT].max)
		pfq_reject(data->compiler, text->token,
			   "this string is longer than the limit of %zu bytes", len - 1);
	for (size_t i = 0; i < len; i++)
		if ((unsigned char)text->string[i] < ' ' || text->string[i] == 0x7f)
			pfq_reject(data->compiler, text->token,
				   "this string has a tab or another control character");
	memcpy(pfq_data_new(data, text, len + 1), text->string, len + 1);
}

static void convert_mac(struct pfq_data *data, const struct pfq_node *text)
{
	char colons[sizeof("00:00:00:00:00:00")] = "";
	const size_t len = strspn(text->string, "0123456789abcdefABCDEF:-");
	struct ether_addr mac;

	for (size_t i = 0; i < len && len < sizeof(colons); i++)
		colons[i] = text->string[i] == '-' ? ':' : text->string[i];
	if (text->string[len] || !ether_aton_r(colons, &mac))
		pfq_reject(data->compiler, text->token,
			   "this is not a MAC address, such as \"00:1b:21:3c:4d:5e\"");
	memcpy(pfq_data_new(data, text, sizeof(mac)), &mac, sizeof(mac));
}

static void convert_vids(struct pfq_data *data, const struct pfq_node *list)
{
	uint8_t *bitmap = pfq_data_new(data, list, pfq_types[PFQ_T_VIDS].max);

	for (uint32_t i = 0; i < list->nr_args; i++) {
		pfq_node_expect(data->compiler, list->args[i], PFQ_T_VID);
		bitmap[list->args[i]->number / 8] |= 1U << list->args[i]->number % 8;
	}
}

static void convert_ports(struct pfq_data *data, const struct pfq_node *list)
{
	data->tunnel_ports += list->nr_args;
	if (data->tunnel_ports > PFQ_MAX_TUNNEL_PORTS)
		pfq_reject(data->compiler, list->token,
			   "the program names more than the limit of %d ports of tunnels",
			   PFQ_MAX_TUNNEL_PORTS);

	uint16_t *ports = pfq_data_new(data, list, list->nr_args * sizeof(*ports));

	for (uint32_t i = 0; i < list->nr_args; i++) {
		pfq_node_expect(data->compiler, list->args[i], PFQ_T_PORT);
		ports[i] = (uint16_t)list->args[i]->number;
	}
}

uint32_t pfq_data_add(struct pfq_data *data, const struct pfq_node *call, uint32_t position,
		      enum pfq_type type)
{
	const struct pfq_node *value = call->args[position];
	const uint32_t offset = data->len;

	data->elements += value->nr_args;
	if (data->elements > MAX_TOTAL_ELEMENTS)
		pfq_reject(data->compiler, value->token,
			   "counted at each use, the lists have more than the limit of %d elements",
			   MAX_TOTAL_ELEMENTS);
	switch (type) {
	case PFQ_T_NETWORK:
		pfq_convert_network(data, value);
		break;
	case PFQ_T_ADDRESS:
		pfq_convert_address(data, call);
		break;
	case PFQ_T_NETWORKS:
		pfq_convert_networks(data, value);
		break;
	case PFQ_T_ADDRESSES:
		pfq_convert_bloom(data, call);
		break;
	case PFQ_T_EXPRESSION:
		pfq_convert_expression(data, value);
		break;
	case PFQ_T_DEVICE:
		return pfq_data_destination(data, value);
	case PFQ_T_DEVICES:
		return pfq_data_destinations(data, value);
	case PFQ_T_MAP:
	case PFQ_T_DISTINCT:
		return pfq_data_map(data, value);
	case PFQ_T_NET_SET:
		return pfq_data_set(data, value);
	case PFQ_T_MAC:
		convert_mac(data, value);
		break;
	case PFQ_T_VIDS:
		convert_vids(data, value);
		break;
	case PFQ_T_PORTS:
		convert_ports(data, value);
		break;
	default:
		convert_text(data, value);
	}
	return offset;
}

uint32_t pfq_data_import(struct pfq_data *data, const struct pfq_node *call)
{
	const struct pfq_builtin *function = call->function;
	uint32_t index = 0;

	for (; index < PFQ_MAX_IMPORTS && data->imports[index].function; index++)
		if (data->imports[index].function == function)
			return data->imports[index].offset;
	if (index == PFQ_MAX_IMPORTS)
		pfq_reject(data->compiler, call->token,
			   "the program uses more than the limit of %d plug-in functions",
			   PFQ_MAX_IMPORTS);
	data->imports[index].function = function;
	data->imports[index].offset = data->len;

	struct pfq_import *import = pfq_data_new(data, call, sizeof(*import));

	snprintf(import->name, sizeof(import->name), "%s", function->name);
	import->index = index;
	import->result = function->signature.result;
	memcpy(import->arg, function->signature.arg, sizeof(import->arg));
	return data->imports[index].offset;
}
