/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_CTL_MAPS_H
#define _PFQ_CTL_MAPS_H

#include <linux/fs.h>
#include <linux/netdevice.h>
#include <linux/nodemask.h>

#include "lang/ops/program.h"

/* Such a program inherits nothing that one without CAP_NET_ADMIN could have written. */
static inline bool pfq_is_privileged(const struct pfq_verified *program, bool has_egress)
{
	return program->uses_host || program->forwards || has_egress;
}

/* A bit for each of the program's maps that @running has with the same name and shape. */
u32 pfq_maps_inherited(const struct pfq_verified *program, const struct pfq_verified *running,
		       bool has_egress);

/* Adds the NUMA nodes of the cards that a device's packets come from. Under RCU. */
void pfq_maps_add_device(nodemask_t *nodes, struct net_device *dev);

/*
 * Makes those that it has not got, but for the ones in @except. That takes too long for RTNL.
 * The CPUs near a card poll it, so if @nodes has just one node the maps go there.
 */
int pfq_maps_make(struct pfq_verified *program, u32 except, const nodemask_t *nodes,
		  const struct file *payer, struct pfq_error *err);

/* Takes what it inherits. False, with nothing done, if a map would then still be missing. */
bool pfq_maps_inherit(struct pfq_verified *program, const struct pfq_verified *running,
		      bool has_egress);

/* Once no CPU can be running the program. */
void pfq_maps_unlink(struct pfq_verified *program);

/* One without CAP_NET_ADMIN can write it, so no firewall or forwarder may inherit it. */
void pfq_map_taint(struct pfq_map *map);

/* In any letter case, or NULL. */
struct pfq_map *pfq_maps_find(const struct pfq_verified *program, const char *name);

/* Keeps a map, for use without the configuration lock. */
void pfq_map_get(struct pfq_map *map);
void pfq_map_put(struct pfq_map *map);

/* These take long, so the caller holds a reference to the map and no lock. */
int pfq_map_access(const struct pfq_map *map, const struct pfq_req_map *request,
		   const struct file *payer, struct pfq_error *err);
void pfq_map_get_stats(const struct pfq_map *map, struct pfq_map_stats *stats);

#endif
