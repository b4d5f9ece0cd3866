// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Any text either is refused as a list or makes a set that holds its entries, and where a stream
// is cut changes nothing of the server name that is found in it.
#include <pfq/pfq.h>

#include <span>

#include "engine/offline_set.hpp"

extern "C" {
#include "lang/packet/server_name.h"
#include "lib/lists/list.h"
}

namespace {

int append(const char *entry, void *text)
{
	static_cast<std::string *>(text)->append(entry).push_back('\n');
	return 0;
}

// The list as `pfq set list` prints it, or nothing if it is refused.
std::string printed(pfq_set_kind kind, const std::string &text)
{
	pfq_list list{ kind };
	pfq_set_content packed{};
	std::string lines;

	if (pfq_list_parse(&list, text.c_str()) == 0 && pfq_list_pack(&list, &packed) == 0) {
		OfflineSet set(packed, 1);
		const auto &names = list.family[FAMILY_NAME];

		for (const char *name :
		     std::span(reinterpret_cast<const char **>(names.items), names.count))
			if (!pfq_set_has_name(set.get(), name, strlen(name)))
				abort();
		pfq_list_visit(&list, append, &lines);
	}
	pfq_packed_free(&packed, 1);
	pfq_list_free(&list);
	return lines;
}

// The module takes a list from anybody.
void look_up_in(pfq_set_kind kind, std::span<const std::uint8_t> bytes)
try {
	OfflineSet set({ reinterpret_cast<std::uintptr_t>(bytes.data()), 0,
			 static_cast<u32>(bytes.size()), kind },
		       1);

	for (std::size_t at = 0; kind == PFQ_SET_NETWORKS && at + 16 <= bytes.size(); at += 4) {
		pfq_headers h{ .ethertype = at % 8 != 0 ? PFQ_ETH_IP4 : PFQ_ETH_IP6 };

		std::reverse_copy(&bytes[at], &bytes[at] + 16,
				  reinterpret_cast<std::uint8_t *>(&h.addrs));

		volatile bool found = pfq_set_has_addr(set.get(), &h, PFQ_SRC);

		(void)found;
	}
	if (kind == PFQ_SET_NAMES)
		pfq_set_has_name(set.get(), "a.b.c", 5);
} catch (const std::runtime_error &) {
	return;
}

std::string name_in(std::span<const std::uint8_t> stream, std::size_t piece)
{
	pfq_name_result result = PFQ_NAME_UNFINISHED;
	pfq_name_parser parser{};

	pfq_name_start(&parser, stream[0]);
	for (std::size_t at = 0; at < stream.size() && result == PFQ_NAME_UNFINISHED; at += piece)
		result = pfq_name_parse(&parser, &stream[at], std::min(piece, stream.size() - at));
	return result == PFQ_NAME_FOUND ? std::string(parser.name, parser.len) :
					  std::string(result, '\0');
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t *data, std::size_t size)
{
	if (size == 0)
		return 0;
	for (const pfq_set_kind kind : { PFQ_SET_NETWORKS, PFQ_SET_NAMES }) {
		const std::string lines = printed(kind, { data, data + size });

		if (printed(kind, lines) != lines)
			abort();
		look_up_in(kind, { data, size });
	}
	if (name_in({ data, size }, size) != name_in({ data, size }, 1 + data[size - 1] % 9))
		abort();
	return 0;
}
