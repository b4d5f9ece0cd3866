// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "base/netns.h"

#include <net/netns/generic.h>

static unsigned int net_id __read_mostly;

struct pfq_net *pfq_net(const struct net *net)
{
	return net_generic(net, net_id);
}

static int __net_init net_start(struct net *net)
{
	struct pfq_net *pn = pfq_net(net);

	xa_init_flags(&pn->groups, XA_FLAGS_ACCOUNT);
	INIT_LIST_HEAD(&pn->sockets);
	INIT_LIST_HEAD(&pn->capdevs);
	INIT_LIST_HEAD(&pn->wires);
	return 0;
}

static void __net_exit net_stop(struct net *net)
{
	struct pfq_net *pn = pfq_net(net);

	WARN_ON_ONCE(!xa_empty(&pn->groups) || !list_empty(&pn->sockets) ||
		     !list_empty(&pn->capdevs) || !list_empty(&pn->wires));
}

static struct pernet_operations net_ops = {
	.init = net_start,
	.exit = net_stop,
	.id = &net_id,
	.size = sizeof(struct pfq_net),
};

int __init pfq_netns_init(void)
{
	return register_pernet_subsys(&net_ops);
}

void pfq_netns_exit(void)
{
	unregister_pernet_subsys(&net_ops);
}
