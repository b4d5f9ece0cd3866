// SPDX-License-Identifier: GPL-2.0-only OR MIT
// What a call's record needs of a SIP message (RFC 3261) and its SDP (RFC 8866).
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "flows/flow.hpp"

struct Codec {
	std::string name;
	std::uint32_t clock_rate = 0; // 0 if it is not known
};

using Codecs = std::map<unsigned, Codec>; // by payload type

// From the list, or else from RFC 3551's static types.
Codec codec_of(unsigned payload_type, const Codecs &listed);

struct Endpoint {
	Address address;
	bool is_ip6;
	std::uint16_t port;

	auto operator<=>(const Endpoint &) const = default;
};

// Where a party asks for RTP to be sent.
struct Media {
	Endpoint endpoint;
	Codecs codecs;
};

struct SipMessage {
	std::string call_id, from, to;
	std::string method; // of the request, or of the one that is answered
	unsigned status; // 0 in a request
	std::uint32_t cseq;
	bool is_in_dialog; // its To has a tag
	std::vector<Media> media;
};

// Whether this begins as a request or a response does.
bool looks_like_sip(std::string_view text);

// Nothing, if it is malformed.
std::optional<SipMessage> parse_sip(std::string_view text);
