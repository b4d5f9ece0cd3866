// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <errno.h>
#include <linux/if_ether.h>
#include <pcap/sll.h>
#include <string.h>
#include <sys/param.h>

#include "channels.h"
#include "device.h"
#include "fanout.h"
#include "filter.h"
#include "groups.h"
#include "privilege.h"
#include "real.h"
#include "send.h"
#include "text.h"

#define SLOT_FRAME (ETH_FRAME_LEN + 4) /* with a VLAN tag */

struct activation {
	struct handle *handle;
	struct settings settings;
	int status; /* for a failure that libpcap has a word for */
};

static uint32_t wished_snaplen(const struct handle *handle)
{
	const int wish = handle->wishes.snaplen;

	return wish > 0 && wish < MAX_SNAPLEN ? (uint32_t)wish : MAX_SNAPLEN;
}

static uint64_t record_size(uint32_t caplen)
{
	return roundup(sizeof(struct pfq_packet) + caplen, PFQ_PACKET_ALIGN);
}

/* The handle's groups share one queue, which serves the most demanding. */
static int size_queue(struct handle *handle, const struct settings *settings,
		      struct pfq_open_opts *opts)
{
	const struct setting *slots = NULL;

	for (size_t i = 0; i < (handle->parts.count ?: 1); i++) {
		const int group = groups_of_part(handle, settings, i);
		const struct setting *caplen = settings_find(settings, KEY_CAPLEN, group, NULL);
		const struct setting *asked = settings_find(settings, KEY_RX_SLOTS, group, NULL);

		opts->snaplen = MAX(opts->snaplen, caplen ? caplen->number : MAX_SNAPLEN);
		if (asked && (!slots || asked->number > slots->number))
			slots = asked;
	}
	handle->snaplen = MIN(opts->snaplen, wished_snaplen(handle));
	if (handle->link.type == DLT_LINUX_SLL || handle->link.type == DLT_NETLINK)
		handle->snaplen = MAX(handle->snaplen, SLL2_HDR_LEN + 1);
	opts->snaplen = handle->snaplen + (link_is_ethernet(&handle->link) ? 0 : LINK_OVERHEAD);

	const uint64_t slot = record_size(MIN(opts->snaplen, SLOT_FRAME));
	const uint64_t most = (PFQ_MAX_QUEUE_SIZE - PFQ_RX_DATA) / 2;
	const uint64_t half =
		slots ? slots->number * slot : (uint64_t)MAX(handle->wishes.buffer_size, 0);

	if (slots && half > most)
		return pfq_fail(
			EINVAL,
			"%s: a queue has room for %llu slots of that capture length, not %u",
			slots->origin, (unsigned long long)(most / slot), slots->number);
	if (half)
		opts->queue_size =
			MAX(PFQ_RX_DATA + 2 * MAX(MIN(half, most), record_size(opts->snaplen)),
			    PFQ_MIN_QUEUE_SIZE);
	return 0;
}

static enum pfq_timestamps timestamps_for(int type)
{
	if (type == PCAP_TSTAMP_ADAPTER_UNSYNCED)
		return PFQ_TIME_ADAPTER;
	return type == PCAP_TSTAMP_HOST_LOWPREC ? PFQ_TIME_BATCH : PFQ_TIME_PACKET;
}

static int choose_link_type(struct handle *handle, const struct settings *settings)
{
	for (size_t i = 0; i < handle->parts.count; i++)
		link_add_device(&handle->link, handle->parts.at[i].device);
	if (!handle->parts.count)
		link_add_group(&handle->link, groups_of_part(handle, settings, 0));
	return link_open(&handle->link);
}

static int open_socket(struct handle *handle, const struct settings *settings)
{
	struct pfq_open_opts opts = { .size = sizeof(opts),
				      .timestamps = timestamps_for(handle->wishes.tstamp_type),
				      .flags = handle->wishes.immediate ? PFQ_OPEN_IMMEDIATE : 0 };
	const int result = choose_link_type(handle, settings)	       ?:
				   size_queue(handle, settings, &opts) ?:
				   pfq_open(&opts, &handle->socket);

	if (result < 0)
		return result;
	handle->nanoseconds = handle->wishes.tstamp_precision == PCAP_TSTAMP_PRECISION_NANO;

	/* libpcap notes the non-blocking mode as the timeout's complement. */
	if (handle->wishes.timeout < 0) {
		handle->nonblocking = true;
		handle->wishes.timeout = ~handle->wishes.timeout;
	}
	return handle_set_link_type(handle, handle->link.type) ?: send_prepare(handle);
}

/* Else every worker would get every packet. But a file may give groups to some devices only. */
static int check_fanout_has_group(const struct settings *settings, int group, const char *name)
{
	const struct setting *fanout = settings_find(settings, KEY_FANOUT, group, NULL);
	bool some_group = false;

	for (const struct setting *at = settings->first; at; at = at->next)
		some_group |= at->key == KEY_GROUP;
	if (group != NO_GROUP || !fanout ||
	    (fanout->rank != RANK_PCAP && (some_group || !fanout_is_mode(fanout->text))))
		return 0;
	return pfq_fail(EINVAL, "%s: a fan-out needs a group for %s; set PCAP_GROUP",
			fanout->origin, name);
}

static int prepare_devices(struct activation *activation)
{
	struct handle *handle = activation->handle;
	int result = 0;

	for (size_t i = 0; i < handle->parts.count && !result; i++) {
		const struct part *part = &handle->parts.at[i];

		if (device_is_down(part->device)) {
			activation->status = PCAP_ERROR_IFACE_NOT_UP;
			return pfq_fail(ENETDOWN, "%s is down; try 'ip link set %s up'",
					part->device, part->device);
		}
		result = check_fanout_has_group(&activation->settings, groups_of_part(handle, &activation->settings, i), part->name) ?:
				 channels_apply(&activation->settings, part->device);
		device_missed(part->device, &handle->missed[i]);
		handle->missed_before[i] = handle->missed[i];
	}
	return result;
}

static int activate_pfq(void *argument)
{
	struct activation *activation = argument;
	struct handle *handle = activation->handle;
	int result = settings_load(&activation->settings, true)	      ?:
			     name_split(handle->name, &handle->parts) ?:
									prepare_devices(activation);

	if (result < 0)
		return result;
	result = open_socket(handle, &activation->settings);
	if (result == 0) {
		result = groups_join(handle, &activation->settings);
		if (result == -ENODEV)
			activation->status = PCAP_ERROR_NO_SUCH_DEVICE;
	}
	if (result == -EPERM)
		activation->status = PCAP_ERROR_PERM_DENIED;
	filter_update(handle);
	return result;
}

static int prepare_ordinary(void *argument)
{
	struct activation *activation = argument;

	return settings_load(&activation->settings, false) ?:
		       channels_apply(&activation->settings, activation->handle->name);
}

static int activate_ordinary(struct activation *activation)
{
	const struct settings *settings = &activation->settings;
	const struct handle *handle = activation->handle;

	if (with_capture_rights_only(prepare_ordinary, activation) < 0)
		return handle_report(handle);

	const struct setting *chosen = settings_find(settings, KEY_GROUP, NO_GROUP, handle->name);
	const int group = chosen ? (int)chosen->number : NO_GROUP;
	const struct setting *fanout = settings_find(settings, KEY_FANOUT, group, NULL);
	const struct setting *caplen = settings_find(settings, KEY_CAPLEN, group, NULL);

	if (check_fanout_has_group(settings, group, handle->name) < 0 ||
	    (fanout && blame(fanout->origin, fanout_check_for_af_packet(fanout->text)) < 0))
		return handle_report(handle);
	if (caplen)
		real()->set_snaplen(handle->pcap, (int)MIN(caplen->number, wished_snaplen(handle)));

	const int status = real()->activate(handle->pcap);

	if (status < 0 || !chosen)
		return status;

	const int result = fanout_join_af_packet(real()->fileno(handle->pcap), group,
						 fanout ? fanout->text : DEFAULT_FANOUT);

	return blame((fanout ?: chosen)->origin, result) < 0 ? handle_report(handle) : status;
}

int pcap_activate(pcap_t *pcap)
{
	struct handle *handle = handle_find(pcap);
	struct activation activation = { .handle = handle, .status = PCAP_ERROR };

	if (!handle)
		return real()->activate(pcap);
	if (pcap_snapshot(pcap) != PCAP_ERROR_NOT_ACTIVATED) {
		snprintf(pcap_geterr(pcap), PCAP_ERRBUF_SIZE, "the handle is already activated");
		return PCAP_ERROR_ACTIVATED;
	}
	if (handle->ordinary) {
		activation.status = activate_ordinary(&activation);
	} else if (handle->wishes.rfmon) {
		snprintf(pcap_geterr(pcap), PCAP_ERRBUF_SIZE, "PFQ has no monitor mode");
		activation.status = PCAP_ERROR_RFMON_NOTSUP;
	} else if (with_capture_rights_only(activate_pfq, &activation) < 0) {
		handle_report(handle);
		handle_deactivate(handle);
	} else {
		activation.status = 0;
	}
	settings_free(&activation.settings);
	return activation.status;
}
