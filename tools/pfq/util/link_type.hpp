// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The link types that can be read, and how a packet of each becomes an Ethernet frame.
#pragma once

#include "util/pcap_file.hpp"

struct LinkType;

// Takes a file's LINKTYPE_ value or libpcap's DLT_ one. Null, if the type cannot be read.
const LinkType *find_link_type(unsigned number);

// Throws an error that names the type.
[[noreturn]] void refuse_link_type(unsigned number);

// Replaces any other link header with an Ethernet one, in @room. The result has at most
// max_file_snaplen bytes, and no more than its wire size.
void to_ethernet(const LinkType &type, FileFrame &packet, std::vector<std::uint8_t> &room);
