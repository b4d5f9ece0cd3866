// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A line of a list of networks: an address, a prefix or a range, and perhaps further columns. */
#include "lang/packet/networks.h"

#include <arpa/inet.h>
#include <stdlib.h>

#include "../error.h"
#include "lines.h"

#define DIGITS "0123456789"
#define BLANKS " \t"

struct address {
	struct pfq_addr number;
	u32 bits;
};

static bool is_digit(char letter)
{
	return letter >= '0' && letter <= '9';
}

bool pfq_looks_like_address(const char *text)
{
	const size_t len = strcspn(text, PFQ_SEPARATORS);
	const char *colon = memchr(text, ':', len);

	if (is_digit(*text) && text[strspn(text, DIGITS)] == '.')
		return true;
	return colon && memchr(colon + 1, ':', len - (size_t)(colon + 1 - text));
}

/* Moves *@at past it, if there is one. Lists pad IPv4's numbers with zeros, but are not octal. */
static bool read_address(const char **at, struct address *address)
{
	char text[INET6_ADDRSTRLEN];
	const size_t len = strcspn(*at, "/-" PFQ_SEPARATORS);
	const bool ip6 = memchr(*at, ':', len);
	size_t kept = 0;
	u8 bytes[16] = { 0 };

	if (len >= sizeof(text))
		return false;
	for (const char *from = *at; from < *at + len; from++)
		if (ip6 || *from != '0' || !is_digit(from[1]) || (kept && text[kept - 1] != '.'))
			text[kept++] = *from;
	text[kept] = '\0';
	if (inet_pton(ip6 ? AF_INET6 : AF_INET, text, ip6 ? bytes : bytes + 12) != 1)
		return false;
	*address = (struct address){ { pfq_load64(bytes), pfq_load64(bytes + 8) }, ip6 ? 128 : 32 };
	*at += len;
	return true;
}

static void widen(struct address *first, struct address *last, u32 prefix)
{
	const struct pfq_addr address = first->number;

	first->number = pfq_addr_cut(&address, first->bits, prefix);
	last->number = pfq_addr_last(&address, first->bits, prefix);
}

/* The length of an IPv4 netmask, or -1. */
static int mask_length(const struct address *mask)
{
	const u32 hosts = ~(u32)mask->number.low;

	return mask->bits == 32 && !(hosts & (hosts + 1)) ? 32 - hweight64(hosts) : -1;
}

static int read_prefix(const char **at, struct address *first, struct address *last)
{
	struct address mask;
	char *end = NULL;
	long prefix = -1;

	*at += strspn(*at, BLANKS);
	if (first->bits == 32 && read_address(at, &mask)) {
		prefix = mask_length(&mask);
	} else if (is_digit(**at)) {
		prefix = strtol(*at, &end, 10);
		*at = end;
	}
	if (prefix < 0 || prefix > first->bits)
		return pfq_fail(EINVAL, "a prefix length from 0 to %u must follow the slash",
				first->bits);
	widen(first, last, (u32)prefix);
	return 0;
}

static int read_last(const char **at, const struct address *first, struct address *last)
{
	if (!read_address(at, last) || last->bits != first->bits)
		return pfq_fail(EINVAL, "a range must end with a whole address of the same family");
	if (pfq_addr_less(&last->number, &first->number))
		return pfq_fail(EINVAL, "the range ends before it starts");
	return 0;
}

static int refuse_column(void)
{
	return pfq_fail(EINVAL, "the second column is an address too; write a range as FIRST-LAST, "
				"and other addresses on lines of their own");
}

/* An address in the next column is a netmask, or the end of a network, or else in doubt. */
static int read_column(const char *at, struct address *first, struct address *last)
{
	struct address next, end = *first, start = *first;

	if (!read_address(&at, &next))
		return 0;

	const u32 hosts = (u32)hweight64(first->number.high ^ next.number.high) +
			  (u32)hweight64(first->number.low ^ next.number.low);

	widen(&start, &end, first->bits - min(hosts, first->bits));

	const bool is_mask = first->bits == 32 && mask_length(&next) >= 8;
	const bool is_end = next.bits == first->bits && hosts != 1 &&
			    !pfq_addr_less(&start.number, &first->number) &&
			    memcmp(&end.number, &next.number, sizeof(end.number)) == 0;

	if (is_mask == is_end)
		return refuse_column();
	if (is_mask)
		widen(first, last, (u32)mask_length(&next));
	else
		*last = end;
	return 0;
}

static bool begins_with_prefix(const char *at)
{
	struct address ignored;

	return read_address(&at, &ignored) && *at == '/';
}

/* Such a line is an entry in some other form, as in a URL, and so no heading. */
static bool mentions_address(const char *line)
{
	for (const char *at = line; *at; at += strspn(at, DIGITS ".") ?: 1) {
		size_t dots = 0;

		for (size_t i = strspn(at, DIGITS "."); i > 1; i--)
			dots += at[i - 2] == '.' && is_digit(at[i - 1]);
		if (dots >= 3)
			return true;
	}
	return strstr(line, "[.]") || strstr(line, "::");
}

/* Returns what follows the word, if it is the next column and an address comes after it. */
static const char *after_word(const char *column, const char *word)
{
	const size_t len = strlen(word);

	if (strncasecmp(column, word, len) != 0 || !strspn(column + len, BLANKS))
		return NULL;
	column += len + strspn(column + len, BLANKS);
	return pfq_looks_like_address(column) ? column : NULL;
}

int pfq_host_bits_by_column(const char *line)
{
	struct address address;
	char *end = NULL;

	if (!read_address(&line, &address))
		return -1;
	line += strspn(line, PFQ_SEPARATORS);

	const unsigned long prefix = is_digit(*line) ? strtoul(line, &end, 10) : 0;

	if (prefix < 8 || prefix > address.bits || !strchr(PFQ_SEPARATORS, *end))
		return -1;

	const struct pfq_addr start = pfq_addr_cut(&address.number, address.bits, (u32)prefix);

	return pfq_addr_less(&start, &address.number) ? -1 : (int)(address.bits - prefix);
}

int pfq_take_network(struct pfq_list *list, char *line)
{
	struct address first, last;
	const char *at = line;
	int result = 0;

	if (!read_address(&at, &first))
		return pfq_fail(pfq_looks_like_address(line) || mentions_address(line) ?
					EINVAL :
					-PFQ_NOT_AN_ENTRY,
				"this is not an IPv4 or IPv6 address, prefix or range");
	last = first;

	const char *sign = at + strspn(at, BLANKS);
	const char *after = *sign ? sign + 1 + strspn(sign + 1, BLANKS) : sign;
	const char *mask = after_word(sign, "netmask") ?: after_word(sign, "mask");
	const char *end = after_word(sign, "to");

	if (*sign == '/' || mask) {
		at = mask ?: after;
		result = read_prefix(&at, &first, &last);
	} else if (end || (*sign == '-' && (sign == at || pfq_looks_like_address(after)))) {
		at = end ?: after;
		result = read_last(&at, &first, &last);
	} else {
		result = read_column(at + strspn(at, PFQ_SEPARATORS), &first, &last);
	}
	if (!result && *at && !strchr(PFQ_SEPARATORS, *at))
		result = pfq_fail(EINVAL, "a space, a tab or a comma must follow the entry");
	if (!result && begins_with_prefix(at + strspn(at, PFQ_SEPARATORS)))
		result = refuse_column();
	if (result < 0)
		return result;
	if (first.bits == 32)
		return pfq_list_append(list, FAMILY_IP4,
				       (u32[]){ (u32)first.number.low, (u32)last.number.low });
	return pfq_list_append(list, FAMILY_IP6, (struct pfq_addr[]){ first.number, last.number });
}
