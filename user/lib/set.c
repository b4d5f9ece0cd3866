// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The module only replaces a set whole, so a change reads it, merges, and writes it if unchanged.
 */
#include "set.h"

#include <stdlib.h>

#include "compiler/compile.h"
#include "error.h"
#include "lists/list.h"
#include "socket.h"

int pfq_get_set_stats(const struct pfq_socket *socket, int group, unsigned int index,
		      struct pfq_set_stats *stats, size_t size)
{
	return pfq_request_nth_stats(socket, PFQ_IOC_SET_STATS, group, index, stats, size);
}

int pfq_find_set(const struct pfq_socket *socket, int group, const char *set,
		 struct pfq_set_stats *stats)
{
	int result = 0;

	for (unsigned int index = 0; !result; index++) {
		result = pfq_get_set_stats(socket, group, index, stats, sizeof(*stats));
		if (!result && strcasecmp(stats->name, set) == 0)
			return 0;
	}
	if (result != -ERANGE)
		return result;
	return pfq_fail(
		ENOENT,
		"the program of group %d uses no set called '%.64s'; 'pfq status' lists its sets",
		group, set);
}

static int transfer(const struct pfq_socket *socket, int group, const char name[64], bool writes,
		    uint64_t generation, const struct pfq_set_content *list)
{
	struct pfq_req_set request = {
		.group = group, .write = writes, .generation = generation, .list = *list
	};

	memcpy(request.name, name, sizeof(request.name));

	const int result = PFQ_REQUEST(socket, PFQ_IOC_SET, request);

	return result < 0 ? result : 0;
}

static int fetch(const struct pfq_socket *socket, int group, const struct pfq_set_stats *stats,
		 struct pfq_list *list)
{
	struct pfq_set_content packed = { .address = (uintptr_t)malloc(stats->length + 1),
					  .length = stats->length,
					  .kind = stats->kind };
	const int result = packed.address ? transfer(socket, group, stats->name, false,
						     stats->generation, &packed) :
					    pfq_fail(ENOMEM, "out of memory for a set's list");

	*list = (struct pfq_list){ stats->kind };
	if (result == 0)
		return pfq_list_unpack(list, &packed);
	pfq_packed_free(&packed, 1);
	return result;
}

static int store(struct pfq_socket *socket, int group, const struct pfq_set_stats *stats,
		 uint64_t generation, const struct pfq_list *list)
{
	struct pfq_set_content packed;
	const int result = pfq_list_pack(list, &packed) ?:
				   transfer(socket, group, stats->name, true, generation, &packed);

	pfq_packed_free(&packed, 1);
	return result;
}

static int try_change(struct pfq_socket *socket, int group, const char *set, const char *entries,
		      int (*change)(struct pfq_list *list, const struct pfq_list *other))
{
	struct pfq_set_stats stats;
	int result = pfq_find_set(socket, group, set, &stats);

	if (result < 0)
		return result;

	struct pfq_list present = { stats.kind }, given = { stats.kind };

	result = pfq_list_parse_entries(&given, entries)	?:
			 fetch(socket, group, &stats, &present) ?:
								  change(&present, &given);
	if (result > 0)
		result = store(socket, group, &stats, stats.generation, &present) ?: result;
	pfq_list_free(&present);
	pfq_list_free(&given);
	return result;
}

int pfq_set_add(struct pfq_socket *socket, int group, const char *set, const char *entries)
{
	int result = 0;

	do
		result = try_change(socket, group, set, entries, pfq_list_add);
	while (result == -ESTALE);
	return result;
}

int pfq_set_delete(struct pfq_socket *socket, int group, const char *set, const char *entries)
{
	int result = 0;

	do
		result = try_change(socket, group, set, entries, pfq_list_delete);
	while (result == -ESTALE);
	return result;
}

int pfq_set_load(struct pfq_socket *socket, int group, const char *set, const char *entries)
{
	struct pfq_set_stats stats;
	int result = pfq_find_set(socket, group, set, &stats);

	if (result < 0)
		return result;

	struct pfq_list list = { stats.kind };

	result = pfq_list_parse(&list, entries) ?: store(socket, group, &stats, 0, &list);
	pfq_list_free(&list);
	return result;
}

int pfq_set_list(const struct pfq_socket *socket, int group, const char *set,
		 int (*visit)(const char *entry, void *user), void *user)
{
	struct pfq_list list = { 0 };
	struct pfq_set_stats stats;
	int result = 0;

	do
		result = pfq_find_set(socket, group, set, &stats) ?:
				 fetch(socket, group, &stats, &list);
	while (result == -ESTALE);
	result = result ?: pfq_list_visit(&list, visit, user);
	pfq_list_free(&list);
	return result;
}

int pfq_reload_sets(struct pfq_socket *socket, int group, const char *program)
{
	struct pfq_set_content lists[PFQ_MAX_SETS] = { 0 };
	struct pfq_compiled compiled;
	int result = pfq_compile(program, &compiled) ?: pfq_packed_read(lists, compiled.sets);

	for (size_t i = 0; i < PFQ_MAX_SETS && !result && compiled.sets[i]; i++)
		if (*compiled.sets[i]->path)
			result =
				transfer(socket, group, compiled.sets[i]->name, true, 0, &lists[i]);
	pfq_packed_free(lists, PFQ_MAX_SETS);
	free(compiled.code);
	return result;
}
