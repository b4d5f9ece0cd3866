// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The JSON form of a program, which docs/language.md describes.
#pragma once

#include <string>

// Definitions are written out, and comments are lost.
std::string program_to_json(const std::string &text);

std::string program_from_json(const std::string &json);
