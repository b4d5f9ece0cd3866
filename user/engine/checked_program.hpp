// SPDX-License-Identifier: GPL-2.0-only OR MIT
#pragma once

#include <pfq/pfq.h>

#include <memory>
#include <stdexcept>
#include <string>

extern "C" {
#include "lang/verify.h"
#include "lib/compiler/compile.h"
}

// A program that the compiler and the module's verifier have accepted.
class CheckedProgram {
public:
	// Throws std::runtime_error with the message of whichever refused it.
	explicit CheckedProgram(const std::string &text)
	{
		pfq_compiled compiled{};

		if (pfq_compile(text.c_str(), &compiled) < 0)
			throw std::runtime_error(pfq_last_error());
		verify(compiled);
	}

	// Takes over code from malloc().
	explicit CheckedProgram(const pfq_compiled &compiled) { verify(compiled); }

	pfq_verified &verified() { return verified_; }
	[[nodiscard]] const pfq_verified &verified() const { return verified_; }

private:
	void verify(const pfq_compiled &compiled)
	{
		pfq_error error{};

		code_.reset(compiled.code);
		if (pfq_verify(compiled.code, compiled.size, &verified_, &error) < 0)
			throw std::runtime_error(error.text);
	}

	std::unique_ptr<pfq_code, void (*)(void *)> code_{ nullptr, free };
	pfq_verified verified_{};
};
