// SPDX-License-Identifier: GPL-2.0-only OR MIT
// Flow records as JSON lines or CSV.
#pragma once

#include "flows/packet.hpp"
#include "util/rows.hpp"

void add_flow_row(Rows &rows, const Flow &flow, EndReason reason);

class FlowPrinter final : public FlowListener {
public:
	FlowPrinter(RowOutput &output, RowFormat format) : output_(output), rows_(format) {}

	void ended(const Flow &flow, EndReason reason) override;
	void advance(std::uint64_t /*now_ns*/) override { output_.write(rows_); }
	void close() override { output_.write(rows_); }

private:
	RowOutput &output_;
	Rows rows_;
};
