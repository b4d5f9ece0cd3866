// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The XDP program. It may pass a frame, and any other answer is a drop. */
#include "testnic.h"

#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/rtnetlink.h>

bool testnic_xdp;
module_param_named(xdp, testnic_xdp, bool, 0444);
MODULE_PARM_DESC(xdp, "Runs an XDP program, and resets the link when that comes or goes");

bool testnic_deaf;
module_param_named(deaf, testnic_deaf, bool, 0444);
MODULE_PARM_DESC(deaf, "Takes an XDP program and never runs it (virtio_net with big packets)");

static bool empty_head;
module_param(empty_head, bool, 0644);
MODULE_PARM_DESC(empty_head, "XDP gets the whole frame in fragments (mlx5 with a jumbo MTU)");

static bool one_buffer;
module_param(one_buffer, bool, 0444);
MODULE_PARM_DESC(one_buffer, "Frames of more than one buffer, 2048 bytes, skip XDP (gve)");

static struct bpf_prog __rcu *program;

void testnic_xdp_describe(struct net_device *dev)
{
#ifdef HAVE_XDP_FEATURES
	if (testnic_xdp)
		dev->xdp_features = NETDEV_XDP_ACT_BASIC | (one_buffer ? 0 : NETDEV_XDP_ACT_RX_SG);
#endif
}

bool testnic_has_program(void)
{
	return rcu_access_pointer(program);
}

bool testnic_wants_empty_head(void)
{
	return empty_head && testnic_has_program();
}

bool testnic_xdp_passes(struct xdp_buff *xdp)
{
	struct bpf_prog *prog = rcu_dereference_bh(program);

	if (!prog || (one_buffer && xdp_buff_has_frags(xdp)))
		return true;
	return bpf_prog_run_xdp(prog, xdp) == XDP_PASS;
}

int testnic_set_program(struct net_device *dev, struct netdev_bpf *request)
{
	struct bpf_prog *old = request->prog;

	if (request->command != XDP_SETUP_PROG)
		return -EOPNOTSUPP;
	if (testnic_xdp) {
		netdev_features_t before = dev->features;

		old = rcu_replace_pointer(program, request->prog, lockdep_rtnl_is_held());
		if (dev->reg_state == NETREG_REGISTERED)
			netdev_update_features(dev);
		/* A change of features has reset it already. */
		if (!old != !request->prog && dev->features == before)
			testnic_reset_link();
	}
	if (old)
		bpf_prog_put(old);
	return 0;
}
