// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Acting as a user who may capture and no more.
#pragma once

#include <linux/capability.h>
#include <sys/syscall.h>

#include <future>

#include "fixtures.hpp"

inline const pfq::open_options small{ .queue_size = 64 << 10 };
inline constexpr std::uint64_t watching = PFQ_CLASS_BIT(PFQ_CLASS_CONTROL);

// The raw calls change only this thread.
inline void become(uid_t user, std::uint32_t capabilities)
{
	__user_cap_header_struct header{ _LINUX_CAPABILITY_VERSION_3, 0 };
	const std::array<__user_cap_data_struct, 2> sets{ { { capabilities, capabilities } } };

	must(syscall(SYS_setresuid, -1, user, -1), "setresuid");
	must(syscall(SYS_capset, &header, sets.data()), "capset");
}

inline void as_capturer(uid_t user, const std::function<void()> &action)
{
	std::async(std::launch::async, [&] {
		become(user, CAP_TO_MASK(CAP_NET_RAW));
		action();
	}).get();
}
