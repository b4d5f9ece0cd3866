// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Runs a group on the frames of a capture file, in batches, each frame with its own time.
#pragma once

#include <linux/filter.h>

#include <array>
#include <vector>

#include "offline_group.hpp"

extern "C" {
#include "lang/packet/bpf.h"
}

class OfflineFeed {
public:
	// An empty program passes everything. A @key or @classes of 0 is the default.
	OfflineFeed(const std::string &program, std::uint64_t key, std::uint64_t classes,
		    unsigned members)
		: group_(program.empty() ? std::nullopt : std::optional(program),
			 key != 0 ? key : PFQ_DEFAULT_SHARE_KEY)
	{
		for (unsigned member = 0; member < members; member++) {
			group_.set_member(member, 1,
					  classes != 0 ? classes :
							 PFQ_CLASS_BIT(PFQ_CLASS_DEFAULT));
			group_.socket(member).receiver().timestamps = PFQ_TIME_PACKET;
		}
	}
	OfflineFeed(const OfflineFeed &) = delete;
	OfflineFeed &operator=(const OfflineFeed &) = delete;

	OfflineGroup &group() { return group_; }

	// Copies the code.
	void set_filter(pfq::filter_view code)
	{
		code_.assign(code.insns, code.insns + code.count);
		filter_ = { code_.data(), static_cast<u32>(code.count),
			    pfq_bpf_expects_tag(code.insns, code.count) };
		group_.set_filter(&filter_);
	}

	// The bytes must last until the next flush().
	void add(std::span<const std::uint8_t> bytes, std::uint32_t wire_size,
		 std::uint64_t time_ns)
	{
		if (count_ == PFQ_BATCH_MAX || !group_.is_near(time_ns)) {
			flush();
			group_.set_time(time_ns);
		}
		pfq_set_flat_frame(&frames_[count_], bytes.data(), bytes.size(), wire_size);
		times_[count_++] = time_ns;
	}

	void flush()
	{
		if (count_ != 0)
			group_.run_on(engine_, std::span(frames_).first(count_), times_.data());
		count_ = 0;
	}

private:
	OfflineGroup group_;
	OfflineEngine engine_;
	std::vector<sock_filter> code_;
	pfq_filter filter_{};
	std::array<pfq_frame, PFQ_BATCH_MAX> frames_{};
	std::array<u64, PFQ_BATCH_MAX> times_{};
	std::size_t count_ = 0;
};
