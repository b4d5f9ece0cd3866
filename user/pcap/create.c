// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Making and closing handles, and what is set on them before activation. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "device.h"
#include "handle.h"
#include "real.h"
#include "settings.h"
#include "text.h"

static bool goes_to_pfq(const char *name)
{
	return name_says_pfq(name) || settings_choose_pfq();
}

pcap_t *pcap_create(const char *device, char *errbuf)
{
	const char *name = device ?: "any";
	const bool ordinary = !goes_to_pfq(name);
	pcap_t *pcap =
		ordinary ? real()->create(device, errbuf) : pcap_open_dead(DLT_EN10MB, MAX_SNAPLEN);

	if (ordinary && (!pcap || !settings_touch_ordinary()))
		return pcap;
	if (pcap && handle_create(pcap, name, ordinary))
		return pcap;
	if (pcap)
		real()->close(pcap);
	snprintf(errbuf, PCAP_ERRBUF_SIZE, "out of memory");
	return NULL;
}

/* libpcap's own reaches into the handle, and in some builds does not come back to this library. */
pcap_t *pcap_open_live(const char *device, int snaplen, int promisc, int timeout, char *errbuf)
{
	const char *name = device ?: "any";

	if (!goes_to_pfq(name) && !settings_touch_ordinary())
		return real()->open_live(device, snaplen, promisc, timeout, errbuf);

	pcap_t *pcap = pcap_create(name, errbuf);

	if (!pcap)
		return NULL;
	pcap_set_snaplen(pcap, snaplen);
	pcap_set_promisc(pcap, promisc);
	pcap_set_timeout(pcap, timeout);

	const int status = pcap_activate(pcap);

	if (status >= 0)
		return pcap;
	pfq_fail(EINVAL, "%.40s: %s", name,
		 *pcap_geterr(pcap) ? pcap_geterr(pcap) : pcap_statustostr(status));
	report(errbuf);
	pcap_close(pcap);
	return NULL;
}

void pcap_close(pcap_t *pcap)
{
	struct handle *handle = handle_find(pcap);

	if (handle)
		handle_destroy(handle);
	else
		real()->close(pcap);
}

/* Several devices, like "any", have no one network. */
int pcap_lookupnet(const char *name, bpf_u_int32 *net, bpf_u_int32 *mask, char *errbuf)
{
	struct parts parts;

	if (!name || !goes_to_pfq(name))
		return real()->lookupnet(name, net, mask, errbuf);
	if (name_split(name, &parts) < 0)
		return report(errbuf);
	return real()->lookupnet(parts.count == 1 ? parts.at[0].device : "any", net, mask, errbuf);
}

static int wish(const struct handle *handle, int *place, int value)
{
	if (handle->socket) {
		snprintf(pcap_geterr(handle->pcap), PCAP_ERRBUF_SIZE,
			 "the handle is already activated");
		return PCAP_ERROR_ACTIVATED;
	}
	if (place)
		*place = value;
	return 0;
}

#define SETTER(call, place)                                                             \
	int pcap_##call(pcap_t *pcap, int value)                                        \
	{                                                                               \
		struct handle *handle = handle_of(pcap);                                \
                                                                                        \
		return handle ? wish(handle, place, value) : real()->call(pcap, value); \
	}

SETTER(set_promisc, &handle->wishes.promisc)
SETTER(set_rfmon, &handle->wishes.rfmon)
SETTER(set_timeout, &handle->wishes.timeout)
SETTER(set_buffer_size, &handle->wishes.buffer_size)
SETTER(set_protocol_linux, &handle->wishes.protocol)
SETTER(set_immediate_mode, &handle->wishes.immediate)

/* An ordinary handle's is noted too, for PCAP_CAPLEN to lower but not raise. */
int pcap_set_snaplen(pcap_t *pcap, int snaplen)
{
	struct handle *handle = handle_find(pcap);
	const int status = handle ? wish(handle, &handle->wishes.snaplen, snaplen) : 0;

	return handle && !handle->ordinary ? status : real()->set_snaplen(pcap, snaplen);
}

int pcap_can_set_rfmon(pcap_t *pcap)
{
	return handle_of(pcap) ? 0 : real()->can_set_rfmon(pcap);
}

static bool has_adapter_time(const struct handle *handle)
{
	struct parts parts;
	bool all = name_split(handle->name, &parts) == 0 && parts.count;

	for (size_t i = 0; all && i < parts.count; i++)
		all = device_stamps_every_packet(parts.at[i].device);
	return all;
}

/* The last is there only if every device has it. */
static const int time_types[] = { PCAP_TSTAMP_HOST, PCAP_TSTAMP_HOST_LOWPREC,
				  PCAP_TSTAMP_ADAPTER_UNSYNCED };

static int count_time_types(const struct handle *handle)
{
	return (int)(sizeof(time_types) / sizeof(*time_types)) - !has_adapter_time(handle);
}

int pcap_list_tstamp_types(pcap_t *pcap, int **types)
{
	const struct handle *handle = handle_of(pcap);

	if (!handle)
		return real()->list_tstamp_types(pcap, types);
	*types = malloc(sizeof(time_types));
	if (!*types) {
		pfq_fail(ENOMEM, "out of memory");
		return handle_report(handle);
	}
	memcpy(*types, time_types, sizeof(time_types));
	return count_time_types(handle);
}

int pcap_set_tstamp_type(pcap_t *pcap, int type)
{
	struct handle *handle = handle_of(pcap);

	if (!handle)
		return real()->set_tstamp_type(pcap, type);
	for (int i = count_time_types(handle) - 1; i >= 0; i--)
		if (time_types[i] == type)
			return wish(handle, &handle->wishes.tstamp_type, type);
	return wish(handle, NULL, 0) ?: PCAP_WARNING_TSTAMP_TYPE_NOTSUP;
}

int pcap_set_tstamp_precision(pcap_t *pcap, int precision)
{
	struct handle *handle = handle_of(pcap);

	if (!handle)
		return real()->set_tstamp_precision(pcap, precision);
	if (precision == PCAP_TSTAMP_PRECISION_MICRO || precision == PCAP_TSTAMP_PRECISION_NANO)
		return wish(handle, &handle->wishes.tstamp_precision, precision);
	return wish(handle, NULL, 0) ?: PCAP_ERROR_TSTAMP_PRECISION_NOTSUP;
}

int pcap_get_tstamp_precision(pcap_t *pcap)
{
	const struct handle *handle = handle_of(pcap);

	return handle ? handle->wishes.tstamp_precision : real()->get_tstamp_precision(pcap);
}
