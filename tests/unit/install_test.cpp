// SPDX-License-Identifier: GPL-2.0-only OR MIT
// make install into a folder. tests/packages does the same with packages, and captures.
#include <gmock/gmock.h>

#include "shell.hpp"

using testing::HasSubstr;

namespace {

class Install : public testing::Test {
protected:
	void SetUp() override { sh(make("install")); }
	void TearDown() override { std::filesystem::remove_all(stage); }

	[[nodiscard]] std::string make(const std::string &action) const
	{
		return "DESTDIR=" + stage + " " PFQ_TOP "/packaging/install " + action + " /opt/x";
	}

	const std::string stage = scratch() / "stage", prefix = stage + "/opt/x";
};

TEST_F(Install, ProgramsBuildThroughPkgConfigAndCMakeAndTheToolsFindTheirParts)
{
	const std::string in_scratch = "cd " + scratch().string() + " && ";

	sh(in_scratch + "cc " + prefix +
	   "/share/doc/pfq/examples/reader.c $(PKG_CONFIG_PATH=$(dirname $(find " + prefix +
	   " -name libpfq.pc)) pkg-config --cflags --libs libpfq libpcap-pfq) -o reader");
	EXPECT_THAT(sh(in_scratch + "readelf -d reader"), HasSubstr("[libpfq.so.1]"));
	sh(in_scratch +
	   "cmake -S " PFQ_TOP "/tests/packages/monitor -B monitor -DCMAKE_PREFIX_PATH=" + prefix +
	   " && cmake --build monitor");
	EXPECT_THAT(run(in_scratch + "monitor/monitor").err, HasSubstr("DEVICE THREADS"));
	EXPECT_THAT(sh(prefix + "/bin/pfq exec -- printenv LD_PRELOAD"),
		    testing::StartsWith(prefix));
	EXPECT_THAT(sh(prefix + "/bin/pfq-omatic --help"), HasSubstr("--restore"));
}

TEST_F(Install, EveryCommandAndEveryCallHasAManPage)
{
	EXPECT_EQ(sh("cd " + prefix +
		     "/share/man; for page in $(nm -D --defined-only "
		     "--without-symbol-versions " PFQ_OUTPUT
		     "/lib/libpfq.so | awk '$2 == \"T\" { print $3 }') pfq pfq-omatic "
		     "pfq-{serve,status,top,tune,lang-run}; "
		     "do grep -qs -- \"${page//-/.*}\" man[13]/$page.[13] || echo $page; done"),
		  "");
}

TEST_F(Install, BashCompletesCommandsOptionsAndDevices)
{
	const std::pair<std::string, std::string> cases[] = {
		{ "pfq t", "top tune" },
		{ "pfq lang l", "list load" },
		{ "pfq tune --d", "--dry-run" },
		{ "pfq lang run --tr", "--trace" },
		{ "pfq capture -i lo", "lo" },
		{ "pfq doctor lo", "lo" },
		{ "pfq-omatic --re", "--restore" },
	};

	for (const auto &[line, offered] : cases)
		EXPECT_EQ(sh("PATH=" + prefix + "/bin:$PATH; COMP_WORDS=(" + line +
			     "); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); . " + prefix +
			     "/share/bash-completion/completions/$COMP_WORDS; _${COMP_WORDS/-/_} "
			     "$COMP_WORDS "
			     "${COMP_WORDS[-1]} ${COMP_WORDS[-2]}; printf '%s\\n' ${COMPREPLY[@]} "
			     "| uniq | xargs"),
			  offered + "\n");
}

TEST_F(Install, UninstallRemovesAllOfItAndNothingElse)
{
	sh("touch " + prefix + "/bin/pfq-mine && " + make("uninstall"));
	EXPECT_EQ(sh("cd " + stage + " && find . -name '*pfq*' -o ! -type d"),
		  "./opt/x/bin/pfq-mine\n");
}

} // namespace
