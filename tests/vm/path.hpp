// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The fixture of the tests that run on every driver and on every receive path.
#pragma once

#include "fixtures.hpp"

struct Link {
	std::string driver, build;
	bool xdp = false;
};

inline std::ostream &operator<<(std::ostream &out, const Link &link)
{
	return out << link.build << ' ' << link.driver << (link.xdp ? " by xdp" : "");
}

class Path : public Veth, public testing::WithParamInterface<Link> {
protected:
	const bool veth = GetParam().driver == "veth";
	const bool rebuilt = GetParam().build == "rebuilt";
	const std::string near = veth ? "near" : GetParam().driver;
	const std::string far = veth ? "far" : near + "-far";
	const bool xdp = GetParam().xdp;
	const pfq::join_options everything{ .sources = { near }, .promiscuous = true };

	static void TearDownTestSuite() { holder_.reset(); }

	void SetUp() override
	{
		if (veth)
			Veth::SetUp();
		else
			configure("true");
		if (xdp && !holder_)
			hold_on_xdp();
	}

	void TearDown() override
	{
		if (holder_) {
			EXPECT_EQ(holder_->group_stats().paths, 1U << PFQ_INGRESS_XDP);
		}
		if (veth)
			Veth::TearDown();
		else if (jumbo_)
			configure("ip link set " + near + " mtu 1500");
	}

	// Other groups then take the path that is in use. It lasts for the suite, since attaching
	// resets a NIC.
	void hold_on_xdp()
	{
		if (!has_xdp_path())
			GTEST_SKIP() << "this kernel's headers give modules no BTF";
		holder_.emplace(pfq::join_options{ .sources = { near },
						   .ingress = PFQ_INGRESS_XDP,
						   .flags = PFQ_JOIN_PAUSED });
		configure("true");
	}

	// igb has no multi-buffer XDP, nor has virtio_net in Linux 6.1.
	[[nodiscard]] bool can_take_jumbo_frames() const
	{
		return !xdp || (near != "igb" && !sh("uname -r").starts_with("6.1."));
	}

	// Some settings reset the NIC.
	void configure(const std::string &command) const
	{
		const std::string ready = veth ? "true" : "nic " + near + " " + GetParam().build;

		sh(ready + " && " + command + " && " + ready);
	}

	void allow_jumbo_frames()
	{
		jumbo_ = can_take_jumbo_frames();
		if (jumbo_ && !veth)
			configure("ip link set " + near + " mtu 9100");
	}

	[[nodiscard]] std::size_t largest_frame() const
	{
		if (veth)
			return 65549;
		return jumbo_ ? 9114 : 1514;
	}

	// Those that fit, padded as a NIC would pad them.
	[[nodiscard]] std::vector<Bytes> for_the_cable(std::vector<Bytes> all) const
	{
		std::erase_if(all,
			      [&](const Bytes &frame) { return frame.size() > largest_frame(); });
		for (Bytes &frame : all)
			frame.resize(std::max<std::size_t>(frame.size(), veth ? 0 : 60));
		return all;
	}

	// Whenever virtio's small ring has been full, QEMU's cable swaps two frames.
	void send_in_order(const std::vector<Bytes> &all) const
	{
		constexpr unsigned long burst = 64;
		const unsigned long before = frames_received(near);
		const Wire wire(far);

		for (unsigned long sent = 0; sent < all.size(); sent++) {
			if (near == "virtio_net" && sent % burst == 0)
				eventually([&] {
					return frames_received(near) - before + burst >= sent;
				});
			wire.send(all[sent]);
		}
	}

	void expect_whole(Member &member, const std::vector<Bytes> &frames) const
	{
		const std::vector<Bytes> all = for_the_cable(frames);

		send_in_order(all);
		ASSERT_TRUE(delivers(member.socket, all));
	}

	void expect_captures_whole(Member &member, const std::string &prefix = "") const
	{
		for (const auto &file : public_captures()) {
			SCOPED_TRACE(file);
			if (file.filename().string().starts_with(prefix)) {
				ASSERT_NO_FATAL_FAILURE(expect_whole(member, read_capture(file)));
			}
		}
	}

	// Virtio never strips tags, and on the xdp path no NIC may.
	void set_vlan_offload(const std::string &state) const
	{
		if (near != "virtio_net" && !xdp)
			configure("ethtool -K " + near + " rxvlan " + state);
	}

private:
	bool jumbo_ = false;
	static inline std::optional<Member> holder_;
};
