// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The devices that a program forwards to. Each has one datum, however often it is named. */
#include "data.h"
#include "tree.h"

static bool can_name_a_device(const char *name)
{
	const size_t most = sizeof(((struct pfq_destination *)0)->device) - 1;
	size_t len = 0;

	while (len <= most && (unsigned char)name[len] > ' ' && !strchr("/:\x7f", name[len]))
		len++;
	return len && len <= most && !name[len];
}

static uint32_t index_of(struct pfq_data *data, const struct pfq_node *name)
{
	uint32_t index = 0;

	pfq_node_expect(data->compiler, name, PFQ_T_DEVICE);
	if (!can_name_a_device(name->string))
		pfq_reject(data->compiler, name->token,
			   "this is not a device's name, such as \"eth1\"");
	for (; index < PFQ_MAX_DESTINATIONS && data->destinations[index].device; index++)
		if (strcmp(data->destinations[index].device, name->string) == 0)
			return index;
	if (index == PFQ_MAX_DESTINATIONS)
		pfq_reject(data->compiler, name->token,
			   "the program forwards to more than the limit of %d devices",
			   PFQ_MAX_DESTINATIONS);
	data->destinations[index].device = name->string;
	data->destinations[index].offset = data->len;

	struct pfq_destination *destination = pfq_data_new(data, name, sizeof(*destination));

	snprintf(destination->device, sizeof(destination->device), "%s", name->string);
	destination->index = index;
	return index;
}

uint32_t pfq_data_destination(struct pfq_data *data, const struct pfq_node *name)
{
	return data->destinations[index_of(data, name)].offset;
}

uint32_t pfq_data_destinations(struct pfq_data *data, const struct pfq_node *list)
{
	uint32_t mask = 0;

	/* Last first, as all code is generated. */
	for (uint32_t i = list->nr_args; i > 0; i--)
		mask |= 1U << index_of(data, list->args[i - 1]);

	const uint32_t offset = data->len;
	uint32_t *word =
		pfq_data_new(data, list, (1 + (size_t)__builtin_popcount(mask)) * sizeof(*word));

	for (*word++ = mask; mask; mask &= mask - 1)
		*word++ = data->destinations[__builtin_ctz(mask)].offset;
	return offset;
}
