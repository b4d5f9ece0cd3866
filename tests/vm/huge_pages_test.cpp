// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The kernel writes to a queue's huge pages through the direct map, where they are not adjacent.
#include "testnic.hpp"

namespace {

TEST(HugePages, RecordsAreWholeWithinAndAcrossThem)
{
	const LoadedNic nic("buffers=1");
	const std::vector<Bytes> all = numbered_frames(300, 9000);

	sh("echo 3 >/proc/sys/vm/nr_hugepages");
	{
		Member member({ .sources = { "testnic" } }, pfq::any_group,
			      { .queue_size = 6 << 20 });

		EXPECT_EQ(member.socket.stats().page_size, 2U << 20);
		for (int half = 0; half < 2; half++) {
			nic.receive_together(all);
			member.await_seen((half + 1) * all.size());
			EXPECT_TRUE(delivers(member.socket, all));
		}
	}
	sh("echo 0 >/proc/sys/vm/nr_hugepages");
}

} // namespace
