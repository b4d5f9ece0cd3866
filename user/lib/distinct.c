// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The sketches of distinct maps, once they have left the module. */
#include <pfq/pfq.h>

#include "lang/state/distinct.h"

void pfq_distinct_merge(uint8_t into[PFQ_REGISTERS], const uint8_t from[PFQ_REGISTERS])
{
	for (size_t i = 0; i < PFQ_REGISTERS; i++)
		into[i] = max(into[i], from[i]);
}

/* What the empty registers stand for, where they are that part of all. */
static double sigma(double empty)
{
	double sum = empty, weight = 1;

	for (unsigned int power = 0; power < 64; power++, weight *= 2) {
		empty *= empty;
		sum += empty * weight;
	}
	return sum;
}

/* The estimator of Ertl (2017), which has no bias at small counts and needs no table. */
uint64_t pfq_distinct_count(const uint8_t registers[PFQ_REGISTERS])
{
	const double alpha = 0.7213475204444817; /* 1 / (2 ln 2) */
	unsigned int empty = 0;
	double sum = 0;

	for (size_t i = 0; i < PFQ_REGISTERS; i++) {
		if (registers[i])
			sum += 1 / (double)BIT_ULL(min(registers[i], PFQ_MAX_RANK));
		else
			empty++;
	}
	sum += PFQ_REGISTERS * sigma((double)empty / PFQ_REGISTERS);
	return (uint64_t)(2 * alpha * PFQ_REGISTERS * PFQ_REGISTERS / sum + 1) / 2;
}
