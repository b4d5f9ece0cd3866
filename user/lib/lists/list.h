/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The entries of a set in user space: read as lists are published, changed, and packed. */
#ifndef PFQ_LIST_H
#define PFQ_LIST_H

#include <linux/pfq_lang.h>

#include "compat/freestanding.h"

#define PFQ_MAX_LIST_TEXT (512U << 20)

/* An entry is the two bounds of a range, as in struct pfq_ranges, or a pointer to a name. */
enum pfq_family { FAMILY_IP4, FAMILY_IP6, FAMILY_NAME, FAMILIES };

/* It starts zeroed but for its kind. Each family is in order, with no repeats. */
struct pfq_list {
	enum pfq_set_kind kind;
	struct pfq_entries {
		char *items;
		size_t count, room;
	} family[FAMILIES];
	void *storage; /* of the names */
};

/* This follows any of the rest, also after a failure. */
void pfq_list_free(struct pfq_list *list);

/* From a list's text, or from a file of it. With an empty path the list is empty. */
int pfq_list_parse(struct pfq_list *list, const char *text);
int pfq_list_read(struct pfq_list *list, const char *path);

/* As pfq_list_parse(), but no line is taken for a heading. */
int pfq_list_parse_entries(struct pfq_list *list, const char *text);

/* Adds at the end, whatever the order. pfq_list_sort() then restores that. */
int pfq_list_append(struct pfq_list *list, enum pfq_family family, const void *entry);
void pfq_list_sort(struct pfq_list *list);

/* As pfq_set_list(). */
int pfq_list_visit(const struct pfq_list *list, int (*visit)(const char *entry, void *user),
		   void *user);

/* These return how many entries that made a difference to. @other must outlive the list. */
int pfq_list_add(struct pfq_list *list, const struct pfq_list *other);
int pfq_list_delete(struct pfq_list *list, const struct pfq_list *other);

/* To the module's form, whose memory pfq_packed_free() frees, and from it, taking that over. */
int pfq_list_pack(const struct pfq_list *list, struct pfq_set_content *packed);
int pfq_list_unpack(struct pfq_list *list, const struct pfq_set_content *packed);

static inline void *pfq_packed_bytes(const struct pfq_set_content *packed)
{
	return (void *)(uintptr_t)packed->address; /* NOLINT(performance-no-int-to-ptr) */
}

/* Reads the file of each of a program's sets. Freeing follows, also after a failure. */
int pfq_packed_read(struct pfq_set_content packed[PFQ_MAX_SETS],
		    const struct pfq_set_spec *const specs[PFQ_MAX_SETS]);
void pfq_packed_free(struct pfq_set_content *packed, size_t count);

#endif
