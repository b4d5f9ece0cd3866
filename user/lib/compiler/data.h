/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A program's strings and lists, turned into the data that its instructions use. */
#ifndef PFQ_DATA_H
#define PFQ_DATA_H

#include "compiler.h"

struct pfq_data {
	struct pfq_compiler *compiler;
	struct pfq_datum **items;
	uint32_t count;
	uint32_t len;
	uint32_t elements; /* of all lists, at each use */
	uint32_t expression_bytes, bpf_insns, tunnel_ports;
	struct {
		const struct pfq_builtin *function;
		uint32_t offset;
	} imports[PFQ_MAX_IMPORTS];
	struct {
		const char *device;
		uint32_t offset;
	} destinations[PFQ_MAX_DESTINATIONS];
	struct {
		struct pfq_map_spec *spec;
		const char *owner; /* the function that has it to itself, or null */
		const char *set; /* which that tests, or null */
		uint32_t offset;
	} maps[PFQ_MAX_MAPS];
	uint32_t nr_maps;
	uint64_t map_memory;
	struct {
		const struct pfq_set_spec *spec;
		uint32_t offset;
	} sets[PFQ_MAX_SETS];
	uint32_t nr_sets;
};

enum pfq_own_map { OWN_FIRST_PACKETS, OWN_FIRST_BYTES, OWN_DEDUP, OWN_NAMED_FLOWS, OWN_HELLOS };

/* These return the datum's offset. */
uint32_t pfq_data_add(struct pfq_data *data, const struct pfq_node *call, uint32_t position,
		      enum pfq_type type);
uint32_t pfq_data_import(struct pfq_data *data, const struct pfq_node *call);
uint32_t pfq_data_destination(struct pfq_data *data, const struct pfq_node *name);
uint32_t pfq_data_destinations(struct pfq_data *data, const struct pfq_node *list);
uint32_t pfq_data_map(struct pfq_data *data, const struct pfq_node *map);
uint32_t pfq_data_own_map(struct pfq_data *data, const struct pfq_node *call,
			  enum pfq_own_map which);
uint32_t pfq_data_set(struct pfq_data *data, const struct pfq_node *set);

const char *pfq_data_set_name(struct pfq_data *data, const struct pfq_node *set);

void pfq_data_write(const struct pfq_data *data, uint8_t *to);

/* For the converters. Returns the zeroed content of a new datum. */
void *pfq_data_new(struct pfq_data *data, const struct pfq_node *cause, size_t len);

void pfq_convert_network(struct pfq_data *data, const struct pfq_node *text);
void pfq_convert_address(struct pfq_data *data, const struct pfq_node *call);
void pfq_convert_networks(struct pfq_data *data, const struct pfq_node *list);
void pfq_convert_bloom(struct pfq_data *data, const struct pfq_node *call);
void pfq_convert_expression(struct pfq_data *data, const struct pfq_node *text);

#endif
