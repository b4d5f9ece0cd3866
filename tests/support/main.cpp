// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Puts the project's own programs first in PATH, and ends with one line of totals.
#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>

int main(int argc, char **argv)
{
	const char *path = std::getenv("PATH");

	setenv("PATH", (PFQ_OUTPUT "/bin:" + std::string(path != nullptr ? path : "")).c_str(), 1);
	testing::InitGoogleTest(&argc, argv);

	const int status = RUN_ALL_TESTS();
	const testing::UnitTest &tests = *testing::UnitTest::GetInstance();

	if (tests.test_to_run_count() == 0) {
		std::cerr << "No test's name matches '" << GTEST_FLAG_GET(filter) << "'.\n";
		return EXIT_FAILURE;
	}
	std::cout << tests.successful_test_count() << " passed, " << tests.failed_test_count()
		  << " failed, " << tests.skipped_test_count() << " skipped\n";
	return status;
}
