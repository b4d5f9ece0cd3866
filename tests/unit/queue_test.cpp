// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The module's side of the queue protocol against the library's, on real cores.
#include <gtest/gtest.h>

#include <pfq/pfq.hpp>
#include <random>
#include <ranges>
#include <thread>

extern "C" {
#include "base/ring.h"
#include "lib/swap.h"
}

namespace {

static_assert(std::ranges::forward_range<pfq::batch>);
static_assert(std::ranges::contiguous_range<pfq::packet>);
static_assert(std::is_nothrow_move_constructible_v<pfq::socket> &&
	      !std::is_copy_constructible_v<pfq::socket>);

class Queue : public testing::Test {
protected:
	static constexpr std::size_t size = PFQ_MIN_QUEUE_SIZE;

	Queue() { pfq_ring_init(&ring, memory.data(), size); }

	// Offers records numbered from @first, and returns how many fitted.
	unsigned write(unsigned writer, unsigned first, unsigned count, unsigned caplen) const
	{
		const std::size_t each = (sizeof(pfq_packet) + caplen + 7) / 8 * 8;
		pfq_claim claim{};
		unsigned done = 0;

		if (!pfq_ring_claim(&ring, each * count, &claim))
			return 0;
		for (; done < count && (done + 1) * each <= claim.room; done++) {
			const pfq_packet header{ .caplen = caplen,
						 .header_len = sizeof(header),
						 .mark = writer,
						 .state = first + done };

			memcpy(claim.start + done * each, &header, sizeof(header));
			memset(claim.start + done * each + sizeof(header),
			       static_cast<int>(header.state), caplen);
		}
		pfq_ring_commit(&ring, &claim, done * each, done);
		return done;
	}

	[[nodiscard]] pfq::batch read() const
	{
		pfq_batch packets{};
		const int count = pfq_swap(ring.control, size, &packets);

		return { packets, static_cast<std::size_t>(count) };
	}

	std::vector<std::uint64_t> memory = std::vector<std::uint64_t>(size / 8);
	pfq_ring ring{};
};

TEST_F(Queue, AHalfFillsExactlyAndThenRefuses)
{
	EXPECT_TRUE(read().empty());
	EXPECT_EQ(write(0, 0, 240, 88), 240U);
	EXPECT_EQ(write(0, 240, 1, 88), 0U);
	EXPECT_EQ(write(0, 240, 1, 88), 0U);
	EXPECT_EQ(std::ranges::distance(read()), 240);
	EXPECT_EQ(write(0, 0, 400, 60), 295U);
	EXPECT_EQ(std::ranges::distance(read()), 295);
}

TEST_F(Queue, NoHeadWordLeadsAClaimOutOfItsHalf)
{
	std::mt19937_64 random(1);
	const auto *end = reinterpret_cast<const u8 *>(memory.data()) + size;
	unsigned claims = 0;

	for (int i = 0; i < 100000; i++) {
		pfq_claim claim{};

		ring.control->head = random() & (~PFQ_RX_FILL_MASK | ~0ULL >> random() % 64);
		if (!pfq_ring_claim(&ring, 128, &claim))
			continue;
		claims++;
		ASSERT_GE(claim.start, ring.halves);
		ASSERT_LE(claim.room, static_cast<u64>(end - claim.start));
	}
	EXPECT_GT(claims, 10000U);
}

TEST_F(Queue, ManyWritersLoseAndTearNothing)
{
	constexpr unsigned writers = 3;
	constexpr unsigned each = 100000;
	std::vector<std::jthread> threads;
	unsigned next[writers] = {};
	unsigned faults = 0;

	for (unsigned writer = 0; writer < writers; writer++)
		threads.emplace_back([this, writer] {
			std::mt19937 random(writer);

			for (unsigned sent = 0; sent < each; std::this_thread::yield())
				sent += write(writer, sent,
					      std::min<unsigned>(1 + random() % 64, each - sent),
					      1 + random() % 200);
		});

	for (std::size_t total = 0; total < std::size_t{ writers } * each;
	     std::this_thread::yield()) {
		const pfq::batch batch = read();

		total += batch.size();
		faults += std::ranges::distance(batch) != std::ssize(batch) ? 1 : 0;
		for (const pfq::packet packet : batch) {
			const unsigned number = next[packet.header().mark % writers]++;

			if (packet.header().state != number ||
			    std::ranges::count(packet, number % 256) != std::ssize(packet))
				faults++;
		}
	}
	EXPECT_EQ(faults, 0U);
}

} // namespace
