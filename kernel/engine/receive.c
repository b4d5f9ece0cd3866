// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Runs the engine in the module: finds a device's groups, and carries out their effects. */
#include "engine/receive.h"

#include <linux/moduleparam.h>
#include <linux/slab.h>

#include "base/netns.h"
#include "core/group.h"
#include "engine/engine.h"
#include "engine/wake.h"

unsigned int pfq_batch_len __read_mostly = PFQ_BATCH_MAX;
module_param_named(batch_len, pfq_batch_len, uint, 0444);
MODULE_PARM_DESC(batch_len, "Most packets in a batch, 1 to 64 (default 64; the tap path stops at 32)");

struct cpu_engine {
	struct pfq_engine engine;
	struct pfq_desc descs[PFQ_BATCH_MAX];		/* for skbs */
	u8 heads[PFQ_BATCH_MAX][PFQ_REBUILT_HEAD];
};

static DEFINE_PER_CPU(struct cpu_engine *, engines);

static noinline u32 way_back(const struct pfq_program *program, const struct net_device *dev)
{
	unsigned int i;
	u32 mask = 0;

	for (i = 0; i < program->verified.forwards; i++)
		if (program->egress[i] && rcu_access_pointer(program->egress[i]->wire.dev) == dev)
			mask |= BIT(i);
	return mask;
}

static noinline void forward(struct pfq_engine *engine, struct pfq_group *group,
			     const struct pfq_program *program, bool lapsed)
{
	const u64 *forwards = engine->machine.forwards;
	unsigned int i;

	for (i = 0; i < program->verified.forwards; i++) {
		if (!forwards[i])
			continue;
		if (likely(program->egress[i] && !lapsed))
			pfq_forward_ask(program->egress[i], engine->batch, forwards[i]);
		else
			pfq_count(&this_cpu_ptr(group->cpu)->forwarding.dropped,
				  hweight64(forwards[i]));
	}
}

u64 pfq_engine_now(const struct pfq_engine *engine)
{
	return ktime_get_ns();
}

/* An id is not used again until a grace period after its group has ended. */
void pfq_engine_count_lost(const struct pfq_engine *engine, u16 group_id, unsigned int count)
{
	const struct net *net = dev_net(engine->batch->capdev->dev);
	struct pfq_group *group = xa_load(&pfq_net(net)->groups, group_id);

	if (group)
		pfq_count(&this_cpu_ptr(group->cpu)->queue_full, count);
}

void pfq_target_forward(struct pfq_target *target, struct pfq_rx_batch *batch)
{
	u64 packets = target->packets;
	size_t i;

	pfq_for_each_packet(i, packets) {
		if (pfq_is_own_forward(batch, i)) {
			pfq_count(&target->filtered, 1);
			packets &= ~BIT_ULL(i);
			continue;
		}
		pfq_count(&target->delivered, 1);
		pfq_count(&target->bytes, batch->descs[i].frame.len);
	}
	if (packets)
		pfq_forward_ask(target->receiver->egress, batch, packets);
}

/* As on packet sockets: a reader, and those that it shares traffic with, do not get its frames. */
static noinline bool has_sender(const struct pfq_group *group, const struct sk_buff *skb)
{
	unsigned int index, count = skb->skb_iif < 0 ? READ_ONCE(group->indices_used) : 0;

	for (index = 0; index < count; index++)
		if (READ_ONCE(group->senders[index]) == skb->skb_iif)
			return true;
	return false;
}

static bool takes(const struct pfq_group_link *link, const struct pfq_rx_batch *batch)
{
	const struct pfq_group *group = link->group;

	if (READ_ONCE(group->paused) || !pfq_group_link_takes_queue(link, batch->queue))
		return false;
	if (likely(!pfq_batch_is_outgoing(batch)))
		return group->direction & PFQ_DIRECTION_IN;
	return group->direction & PFQ_DIRECTION_OUT && !has_sender(group, batch->skbs[0]);
}

static void run_group(struct pfq_engine *engine, struct pfq_rx_batch *batch,
		      struct pfq_group *group)
{
	const struct pfq_program *program = rcu_dereference(group->program);
	struct pfq_group_cpu *cpu = this_cpu_ptr(group->cpu);
	struct pfq_machine *m = &engine->machine;

	if (pfq_program_forwards(program))
		m->way_back = way_back(program, this_cpu_read(pfq_viewed_dev));
	pfq_engine_run_group(engine, &group->context, program ? &program->verified : NULL,
			     &cpu->counts);

	if (pfq_program_forwards(program))
		forward(engine, group, program, READ_ONCE(group->lapsed));
	if ((group->host == PFQ_HOST_EXCLUSIVE || pfq_program_uses_host(program)) &&
	    !pfq_batch_is_outgoing(batch) && !READ_ONCE(group->lapsed)) {
		u64 given = program ? m->to_host : 0;

		batch->withheld |= engine->all ^ given;
		pfq_count(&cpu->to_host, pfq_engine_count(engine, given));
	}
}

static void run_groups(struct pfq_engine *engine, struct pfq_rx_batch *batch,
		       const struct pfq_capdev *capdev)
{
	const struct pfq_group_link *link;

	this_cpu_add(capdev->cpu->packets, batch->count);
	this_cpu_write(pfq_viewed_dev, capdev->dev);
	batch->ifindex = capdev->dev->ifindex;
	pfq_engine_start(engine, batch);
	list_for_each_entry_rcu(link, &capdev->links, capdev_node)
		if (takes(link, batch))
			run_group(engine, batch, link->group);
	pfq_engine_finish(engine);
}

void pfq_receive(struct pfq_rx_batch *batch)
{
	struct cpu_engine *own = this_cpu_read(engines);

	lockdep_assert_in_softirq();
	batch->is_spread = false;
	batch->withheld = 0;
	if (batch->skbs) {
		batch->descs = own->descs;
		pfq_view_skbs(own->descs, batch->skbs, batch->count,
			      !(batch->flags & PFQ_PACKET_COOKED), own->heads);
	}
	run_groups(&own->engine, batch, batch->capdev);
	if (batch->bond)
		run_groups(&own->engine, batch, batch->bond);
	pfq_wake_check();
}

void pfq_receive_outgoing(struct pfq_capdev *capdev, struct sk_buff *skb)
{
	struct pfq_rx_batch batch;

	pfq_batch_init(&batch, capdev, skb_get_queue_mapping(skb));
	batch.flags |= PFQ_PACKET_OUTGOING;
	batch.bond = NULL;
	batch.skbs = &skb;
	batch.count = 1;
	pfq_receive(&batch);
}

size_t pfq_receive_size(void)
{
	return sizeof(struct cpu_engine);
}

int __init pfq_receive_init(void)
{
	int cpu;

	if (!pfq_batch_len || pfq_batch_len > PFQ_BATCH_MAX) {
		pr_err("batch_len=%u is impossible; choose from 1 to %u\n", pfq_batch_len,
		       PFQ_BATCH_MAX);
		return -EINVAL;
	}
	for_each_possible_cpu(cpu) {
		per_cpu(engines, cpu) =
			kvzalloc_node(sizeof(struct cpu_engine), GFP_KERNEL, cpu_to_node(cpu));
		if (!per_cpu(engines, cpu)) {
			pfq_receive_exit();
			return -ENOMEM;
		}
	}
	return 0;
}

void pfq_receive_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		kvfree(per_cpu(engines, cpu));
}
