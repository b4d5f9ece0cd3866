// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <gmock/gmock.h>

#include <random>

#include "captures.hpp"

extern "C" {
#include "engine/flat_frame.h"
#include "lang/packet/bpf.h"

// Not by its header, whose macros libpcap also defines.
}

using testing::HasSubstr;

namespace {

const sock_filter *as_kernel(const std::vector<bpf_insn> &insns)
{
	return reinterpret_cast<const sock_filter *>(insns.data());
}

std::string verdict_on(const std::vector<bpf_insn> &insns)
{
	pfq_error error{ "valid" };

	pfq_bpf_verify(as_kernel(insns), insns.size(), &error);
	return error.text;
}

TEST(Bpf, OnlyAFilterThatLooksForTheTagInTheFrameSeesIt)
{
	const std::unique_ptr<pcap_t, PcapCloser> dead(pcap_open_dead(DLT_EN10MB, 100));
	const std::pair<const char *, bool> cases[] = {
		{ "vlan 5", true },
		{ "tcp or (vlan and tcp)", true },
		{ "ether proto 0x8100", true },
		{ "tcp", false },
		{ "port 0x8100", false },
	};

	for (const auto &[expression, expected] : cases) {
		for (const int optimise : { 0, 1 }) {
			bpf_program program{};

			ASSERT_EQ(pcap_compile(dead.get(), &program, expression, optimise, 0), 0);
			EXPECT_EQ(pfq_bpf_expects_tag(
					  reinterpret_cast<sock_filter *>(program.bf_insns),
					  program.bf_len),
				  expected)
				<< expression;
			pcap_freecode(&program);
		}
	}
}

TEST(Bpf, RefusesWhatIsNotSafeToRun)
{
	const bpf_insn ret = BPF_STMT(BPF_RET | BPF_K, 1);
	const std::pair<bpf_insn, std::string> cases[] = {
		{ BPF_STMT(BPF_JMP | BPF_JA, 1), "jumps out" },
		{ BPF_STMT(BPF_JMP | BPF_JA, 0xffffffff), "jumps out" },
		{ BPF_JUMP(BPF_JMP | BPF_JEQ, 0, 0, 1), "jumps out" },
		{ BPF_STMT(BPF_ST, 16), "scratch memory" },
		{ BPF_STMT(BPF_ALU | BPF_MOD, 0), "divides by zero" },
		{ BPF_STMT(BPF_LD | BPF_B | BPF_ABS, 0xfffff014), "ancillary" },
		{ BPF_STMT(0x100 | BPF_ALU, 0), "not classic BPF" },
	};

	for (const auto &[insn, message] : cases)
		EXPECT_THAT(verdict_on({ insn, ret }), HasSubstr(message));
	EXPECT_THAT(verdict_on(std::vector(4097, ret)), HasSubstr("it needs 1 to 4096"));
	EXPECT_EQ(verdict_on(std::vector(4096, ret)), "valid");
}

// Scratch memory is stored first, since libpcap leaves it undefined.
std::vector<bpf_insn> random_filter(std::mt19937 &random)
{
	std::vector<bpf_insn> insns;

	for (unsigned word = 0; word < BPF_MEMWORDS; word++)
		insns.push_back(BPF_STMT(BPF_ST, word));
	for (int added = 0; added < 12;) {
		const bpf_insn insn{ static_cast<u_short>(random() % 256),
				     static_cast<u_char>(random() % 2), 0,
				     static_cast<bpf_u_int32>(random() % 32) };
		const bpf_insn ret = BPF_STMT(BPF_RET | BPF_A, 0);

		if (BPF_CLASS(insn.code) != BPF_RET && verdict_on({ insn, ret, ret }) == "valid") {
			insns.push_back(insn);
			added++;
		}
	}
	insns.insert(insns.end(), 2, BPF_STMT(BPF_RET | BPF_A, 0));
	return insns;
}

TEST(Bpf, RandomFiltersGiveWhatLibpcapGivesOnWholeAndSplitFrames)
{
	const Bytes bytes = frames::payload(33, 5);
	std::mt19937 random(1);
	unsigned accepted = 0;

	for (int i = 0; i < 20000; i++) {
		const std::vector<bpf_insn> insns = random_filter(random);
		pfq_desc desc{ .frame = pfq_flat_frame(bytes.data(), bytes.size(), 1000) };
		pfq_frame &frame = desc.frame;
		pfq_flat_owner owner{ bytes.data() };
		pfq_bpf_cuts cuts{};
		const u32 expected =
			bpf_filter(insns.data(), bytes.data(), frame.len, frame.caplen);

		frame.head_len = random() % 34;
		frame.owner = &owner;
		ASSERT_EQ(pfq_bpf_run(as_kernel(insns), true, &desc, 1, &cuts),
			  expected != 0 ? 1U : 0U);
		ASSERT_EQ(cuts.keep[0], expected < frame.caplen ? expected : 0) << "filter " << i;
		accepted += expected != 0 ? 1 : 0;
	}
	EXPECT_GT(accepted, 2000U);
}

} // namespace
