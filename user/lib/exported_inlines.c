// SPDX-License-Identifier: GPL-2.0-only OR MIT
#define PFQ_INLINE
#include <pfq/pfq.h>

const char *pfq_version(void)
{
	return PFQ_VERSION;
}
