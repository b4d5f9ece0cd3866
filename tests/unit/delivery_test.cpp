// SPDX-License-Identifier: GPL-2.0-only OR MIT
// From a batch of frames to the records in the sockets' queues.
#include <gmock/gmock.h>
#include <linux/filter.h>

#include "engine/offline_group.hpp"
#include "frames.hpp"

using namespace frames;
using testing::ElementsAre;
using testing::FieldsAre;

namespace {

// A record's packet number, length, group and mark.
using Record = std::tuple<unsigned, unsigned, unsigned, unsigned>;

class Delivery : public testing::Test {
protected:
	// Packet n comes from port 1000 + n % 3.
	void run(const std::vector<OfflineGroup *> &groups, unsigned count, std::size_t size = 100)
	{
		std::vector<Bytes> all;
		std::vector<pfq_frame> frames;

		for (unsigned n = 0; n < count; n++) {
			all.push_back(numbered(n, size, 1000 + n % 3));
			frames.push_back(pfq_flat_frame(all.back().data(), size, size));
		}
		engine_.start(frames);
		for (OfflineGroup *group : groups)
			group->take_turn(engine_);
		engine_.finish();
	}

	static std::vector<Record> records_of(OfflineSocket &socket)
	{
		std::vector<Record> records;

		for (const pfq::packet packet : socket.read())
			records.emplace_back(number_of(packet), packet.size(),
					     packet.header().group, packet.header().mark);
		return records;
	}

	static OfflineGroup group_with(const std::shared_ptr<OfflineSocket> &socket,
				       const std::optional<std::string> &program, unsigned id)
	{
		OfflineGroup group(program, 1, id);

		group.set_socket(0, socket);
		group.set_member(0);
		return group;
	}

	OfflineEngine engine_;
	std::shared_ptr<OfflineSocket> socket_ = std::make_shared<OfflineSocket>(4096);
};

// Keeps so many bytes of the packets from port 1001, and rejects the rest.
std::vector<sock_filter> from_port_1001(unsigned keep)
{
	return { BPF_STMT(BPF_LD | BPF_H | BPF_ABS, 34), BPF_JUMP(BPF_JMP | BPF_JEQ, 1001, 0, 1),
		 BPF_STMT(BPF_RET, keep), BPF_STMT(BPF_RET, 0) };
}

TEST_F(Delivery, ASocketInTwoGroupsGetsTheFirstCopyOfEachPacketInOrder)
{
	OfflineGroup first = group_with(socket_, "src_port 1002 >-> mark 1 >-> snap 60", 1);
	OfflineGroup second = group_with(socket_, "filter (udp_source > 1000) >-> mark 2", 2);

	run({ &first, &second }, 6);
	EXPECT_THAT(records_of(*socket_),
		    ElementsAre(FieldsAre(1, 100, 2, 2), FieldsAre(2, 60, 1, 1),
				FieldsAre(4, 100, 2, 2), FieldsAre(5, 60, 1, 1)));
	EXPECT_EQ(socket_->target().truncated, 2U);
	EXPECT_THAT(second.counts(), FieldsAre(2, 0, 4, testing::_));
}

TEST_F(Delivery, APacketThatOneGroupsFilterRejectsAndAnotherPassesIsNotFiltered)
{
	const std::vector<sock_filter> insns = from_port_1001(50);
	pfq_filter filter{ insns.data(), 4 };
	OfflineGroup first = group_with(socket_, std::nullopt, 1);
	OfflineGroup second = group_with(socket_, "filter (udp_source > 1000)", 2);

	first.set_filter(&filter);
	run({ &first, &second }, 3);
	EXPECT_THAT(records_of(*socket_),
		    ElementsAre(FieldsAre(1, 50, 1, 0), FieldsAre(2, 100, 2, 0)));
	EXPECT_EQ(socket_->target().filtered, 1U);
}

TEST_F(Delivery, ASocketsOwnFilterTakesThePlaceOfTheGroups)
{
	const std::vector<sock_filter> cutting = from_port_1001(50), whole = from_port_1001(999);
	pfq_filter shared{ cutting.data(), 4 }, own{ whole.data(), 4 };
	OfflineGroup group = group_with(socket_, "broadcast", 1);

	group.set_member(1);
	group.set_member(2);
	group.set_filter(&shared);
	group.socket(1).receiver().filter = &own;
	run({ &group }, 3);
	EXPECT_THAT(records_of(group.socket(0)), ElementsAre(FieldsAre(1, 50, 1, 0)));
	EXPECT_THAT(records_of(group.socket(1)), ElementsAre(FieldsAre(1, 100, 1, 0)));
	EXPECT_THAT(records_of(group.socket(2)), ElementsAre(FieldsAre(1, 50, 1, 0)));
}

// A record takes 40 + 104 bytes, so a half holds 28.
TEST_F(Delivery, AQueueTakesWhatFitsAndTheRestIsLost)
{
	OfflineGroup group = group_with(socket_, std::nullopt, 1);

	run({ &group }, 64);
	run({ &group }, 5);

	const std::vector<Record> records = records_of(*socket_);

	ASSERT_EQ(records.size(), 28U);
	EXPECT_THAT(records.back(), FieldsAre(27, 100, 1, 0));
	EXPECT_EQ(socket_->target().delivered, 28U);
	EXPECT_EQ(socket_->target().bytes, 2800U);
	EXPECT_EQ(socket_->target().lost, 41U);
}

TEST_F(Delivery, AFrameOfAnyLengthIsCopiedExactly)
{
	OfflineGroup group = group_with(socket_, std::nullopt, 1);

	for (std::size_t size = 0; size <= 600; size++) {
		const Bytes frame = payload(size, size);

		group.run(frame);
		for (const pfq::packet packet : socket_->read())
			ASSERT_EQ(Bytes(packet.data(), packet.data() + packet.size()), frame);
	}
	EXPECT_EQ(socket_->target().delivered, 601U);
}

TEST_F(Delivery, AGroupSeesNothingOfTheLayerOrVerdictThatAnotherLeft)
{
	const Bytes frame =
		ether(ip("10.0.0.1", "10.0.0.2", gre(ip("10.1.0.1", "10.1.0.2", tcp(1, 2)))));
	const pfq_frame view = pfq_flat_frame(frame.data(), frame.size(), frame.size());
	OfflineGroup first("inner (mark 1 >-> steer_flow)", 1);
	OfflineGroup second("l4_proto 47 >-> filter (has_mark 0)", 1);

	engine_.start({ &view, 1 });
	first.take_turn(engine_);
	EXPECT_EQ(second.take_turn(engine_), 1U);
	engine_.finish();
}

} // namespace
