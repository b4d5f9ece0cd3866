// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Whatever the verifier accepts runs safely on any batch.
#include <fuzzer/FuzzedDataProvider.h>

#include "engine/offline_group.hpp"

namespace {

std::uint16_t target(FuzzedDataProvider &input, std::size_t pc)
{
	const auto step = input.ConsumeIntegral<std::uint8_t>();

	return step >= 0xc0 ? PFQ_EXIT_PASS + step % 2 : pc + (step + 1) % 8;
}

// Few bytes make a plausible instruction, so that the fuzzer gets past the verifier often.
pfq_insn instruction(FuzzedDataProvider &input, std::size_t pc)
{
	pfq_insn insn{ input.ConsumeIntegral<std::uint8_t>(), target(input, pc),
		       target(input, pc) };
	const pfq_signature *signature = pfq_op_signature(insn.op);
	const bool wide = input.ConsumeBool();

	for (unsigned i = 0;
	     signature != nullptr && i < PFQ_MAX_ARGS && signature->arg[i] != PFQ_T_NONE; i++)
		insn.arg[i] = wide ? input.ConsumeIntegral<std::uint32_t>() :
				     input.ConsumeIntegral<std::uint8_t>();
	return insn;
}

std::optional<OfflineGroup> load(const std::vector<std::uint8_t> &code)
{
	auto *copy = static_cast<pfq_code *>(malloc(code.size()));

	std::ranges::copy(code, reinterpret_cast<std::uint8_t *>(copy));
	try {
		return OfflineGroup(CheckedProgram({ copy, static_cast<u32>(code.size()) }), 1, 7);
	} catch (const std::runtime_error &) {
		return std::nullopt;
	}
}

// The batch has the frame several times, cut to other lengths, so that its packets part ways.
void verify_and_run(const std::vector<std::uint8_t> &code, const std::vector<std::uint8_t> &bytes)
{
	static const std::array sockets{ std::make_shared<OfflineSocket>(4096),
					 std::make_shared<OfflineSocket>(4096) };
	std::optional<OfflineGroup> group = load(code);
	std::vector<pfq_frame> frames;

	if (!group)
		return;
	for (unsigned index = 0; index < sockets.size(); index++)
		group->set_socket(index, sockets[index]);
	for (const std::size_t part : { 1, 2, 1, 4, 64 })
		frames.push_back(pfq_flat_frame(bytes.data(), bytes.size() / part, bytes.size()));
	group->set_member(0);
	group->set_member(1);
	group->set_time(bytes.size());
	for (const OfflineGroup::Outcome &outcome : group->run(frames))
		if (outcome.verdict.labels.group != 7 ||
		    outcome.verdict.labels.class_id >= PFQ_CLASSES)
			abort();
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t *data, std::size_t size)
{
	FuzzedDataProvider input(data, size);
	std::vector<pfq_insn> insns(input.ConsumeIntegralInRange(1, 12));
	const pfq_code header{ static_cast<u32>(insns.size()),
			       8 * input.ConsumeIntegralInRange(0U, 80U) };

	for (std::size_t pc = 0; pc < insns.size(); pc++)
		insns[pc] = instruction(input, pc);

	const std::vector<std::uint8_t> frame =
		input.ConsumeBytes<std::uint8_t>(input.ConsumeIntegral<std::uint8_t>());
	const std::size_t data_at = sizeof(header) + insns.size() * sizeof(pfq_insn);
	std::vector<std::uint8_t> code(data_at + header.data_len);

	memcpy(code.data(), &header, sizeof(header));
	memcpy(code.data() + sizeof(header), insns.data(), insns.size() * sizeof(pfq_insn));
	std::ranges::copy(input.ConsumeBytes<std::uint8_t>(header.data_len), code.data() + data_at);
	verify_and_run(code, frame);
	verify_and_run({ data, data + size }, frame);
	return 0;
}
