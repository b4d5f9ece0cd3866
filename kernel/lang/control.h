/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef _PFQ_LANG_CONTROL_H
#define _PFQ_LANG_CONTROL_H

#include "function.h"

PFQ_DEFINE(unit)
{
	return true;
}

PFQ_DEFINE(broadcast)
{
	m->verdict.route = PFQ_ROUTE_ALL;
	m->verdict.labels.hash = 0;
	return true;
}

PFQ_DEFINE(kernel)
{
	m->verdict.to_host = true;
	return true;
}

PFQ_DEFINE(mark)
{
	m->verdict.labels.mark = insn->arg[0];
	return true;
}

PFQ_DEFINE(class_)
{
	m->verdict.labels.class_id = insn->arg[0];
	return true;
}

#endif
