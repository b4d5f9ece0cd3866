// SPDX-License-Identifier: GPL-2.0-only OR MIT
// How scripts/add-btf fails. The VM's xdp tests on Linux 6.1 run what it makes when it succeeds.
#include <gmock/gmock.h>

#include "shell.hpp"

namespace {

// Headers and an image of Linux 1.0, and a module with two kfuncs. Each case then spoils something.
const std::string set_up = R"(
	mkdir -p headers/include/generated headers/include/config boot bin
	echo '#define UTS_RELEASE "1.0"' >headers/include/generated/utsrelease.h
	echo '#define UTS_VERSION "#1 today"' >headers/include/generated/compile.h
	echo CONFIG_DEBUG_INFO_BTF_MODULES=y >headers/include/config/auto.conf
	echo 'int start(void) { return 0; }' | cc -g -c -x c -o kernel -
	pahole --btf_encode_detached=btf kernel
	image() { { echo stub; { echo "Linux version 1.0 (a@b) $1"; cat btf; } | gzip; } >boot/vmlinuz-1.0; }
	image '#1 today'
	echo 'int ids[6] __attribute__((section(".BTF_ids")));' | cc -g -c -x c -o pfq.ko -
	cp pfq.ko before
)";

TEST(AddBtf, AFailureLeavesTheModuleAsItWasAndOnlySaysWhy)
{
	const std::pair<std::string, std::string> cases[] = {
		{ "rm boot/*", "no readable image" },
		{ "image '#1 yesterday'", "no readable image of its build '#1 today'" },
		{ "truncate -s 30 boot/*", "no readable image" },
		{ ": >headers/include/config/auto.conf", "lacks CONFIG_DEBUG_INFO_BTF_MODULES" },
		{ "ln -s /bin/false bin/pahole", "pahole failed" },
		{ "ln -s /bin/false bin/objcopy", "see above" },
		{ "true", "only one kfunc" },
	};

	for (const auto &[spoil, cause] : cases) {
		const std::string in_folder = "cd " + (scratch() / "add-btf").string() + " && ";

		std::filesystem::create_directory(scratch() / "add-btf");
		sh(in_folder + "set -e" + set_up + spoil);

		const Result result = run(in_folder + "PATH=$PWD/bin:$PATH " PFQ_TOP
						      "/scripts/add-btf pfq.ko headers .");

		EXPECT_EQ(result.status, 0) << spoil;
		EXPECT_THAT(result.err, testing::ContainsRegex("without the xdp path.*" + cause));
		EXPECT_EQ(sh(in_folder + "cmp before pfq.ko && ls -d pfq.ko*"), "pfq.ko\n");
		std::filesystem::remove_all(scratch() / "add-btf");
	}
}

} // namespace
