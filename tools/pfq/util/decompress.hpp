// SPDX-License-Identifier: GPL-2.0-only OR MIT
// gzip and zstd, through zlib and libzstd.
//
// libarchive's raw reader would also recognise them, but it drops the last 64 KiB that it has
// decoded of a cut file, and does not check gzip's CRC.
#pragma once

#include "util/input.hpp"

// The input itself, unless its first bytes say that it is compressed. A stream that is cut short
// gives all that can be decoded, and then throws.
std::unique_ptr<Input> decompressed(std::unique_ptr<Input> input);
