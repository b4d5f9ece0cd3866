// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The text of a set's list, and changes to one.
#include <gmock/gmock.h>
#include <pfq/pfq.hpp>

extern "C" {
#include "lib/lists/list.h"
}

namespace {

struct List : pfq_list {
	explicit List(pfq_set_kind of) : pfq_list{ of } {}
	List(const List &) = delete;
	List &operator=(const List &) = delete;
	~List() { pfq_list_free(this); }

	// Its entries, or else the message of that failure.
	[[nodiscard]] std::string show(int result) const
	{
		std::string text;
		const auto append = [](const char *entry, void *to) {
			static_cast<std::string *>(to)->append(entry).push_back(' ');
			return 0;
		};

		pfq_list_visit(this, append, &text);
		return result < 0 ? pfq_last_error() : text;
	}
};

std::string parsed(pfq_set_kind kind, const std::string &text)
{
	List list(kind);

	return list.show(pfq_list_parse(&list, text.c_str()));
}

TEST(Lists, NetworksAreReadAsTheyArePublished)
{
	const std::pair<const char *, const char *> cases[] = {
		{ "", "" },
		{ "# nothing\n; at all\n,,,\n", "" },
		{ "10.0.0.2\n10.0.0.1/32\n10.0.0.2", "10.0.0.1 10.0.0.2 " },
		{ "\xef\xbb\xbf"
		  "10.1.2.3/8\r\n\r\n  FD00::1/16 \r0.0.0.0/0\r\n::/0",
		  "0.0.0.0/0 10.0.0.0/8 ::/0 fd00::/16 " },
		{ "10.0.0.0/24 ; SBL1\n10.0.1.1#why\n10.0.2.1\t7\n10.0.3.1 - a proxy",
		  "10.0.0.0/24 10.0.1.1 10.0.2.1 10.0.3.1 " },
		{ "Bad hosts, 2026\nip,seen\n\"10.0.0.1\",\"today, at 9\"\n10.0.0.2|x",
		  "10.0.0.1 10.0.0.2 " },
		{ "10.0.0.5-10.0.0.9\n10.0.1.0 - 10.0.1.255 , 0\n::1 \xe2\x80\x93 ::2",
		  "10.0.0.5-10.0.0.9 10.0.1.0/24 ::1-::2 " },
		{ "10.0.0.0/255.255.0.0\n10.1.0.0 255.255.255.0\n10.2.0.0 / 15",
		  "10.0.0.0/16 10.1.0.0/24 10.2.0.0/15 " },
		{ "\xe2\x80\x8b"
		  "10.0.\xe2\x80\x8b"
		  "0.1\n10.0.0.2",
		  "10.0.0.1 10.0.0.2 " },
		{ "net;mask\n10.0.0.0;255.255.0.0;x\n\"10.1.0.0\";\"10.1.0.255\"\n;10.2.0.1\n10.3."
		  "0.1;7",
		  "10.0.0.0/16 10.1.0.0/24 10.3.0.1 " },
		{ "10.0.0.0 Netmask 255.255.0.0\n10.1.0.1 to 10.1.0.9\n10.2.0.1 to be checked",
		  "10.0.0.0/16 10.1.0.1-10.1.0.9 10.2.0.1 " },
		{ "Version 1.2.3, of 1.1.2027\n10.0.0.0,24\n10.0.1.7,24", "10.0.0.0 10.0.1.7 " },
		{ "Start\tEnd\tNetblock\n061.177.010.000\t061.177.010.255\t24", "61.177.10.0/24 " },
	};

	for (const auto &[text, entries] : cases)
		EXPECT_EQ(parsed(PFQ_SET_NETWORKS, text), entries);
}

TEST(Lists, NamesAreToo)
{
	const std::pair<const char *, const char *> cases[] = {
		{ "domain,rank\r\nB.Example.COM.,1\r\n*.a.example # why\n.zip\n*.mov",
		  "a.example b.example.com *.mov *.zip " },
		{ "127.0.0.1 localhost localhost.localdomain\nfe80::1%lo0 localhost\n0.0.0.0 "
		  "0.0.0.0\n0.0.0.0\ta.example b_c.example\n::1 d.example",
		  "a.example b_c.example d.example " },
	};

	for (const auto &[text, entries] : cases)
		EXPECT_EQ(parsed(PFQ_SET_NAMES, text), entries);
}

TEST(Lists, AnyOtherLineIsAnErrorWithItsNumber)
{
	const std::tuple<pfq_set_kind, std::string, const char *> cases[] = {
		{ PFQ_SET_NETWORKS, "10.0.0.256\n10.0.0.1",
		  "line 1: '10.0.0.256': this is not an IPv4" },
		{ PFQ_SET_NETWORKS, "http://10.0.0.2/a\n10.0.0.1", "line 1: 'http://10.0.0.2/a'" },
		{ PFQ_SET_NETWORKS, "10[.]0[.]0[.]2\n10.0.0.1", "line 1: '10[.]0" },
		{ PFQ_SET_NETWORKS, "- fd00::2\n10.0.0.1", "line 1: '- fd00::2'" },
		{ PFQ_SET_NETWORKS, "10.0.0.1;10.0.0.7", "the second column is an address too" },
		{ PFQ_SET_NETWORKS, "net,size\n10.0.0.0,24\n10.0.1.7,32\nfd00::;16",
		  "may be prefix lengths" },
		{ PFQ_SET_NETWORKS, "fe80::g\n10.0.0.1", "line 1: 'fe80::g'" },
		{ PFQ_SET_NETWORKS, "10.0.0.1\r\n\r\nhost\x1b", "line 3: 'host?'" },
		{ PFQ_SET_NETWORKS, "a\nb\nc\n10.0.0.1", "line 3: 'c'" },
		{ PFQ_SET_NETWORKS, "Too many requests\n", "line 1: 'Too many requests'" },
		{ PFQ_SET_NETWORKS, "10.0.0.0/33", "a prefix length from 0 to 32" },
		{ PFQ_SET_NETWORKS, "10.0.0.0/255.0.255.0", "a prefix length" },
		{ PFQ_SET_NETWORKS, "10.0.0.0/8x", "must follow the entry" },
		{ PFQ_SET_NETWORKS, "10.0.0.1:80", "this is not an IPv4" },
		{ PFQ_SET_NETWORKS, "10.0.0.1-9", "a whole address of the same family" },
		{ PFQ_SET_NETWORKS, "10.0.0.9-10.0.0.1", "ends before it starts" },
		{ PFQ_SET_NETWORKS, "10.0.0.1, 10.0.0.7", "the second column is an address too" },
		{ PFQ_SET_NAMES, "a.example\nword",
		  "line 2: 'word': this is not a domain; a whole" },
		{ PFQ_SET_NAMES, "https://a.example/", "this is not a domain, such as" },
		{ PFQ_SET_NAMES, "a..example", "this is not a domain" },
		{ PFQ_SET_NAMES, std::string(64, 'a') + ".example", "this is not a domain" },
		{ PFQ_SET_NAMES,
		  "b\xc3\xbc"
		  "cher.example",
		  "xn-- form" },
		{ PFQ_SET_NETWORKS, "240.0.0.0,255.255.255.255",
		  "the second column is an address too" },
		{ PFQ_SET_NETWORKS, "10.0.0.0/24 10.0.1.0/24",
		  "the second column is an address too" },
		{ PFQ_SET_NAMES, "10.0.0.1,bad", "belongs in a net_set" },
		{ PFQ_SET_NAMES, "10.0.0.1", "belongs in a net_set" },
		{ PFQ_SET_NAMES, "*.10.0.0.1", "belongs in a net_set" },
	};

	for (const auto &[kind, text, message] : cases)
		EXPECT_THAT(parsed(kind, text), testing::HasSubstr(message));
}

TEST(Lists, AChangeGoesByEntriesAndSurvivesPacking)
{
	const std::tuple<pfq_set_kind, const char *, bool, const char *, const char *> cases[] = {
		{ PFQ_SET_NETWORKS, "10.0.0.0/8\n::1", true, "10.1.0.0/16\n::1\n9.0.0.1",
		  "9.0.0.1 10.0.0.0/8 10.1.0.0/16 ::1 " },
		{ PFQ_SET_NETWORKS, "10.0.0.0/8\n10.1.0.0/16", false, "10.0.0.0/8\n10.2.0.1\n::1",
		  "10.1.0.0/16 " },
		{ PFQ_SET_NETWORKS, "10.0.0.0/8\n10.0.0.0/16", false, "10.2.0.1",
		  "10.2.0.1 is no entry of the set, but is part of 10.0.0.0/8; delete that "
		  "instead" },
		{ PFQ_SET_NAMES, "b.example", true, "A.example", "a.example b.example " },
		{ PFQ_SET_NAMES, "b.example\na.b.example", false, "a.b.example\nc.example",
		  "b.example " },
		{ PFQ_SET_NAMES, "b.example", false, "a.b.example\n*.example",
		  "a.b.example is no entry of the set, but is part of b.example; delete that "
		  "instead" },
	};

	for (const auto &[kind, before, adds, given, after] : cases) {
		List original(kind), own(kind), other(kind);
		pfq_set_content packed{};

		ASSERT_EQ(pfq_list_parse(&original, before), 0);
		ASSERT_EQ(pfq_list_parse(&other, given), 0);
		ASSERT_EQ(pfq_list_pack(&original, &packed), 0);
		ASSERT_EQ(pfq_list_unpack(&own, &packed), 0);
		EXPECT_EQ(own.show((adds ? pfq_list_add : pfq_list_delete)(&own, &other)), after);
	}
}

} // namespace
