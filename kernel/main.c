// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/module.h>
#include <net/genetlink.h>

#include "base/netns.h"
#include "base/pool.h"
#include "ctl/device.h"
#include "ctl/proc.h"
#include "ctl/source.h"
#include "engine/receive.h"
#include "engine/wake.h"
#include "rx/driver.h"
#include "rx/hold.h"
#include "rx/napi.h"
#include "rx/xdp.h"
#include "tx/wire.h"

static int __init pfq_init(void)
{
	int ret = pfq_receive_init();

	if (ret)
		return ret;
	pfq_driver_init();
	pfq_wake_init();
	ret = pfq_pool_init();
	if (ret)
		goto err_receive;
	ret = pfq_hold_init();
	if (ret)
		goto err_pool;
	ret = pfq_xdp_init();
	if (ret)
		goto err_hold;
	ret = pfq_netns_init();
	if (ret)
		goto err_xdp;
	ret = pfq_proc_init();
	if (ret)
		goto err_netns;
	ret = pfq_source_init();
	if (ret)
		goto err_proc;
	ret = pfq_wire_init();
	if (ret)
		goto err_source;
	ret = pfq_device_init();
	if (ret)
		goto err_wire;
	return 0;

err_wire:
	pfq_wire_exit();
err_source:
	pfq_source_exit();
err_proc:
	pfq_proc_exit();
err_netns:
	pfq_netns_exit();
err_xdp:
	pfq_xdp_exit();
err_hold:
	pfq_hold_exit();
err_pool:
	pfq_pool_exit();
err_receive:
	pfq_receive_exit();
	return ret;
}

/* Sockets, rebuilt drivers and XDP programs hold the module, so by now no packet can reach it. */
static void __exit pfq_exit(void)
{
	pfq_device_exit();
	pfq_wire_exit();
	pfq_source_exit();
	pfq_proc_exit();
	pfq_netns_exit();
	pfq_xdp_exit();
	pfq_hold_exit();
	pfq_pool_exit();
	pfq_wake_exit();
	pfq_receive_exit();
	pfq_napi_exit();
}

module_init(pfq_init);
module_exit(pfq_exit);
MODULE_DESCRIPTION("Packet capture, steering and transmission with pfq-lang");
MODULE_ALIAS_GENL_FAMILY(PFQ_AUTOLOAD_FAMILY);
MODULE_LICENSE("Dual MIT/GPL");
MODULE_VERSION(PFQ_VERSION);
