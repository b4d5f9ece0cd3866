// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <linux/module.h>
#include <net/genetlink.h>

#include "device.h"
#include "driver.h"
#include "engine.h"
#include "napi.h"
#include "netns.h"
#include "pool.h"
#include "source.h"
#include "wake.h"
#include "wire.h"
#include "xdp.h"

static int __init pfq_init(void)
{
	int ret = pfq_engine_init();

	if (ret)
		return ret;
	pfq_driver_init();
	pfq_wake_init();
	ret = pfq_pool_init();
	if (ret)
		goto err_engine;
	ret = pfq_xdp_init();
	if (ret)
		goto err_pool;
	ret = pfq_netns_init();
	if (ret)
		goto err_xdp;
	ret = pfq_source_init();
	if (ret)
		goto err_netns;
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
err_netns:
	pfq_netns_exit();
err_xdp:
	pfq_xdp_exit();
err_pool:
	pfq_pool_exit();
err_engine:
	pfq_engine_exit();
	return ret;
}

/* Sockets, rebuilt drivers and XDP programs hold the module, so by now no packet can reach it. */
static void __exit pfq_exit(void)
{
	pfq_device_exit();
	pfq_wire_exit();
	pfq_source_exit();
	pfq_netns_exit();
	pfq_xdp_exit();
	pfq_pool_exit();
	pfq_wake_exit();
	pfq_engine_exit();
	pfq_napi_exit();
}

module_init(pfq_init);
module_exit(pfq_exit);
MODULE_DESCRIPTION("Packet capture, steering and transmission with pfq-lang");
MODULE_ALIAS_GENL_FAMILY(PFQ_AUTOLOAD_FAMILY);
MODULE_LICENSE("Dual MIT/GPL");
MODULE_VERSION(PFQ_VERSION);
