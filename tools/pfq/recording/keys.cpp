// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "recording/keys.hpp"

ByteView InnerParser::as_frame(ByteView frame, bool with_tag)
{
	const NetworkLayer layer = parse(frame);
	const auto append = [&](std::uint32_t half) {
		room_.push_back(half >> 8);
		room_.push_back(half);
	};

	if (frame.size() < ETH_HLEN)
		return frame;
	room_.assign(&frame[headers_->link], &frame[headers_->link + type_offset]);
	if (with_tag && (headers_->has & PFQ_HAS_VLAN) != 0) {
		append(ETH_P_8021Q);
		append(be16_to_cpu(headers_->tci));
	}
	append(layer.type);
	room_.insert(room_.end(), layer.bytes.begin(), layer.bytes.end());
	return room_;
}
