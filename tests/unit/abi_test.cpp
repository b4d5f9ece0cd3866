// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <gtest/gtest.h>
#include <linux/pfq.h>
#include <linux/pfq_lang.h>

#include "shell.hpp"

namespace {

// A gap in what the kernel copies out could hold a byte of its stack.
template <typename... Structures>
constexpr bool gapless = (std::has_unique_object_representations_v<Structures> && ...);

static_assert(gapless<pfq_packet, pfq_rx_control, pfq_tx_control, pfq_socket_stats, pfq_group_stats,
		      pfq_map_stats, pfq_map_entry, pfq_map_spec, pfq_set_stats, pfq_set_spec>);

TEST(Abi, IsAsPinned)
{
	EXPECT_EQ(
		run("cd " PFQ_TOP " && tests/abi/describe | diff tests/abi/pinned.txt - 2>&1").out,
		"")
		<< "A line with '<' breaks programs. If there are only lines with '>', run: "
		   "tests/abi/describe >tests/abi/pinned.txt";
}

} // namespace
