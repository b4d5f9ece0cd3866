// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "groups.h"

#include <errno.h>
#include <pfq/pcap.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "fanout.h"
#include "filter.h"
#include "lib/socket.h"
#include "real.h"
#include "text.h"

#define MAX_ATTEMPTS 100

int groups_of_part(const struct handle *handle, const struct settings *settings, size_t index)
{
	const char *name = handle->parts.count ? handle->parts.at[index].name : NULL;
	const struct setting *group = settings_find(settings, KEY_GROUP, NO_GROUP, name);

	return group ? (int)group->number : NO_GROUP;
}

static int remember(struct handle *handle, int result, bool created)
{
	if (result >= 0)
		handle->groups[handle->nr_groups++] = (struct membership){ result, created };
	return result < 0 ? result : 0;
}

static bool has_busy_workers(const struct handle *handle, int group)
{
	struct pfq_group_stats stats;

	return pfq_get_group_stats(handle->socket, group, &stats, sizeof(stats)) == 0 &&
	       stats.workers && stats.seen;
}

/* A NIC stamps only for members that receive, so one that wants its times does not wait. */
static int join_existing(struct handle *handle, int group, struct pfq_join_opts opts)
{
	const bool waits = !(opts.flags & PFQ_JOIN_OBSERVE) && handle_count() == 1 &&
			   handle->socket->timestamps != PFQ_TIME_ADAPTER &&
			   handle->private_group == NO_GROUP && has_busy_workers(handle, group);

	opts.flags |= PFQ_JOIN_EXISTING;
	if (waits)
		opts.classes = PFQ_CLASS_BIT(PFQ_CLASS_CONTROL);

	const int result = remember(handle, pfq_join(handle->socket, group, &opts), false);

	if (result == 0 && waits)
		handle->groups[handle->nr_groups - 1].waits = handle->some_group_waits = true;
	return result;
}

int groups_take_shares(struct handle *handle)
{
	const uint64_t classes = handle->joining.classes ?: PFQ_CLASS_BIT(PFQ_CLASS_DEFAULT);

	for (struct membership *in = handle->groups; in < handle->groups + handle->nr_groups;
	     in++) {
		const int result =
			in->waits ? pfq_set_classes(handle->socket, in->group, classes) : 0;

		if (result < 0)
			return result;
		in->waits = false;
	}
	handle->some_group_waits = false;
	return 0;
}

/*
 * A joiner accepts whatever it has not asked about, but a creator has defaults that are not the
 * kernel's. Which of the two it is can change from one call to the next.
 */
static int join_shared(struct handle *handle, int group, const struct pfq_join_opts *asked)
{
	struct pfq_join_opts creating = *asked;
	int result = 0;

	creating.flags |= PFQ_JOIN_NEW;
	creating.direction = PFQ_DIRECTION_BOTH;
	if (!creating.program)
		fanout_program(DEFAULT_FANOUT, &creating.program);
	for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
		result = join_existing(handle, group, *asked);
		if (result != -ENOENT || asked->flags & PFQ_JOIN_OBSERVE)
			return result;
		if (!asked->sources[0])
			return pfq_fail(ESRCH,
					"there is no group %d to join; the process that creates it "
					"names the "
					"devices, as in pfq:eth0",
					group);
		result = pfq_join(handle->socket, group, &creating);
		if (result != -EEXIST)
			break;
	}
	return remember(handle, result, true);
}

static int join_private(struct handle *handle, struct pfq_join_opts *opts)
{
	if (!opts->sources[0])
		return pfq_fail(
			EINVAL,
			"'pfq' alone joins a group; set PFQ_GROUP, or name devices as in pfq:eth0");
	opts->policy = PFQ_POLICY_PRIVATE;
	opts->flags &= ~PFQ_JOIN_OBSERVE;
	opts->team = 0;
	opts->direction = PFQ_DIRECTION_BOTH;

	const int result = pfq_join(handle->socket, PFQ_GROUP_ANY, opts);

	handle->private_group = result < 0 ? NO_GROUP : result;
	return remember(handle, result, true);
}

/* The socket of a pfq exec that will resume the group once all its copies have joined, or 0. */
static uint32_t resumer_of(const struct settings *settings, int group)
{
	const struct setting *its_group = settings_find(settings, KEY_EXEC_GROUP, group, NULL);
	const struct setting *socket = settings_find(settings, KEY_EXEC_SOCKET, group, NULL);

	return its_group && (int)its_group->number == group && socket ? socket->number : 0;
}

/* The handles of one process are a team, and so are all of those under one pfq exec. */
static uint64_t team_of(const struct settings *settings)
{
	const struct setting *given = settings_find(settings, KEY_EXEC_TEAM, NO_GROUP, NULL);
	static _Atomic uint64_t own;
	uint64_t none = 0, drawn = 0;

	if (getentropy(&drawn, sizeof(drawn)) < 0)
		drawn = (uint64_t)getpid() << 1;
	atomic_compare_exchange_strong(&own, &none, drawn | 1);
	return given ? given->number : own;
}

static int join_one(struct handle *handle, const struct settings *settings, int group)
{
	const struct setting *fanout = settings_find(settings, KEY_FANOUT, group, NULL);
	const char *sources[MAX_PARTS + 1] = { NULL };
	struct pfq_join_opts opts = handle->joining;
	size_t count = 0;

	for (size_t i = 0; i < handle->parts.count; i++)
		if (groups_of_part(handle, settings, i) == group)
			sources[count++] = handle->parts.at[i].source;
	opts.sources = sources;
	handle->socket->resumer = resumer_of(settings, group);
	if (handle->socket->resumer)
		opts.flags |= PFQ_JOIN_PAUSED;

	const int result =
		fanout ? blame(fanout->origin, fanout_program(fanout->text, &opts.program)) : 0;

	return result			 ?:
		       group == NO_GROUP ? join_private(handle, &opts) :
					   join_shared(handle, group, &opts);
}

static void set_joining(struct handle *handle, const struct settings *settings)
{
	const struct setting *classes = settings_find(settings, KEY_CLASS, NO_GROUP, NULL);
	const struct setting *weight = settings_find(settings, KEY_WEIGHT, NO_GROUP, NULL);
	const struct setting *key = settings_find(settings, KEY_HASH_KEY, NO_GROUP, NULL);
	const struct setting *exclusive = settings_find(settings, KEY_EXCLUSIVE, NO_GROUP, NULL);
	const struct setting *ingress = settings_find(settings, KEY_INGRESS, NO_GROUP, NULL);
	const struct setting *observe = settings_find(settings, KEY_OBSERVE, NO_GROUP, NULL);

	handle->joining = (struct pfq_join_opts){
		.size = sizeof(handle->joining),
		.flags = handle->wishes.promisc ? PFQ_JOIN_PROMISC : 0,
		.key = key ? key->hash_key : 0,
		.weight = weight ? weight->number : 0,
		.ingress = ingress ? ingress->number : PFQ_INGRESS_AUTO,
		.team = team_of(settings),
	};
	if (observe && observe->number)
		handle->joining.flags |= PFQ_JOIN_OBSERVE;
	if (exclusive)
		handle->joining.host = exclusive->number ? PFQ_HOST_EXCLUSIVE : PFQ_HOST_KEEPS;
	for (unsigned int i = 0; classes && i < PFQ_CLASSES; i++)
		if (CPU_ISSET(i, &classes->set))
			handle->joining.classes |= PFQ_CLASS_BIT(i);
}

/* The private group comes last, or its free id could be one of the others. */
int groups_join(struct handle *handle, const struct settings *settings)
{
	bool ungrouped = false;
	int result = 0;

	set_joining(handle, settings);
	for (size_t i = 0; i < (handle->parts.count ?: 1) && !result; i++) {
		const int group = groups_of_part(handle, settings, i);
		bool joined = false;

		for (size_t j = 0; j < handle->nr_groups; j++)
			joined |= handle->groups[j].group == group;
		if (group == NO_GROUP)
			ungrouped = true;
		else if (!joined)
			result = join_one(handle, settings, group);
	}
	return result ?: ungrouped ? join_one(handle, settings, NO_GROUP) : 0;
}

/* A socket in both groups gets one copy of a packet, so the move neither loses nor repeats any. */
static int move_to_group(struct handle *handle, int group, const char *fanout)
{
	const char *sources[MAX_PARTS + 1] = { NULL };
	struct pfq_join_opts opts = handle->joining;

	if (handle->nr_groups > 1 || handle->private_group == NO_GROUP)
		return pfq_fail(EALREADY, "the handle is already in group %d",
				handle->groups[0].group);
	for (size_t i = 0; i < handle->parts.count; i++)
		sources[i] = handle->parts.at[i].source;
	opts.sources = sources;

	const int result =
		fanout_program(fanout, &opts.program) ?: join_shared(handle, group, &opts);

	if (result < 0)
		return result;
	pfq_leave(handle->socket, handle->private_group);
	handle->private_group = NO_GROUP;
	handle->groups[0] = handle->groups[--handle->nr_groups];
	return filter_share(handle);
}

int pcap_fanout(pcap_t *pcap, int group, const char *fanout)
{
	struct handle *handle = handle_of(pcap);
	int result = 0;

	if (pcap_snapshot(pcap) == PCAP_ERROR_NOT_ACTIVATED) {
		snprintf(pcap_geterr(pcap), PCAP_ERRBUF_SIZE,
			 "activate the handle before it joins a group");
		return PCAP_ERROR_NOT_ACTIVATED;
	}
	fanout = fanout ?: DEFAULT_FANOUT;
	if (group < 0 || group > PFQ_MAX_GROUP_ID)
		result = pfq_fail(EINVAL, "there can be no group %d; choose from 0 to %d", group,
				  PFQ_MAX_GROUP_ID);
	else if (handle)
		result = move_to_group(handle, group, fanout);
	else
		result = fanout_join_af_packet(real()->fileno(pcap), group, fanout);
	return result < 0 ? report(pcap_geterr(pcap)) : 0;
}
