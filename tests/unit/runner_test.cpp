// SPDX-License-Identifier: GPL-2.0-only OR MIT
// The test programs' own main function.
#include <gmock/gmock.h>

#include "shell.hpp"

namespace {

TEST(Runner, FailsIfNoTestIsChosen)
{
	const Result result = run(PFQ_OUTPUT "/tests/unit-tests --gtest_filter=Typo");

	EXPECT_EQ(result.status, 1);
	EXPECT_THAT(result.err, testing::HasSubstr("No test's name matches 'Typo'"));
}

} // namespace
