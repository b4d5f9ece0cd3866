// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <gmock/gmock.h>

#include "engine/offline_group.hpp"

using testing::HasSubstr;

namespace {

std::string verdict_on(
	const std::vector<pfq_insn> &insns,
	const std::function<void(pfq_code &)> &damage = [](auto &) {})
{
	const std::size_t size = sizeof(pfq_code) + insns.size() * sizeof(pfq_insn);
	std::vector<std::uint64_t> memory(size / 8);
	auto *code = reinterpret_cast<pfq_code *>(memory.data());
	pfq_error error{ "valid" };
	pfq_verified program{};

	code->nr_insns = insns.size();
	std::ranges::copy(insns, reinterpret_cast<pfq_insn *>(code + 1));
	damage(*code);
	pfq_verify(code, size, &program, &error);
	return error.text;
}

constexpr pfq_insn last{ PFQ_OP_unit, PFQ_EXIT_PASS, PFQ_EXIT_DROP };

TEST(Verifier, RefusesBadInstructions)
{
	const std::pair<pfq_insn, const char *> cases[] = {
		{ { PFQ_OP_has_port, 1, 1, 0, { 65535 } }, "valid" },
		{ { PFQ_OP_unit, 0, 1 }, "jumps backwards or out" },
		{ { PFQ_OP_unit, 1, 2 }, "jumps backwards or out" },
		{ { 9999, 1, 1 }, "function 9999, which this module does not have" },
		{ { PFQ_OP_unit, 1, 1, 1 }, "does not have" },
		{ { PFQ_OP_class_, 1, 1, 0, { 63 } },
		  "argument 1 of instruction 0 must be a class" },
		{ { PFQ_OP_mark, 1, 1, 0, { 1, 1 } },
		  "argument 2 of instruction 0 must be nothing" },
	};

	for (const auto &[insn, message] : cases)
		EXPECT_THAT(verdict_on({ insn, last }), HasSubstr(message));
}

TEST(Verifier, RefusesABadHeader)
{
	EXPECT_THAT(verdict_on({}), HasSubstr("has 0 instructions"));
	EXPECT_THAT(verdict_on(std::vector(PFQ_MAX_INSNS + 1, last)), HasSubstr("it needs 1 to"));
	EXPECT_THAT(verdict_on({ last }, [](auto &code) { code.nr_insns = 2; }),
		    HasSubstr("do not add up"));
	EXPECT_THAT(verdict_on({ last }, [](auto &code) { code.data_len = -8U; }),
		    HasSubstr("bytes of data"));
	EXPECT_THAT(verdict_on({ last }, [](auto &code) { code.reserved[4] = 1; }),
		    HasSubstr("does not know"));
}

} // namespace
