// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Any text either compiles to code that the verifier accepts, or is refused with a message.
#include <pcap/pcap.h>
#include <pfq/pfq.h>

#include <cstdint>
#include <cstdlib>
#include <string>

extern "C" {
#include "lang/verify.h"
#include "lib/compiler/compile.h"
}

// libpcap is not under test, and would look up the fuzzer's words as host names.
extern "C" int pcap_compile(pcap_t *, bpf_program *program, const char *expression, int,
			    bpf_u_int32)
{
	if (*expression == '?')
		return -1;
	program->bf_len = 1;
	program->bf_insns = static_cast<bpf_insn *>(calloc(1, sizeof(bpf_insn)));
	program->bf_insns->code = BPF_RET;
	return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t *data, std::size_t size)
{
	const std::string text(data, data + size);
	pfq_compiled compiled{};
	pfq_verified program{};
	pfq_error error{};

	if (pfq_compile(text.c_str(), &compiled) < 0) {
		if (!std::string_view(pfq_last_error()).starts_with("line "))
			abort();
		return 0;
	}
	if (pfq_verify(compiled.code, compiled.size, &program, &error) < 0)
		abort();
	free(compiled.code);
	return 0;
}
