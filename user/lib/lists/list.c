// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "list.h"

#include <arpa/inet.h>
#include <stdlib.h>

#include "../error.h"
#include "lang/packet/networks.h"

#define TEXT_SIZE (sizeof("*.") + PFQ_MAX_NAME)

struct family_ops {
	size_t size;
	int (*compare)(const void *a, const void *b); /* a range comes before those inside it */
	bool (*covers)(const void *wide, const void *narrow);
	void (*print)(const void *entry, char text[TEXT_SIZE]);
};

static int order(u64 a, u64 b)
{
	return (a > b) - (a < b);
}

static int compare_ip4(const void *left, const void *right)
{
	const u32 *a = left, *b = right;

	return a[0] != b[0] ? order(a[0], b[0]) : order(b[1], a[1]);
}

static int order_ip6(const struct pfq_addr *a, const struct pfq_addr *b)
{
	return order(a->high, b->high) ?: order(a->low, b->low);
}

static int compare_ip6(const void *left, const void *right)
{
	const struct pfq_addr *a = left, *b = right;

	return order_ip6(&a[0], &b[0]) ?: order_ip6(&b[1], &a[1]);
}

static const char *name_in(const void *entry)
{
	return *(const char *const *)entry;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(name_in(a), name_in(b));
}

static bool covers_ip4(const void *wide, const void *narrow)
{
	const u32 *a = wide, *b = narrow;

	return a[0] <= b[0] && b[1] <= a[1];
}

static bool covers_ip6(const void *wide, const void *narrow)
{
	const struct pfq_addr *a = wide, *b = narrow;

	return order_ip6(&a[0], &b[0]) <= 0 && order_ip6(&b[1], &a[1]) <= 0;
}

static char *print_address(char *text, const struct pfq_addr *addr, u32 bits)
{
	const u64 bytes[] = { htobe64(addr->high), htobe64(addr->low) };

	inet_ntop(bits == 32 ? AF_INET : AF_INET6, (const u8 *)bytes + (128 - bits) / 8, text,
		  INET6_ADDRSTRLEN);
	return text + strlen(text);
}

/* As an address or a prefix, if it is one. */
static void print_range(const struct pfq_addr bounds[2], u32 bits, char *text)
{
	const u32 prefix = bits - (u32)hweight64(bounds[0].high ^ bounds[1].high) -
			   (u32)hweight64(bounds[0].low ^ bounds[1].low);
	const struct pfq_addr network = pfq_addr_cut(&bounds[1], bits, prefix);

	text = print_address(text, &bounds[0], bits);
	if (order_ip6(&network, &bounds[0]) != 0)
		print_address(stpcpy(text, "-"), &bounds[1], bits);
	else if (prefix < bits)
		snprintf(text, sizeof("/128"), "/%hhu", (u8)prefix);
}

static void print_ip4(const void *entry, char text[TEXT_SIZE])
{
	const u32 *bounds = entry;

	print_range((struct pfq_addr[]){ { 0, bounds[0] }, { 0, bounds[1] } }, 32, text);
}

static void print_ip6(const void *entry, char text[TEXT_SIZE])
{
	print_range(entry, 128, text);
}

static void print_name(const void *entry, char text[TEXT_SIZE])
{
	snprintf(text, TEXT_SIZE, "%s%s", strchr(name_in(entry), '.') ? "" : "*.", name_in(entry));
}

static const struct family_ops families[FAMILIES] = {
	[FAMILY_IP4] = { 2 * sizeof(u32), compare_ip4, covers_ip4, print_ip4 },
	[FAMILY_IP6] = { 2 * sizeof(struct pfq_addr), compare_ip6, covers_ip6, print_ip6 },
	[FAMILY_NAME] = { sizeof(char *), compare_names, NULL, print_name },
};

void pfq_list_free(struct pfq_list *list)
{
	for (enum pfq_family family = 0; family < FAMILIES; family++)
		free(list->family[family].items);
	free(list->storage);
	*list = (struct pfq_list){ list->kind };
}

static int append(struct pfq_entries *entries, size_t size, const void *items, size_t count)
{
	if (!count)
		return 0;
	if (entries->count + count > entries->room) {
		const size_t room = max(2 * entries->room, entries->count + count);
		char *grown = reallocarray(entries->items, room, size);

		if (!grown)
			return pfq_fail(ENOMEM, "out of memory for a set's list");
		entries->items = grown;
		entries->room = room;
	}
	memcpy(entries->items + entries->count * size, items, count * size);
	entries->count += count;
	return 0;
}

int pfq_list_append(struct pfq_list *list, enum pfq_family family, const void *entry)
{
	return append(&list->family[family], families[family].size, entry, 1);
}

void pfq_list_sort(struct pfq_list *list)
{
	for (enum pfq_family family = 0; family < FAMILIES; family++) {
		const struct family_ops *ops = &families[family];
		struct pfq_entries *entries = &list->family[family];
		char *last = entries->items;

		if (!entries->count)
			continue;
		qsort(entries->items, entries->count, ops->size, ops->compare);
		for (size_t i = 1; i < entries->count; i++)
			if (ops->compare(last, entries->items + i * ops->size) != 0)
				memmove(last += ops->size, entries->items + i * ops->size,
					ops->size);
		entries->count = (size_t)(last - entries->items) / ops->size + 1;
	}
}

int pfq_list_visit(const struct pfq_list *list, int (*visit)(const char *entry, void *user),
		   void *user)
{
	char text[TEXT_SIZE];
	int result = 0;

	for (enum pfq_family family = 0; family < FAMILIES; family++) {
		const struct family_ops *ops = &families[family];

		for (size_t i = 0; i < list->family[family].count && !result; i++) {
			ops->print(list->family[family].items + i * ops->size, text);
			result = visit(text, user);
		}
	}
	return result;
}

static const void *find_name(const struct pfq_entries *names, const char *name)
{
	return names->count ? bsearch((const void *)&name, names->items, names->count, sizeof(name),
				      compare_names) :
			      NULL;
}

/* One of @own that is not in @deleted. No order puts a domain just before those under it. */
static const void *domain_above(const struct pfq_entries *own, const struct pfq_entries *deleted,
				const void *entry)
{
	for (const char *dot = strchr(name_in(entry), '.'); dot; dot = strchr(dot + 1, '.'))
		if (find_name(own, dot + 1) && !find_name(deleted, dot + 1))
			return find_name(own, dot + 1);
	return NULL;
}

static int refuse_covered(const struct family_ops *ops, const void *entry, const void *cover)
{
	char narrow[TEXT_SIZE], wide[TEXT_SIZE];

	ops->print(entry, narrow);
	ops->print(cover, wide);
	return pfq_fail(ENOENT, "%s is no entry of the set, but is part of %s; delete that instead",
			narrow, wide);
}

/*
 * Fills @merged with the entries of @own, with or without those of @other. One who deletes what is
 * only part of an entry would expect it to stop matching, so that is refused.
 */
static int merge(const struct family_ops *ops, const struct pfq_entries *own,
		 const struct pfq_entries *other, bool adding, struct pfq_entries *merged)
{
	const void *widest = NULL; /* the range so far that reaches furthest */
	size_t i = 0, j = 0;
	int result = 0;

	while (!result && (i < own->count || j < other->count)) {
		const void *a = i < own->count ? own->items + i * ops->size : NULL;
		/* NOLINTNEXTLINE(clang-analyzer-core.NullPointerArithm): a count implies items */
		const void *b = j < other->count ? other->items + j * ops->size : NULL;
		const int sign = !a ? 1 : !b ? -1 : ops->compare(a, b);

		i += sign <= 0;
		j += sign >= 0;
		if (sign < 0 || adding)
			result = append(merged, ops->size, sign < 0 ? a : b, 1);
		if (sign < 0 && ops->covers && (!widest || !ops->covers(widest, a)))
			widest = a;
		if (sign <= 0 || adding)
			continue;

		const void *cover = ops->covers ? widest : domain_above(own, other, b);

		if (cover && (!ops->covers || ops->covers(cover, b)))
			result = refuse_covered(ops, b, cover);
	}
	return result;
}

static int change(struct pfq_list *list, const struct pfq_list *other, bool adding)
{
	int changes = 0;

	for (enum pfq_family family = 0; family < FAMILIES; family++) {
		struct pfq_entries *own = &list->family[family], merged = { 0 };
		const int result =
			merge(&families[family], own, &other->family[family], adding, &merged);

		changes += abs((int)merged.count - (int)own->count);
		free(own->items);
		*own = merged;
		if (result < 0)
			return result;
	}
	return changes;
}

int pfq_list_add(struct pfq_list *list, const struct pfq_list *other)
{
	return change(list, other, true);
}

int pfq_list_delete(struct pfq_list *list, const struct pfq_list *other)
{
	return change(list, other, false);
}

static char *put(char *to, const struct pfq_list *list, enum pfq_family family)
{
	const struct pfq_entries *entries = &list->family[family];

	return entries->count ?
		       mempcpy(to, entries->items, entries->count * families[family].size) :
		       to;
}

int pfq_list_pack(const struct pfq_list *list, struct pfq_set_content *packed)
{
	const struct pfq_ranges counts = { (u32)list->family[FAMILY_IP4].count,
					   (u32)list->family[FAMILY_IP6].count };
	const char *const *names = (const char *const *)list->family[FAMILY_NAME].items;
	const size_t nr_names = list->family[FAMILY_NAME].count;
	size_t length = list->kind == PFQ_SET_NETWORKS ? pfq_ranges_size(&counts) : 0;

	*packed = (struct pfq_set_content){ .kind = list->kind };
	for (size_t i = 0; i < nr_names; i++)
		length += strlen(names[i]) + 1;
	if (nr_names + counts.nr_ip4 + counts.nr_ip6 > PFQ_MAX_SET_ENTRIES)
		return pfq_fail(E2BIG, "the set would have more than the limit of %d entries",
				PFQ_MAX_SET_ENTRIES);
	if (length > PFQ_MAX_SET_SIZE)
		return pfq_fail(E2BIG, "the set's names would take more than the limit of %u MiB",
				PFQ_MAX_SET_SIZE >> 20);

	char *to = malloc(length + 1);

	if (!to)
		return pfq_fail(ENOMEM, "out of memory for a set's list");
	packed->address = (uintptr_t)to;
	packed->length = (u32)length;
	if (list->kind == PFQ_SET_NETWORKS)
		put(put(mempcpy(to, &counts, sizeof(counts)), list, FAMILY_IP4), list, FAMILY_IP6);
	for (size_t i = 0; i < nr_names; i++)
		to = stpcpy(to, names[i]) + 1;
	return 0;
}

int pfq_list_unpack(struct pfq_list *list, const struct pfq_set_content *packed)
{
	const char *name = list->storage = pfq_packed_bytes(packed);
	const struct pfq_ranges *ranges = list->storage;
	int result = 0;

	if (list->kind == PFQ_SET_NETWORKS)
		return append(&list->family[FAMILY_IP4], families[FAMILY_IP4].size, pfq_ranges_ip4(ranges), ranges->nr_ip4) ?:
			       append(&list->family[FAMILY_IP6], families[FAMILY_IP6].size,
				      pfq_ranges_ip6(ranges), ranges->nr_ip6);
	for (const char *end = name + packed->length; name < end && !result;
	     name += strlen(name) + 1)
		result = pfq_list_append(list, FAMILY_NAME, (const void *)&name);
	return result;
}

static u64 digest_of(const struct pfq_set_content *packed)
{
	const u8 *bytes = pfq_packed_bytes(packed);
	u64 digest = packed->length;

	for (size_t at = 0; at < packed->length; at += sizeof(u64)) {
		u64 word = 0;

		memcpy(&word, bytes + at, min(sizeof(word), packed->length - at));
		digest = pfq_scramble(digest + 1 + word);
	}
	return digest ?: 1;
}

int pfq_packed_read(struct pfq_set_content packed[PFQ_MAX_SETS],
		    const struct pfq_set_spec *const specs[PFQ_MAX_SETS])
{
	int result = 0;

	memset(packed, 0, PFQ_MAX_SETS * sizeof(*packed));
	for (size_t i = 0; i < PFQ_MAX_SETS && specs[i] && !result; i++) {
		struct pfq_list list = { specs[i]->kind };

		result = pfq_list_read(&list, specs[i]->path) ?: pfq_list_pack(&list, &packed[i]);
		packed[i].origin = digest_of(&packed[i]);
		pfq_list_free(&list);
	}
	return result;
}

void pfq_packed_free(struct pfq_set_content *packed, size_t count)
{
	while (count--)
		free(pfq_packed_bytes(&packed[count]));
}
