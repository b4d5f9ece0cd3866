// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "channels.h"

#include <errno.h>
#include <linux/ethtool.h>
#include <pfq/pcap.h>
#include <string.h>

#include "device.h"
#include "irq.h"
#include "name.h"
#include "text.h"

#define KINDS 4

static int get(const char *device, struct ethtool_channels *now)
{
	*now = (struct ethtool_channels){ .cmd = ETHTOOL_GCHANNELS };

	const int code = device_ethtool(device, now);

	if (code == EOPNOTSUPP)
		return pfq_fail(code, "the driver of %s has no channels to set or show", device);
	return code ? pfq_fail(code, "cannot read the channels of %.40s: %s", device,
			       strerror(code)) :
		      0;
}

static int set(const char *device, const unsigned int wanted[KINDS], int mask)
{
	static const char *const names[KINDS] = { "rx", "tx", "other", "combined" };
	struct ethtool_channels now;
	const int result = get(device, &now);
	const uint32_t most[KINDS] = { now.max_rx, now.max_tx, now.max_other, now.max_combined };
	uint32_t *const counts[KINDS] = { &now.rx_count, &now.tx_count, &now.other_count,
					  &now.combined_count };
	bool differs = false;

	if (result < 0)
		return result;
	if (mask >> KINDS)
		return pfq_fail(EINVAL, "the mask %#x names an unknown kind of channel", mask);
	for (int kind = 0; kind < KINDS; kind++) {
		if (!(mask & 1 << kind))
			continue;
		if (wanted[kind] > most[kind])
			return pfq_fail(EINVAL, "%s can have %u %s channels, not %u", device,
					most[kind], names[kind], wanted[kind]);
		differs |= *counts[kind] != wanted[kind];
		*counts[kind] = wanted[kind];
	}
	now.cmd = ETHTOOL_SCHANNELS;

	const int code = differs ? device_ethtool(device, &now) : 0;

	if (code == EPERM)
		return pfq_fail(code,
				"changing the channels of %s needs CAP_NET_ADMIN; run as root",
				device);
	return code ? pfq_fail(code, "%s refuses those channels: %s; see 'ethtool -l'", device,
			       strerror(code)) :
		      0;
}

int pcap_get_channels(const char *device, struct pcap_channels *channels, char *errbuf)
{
	struct ethtool_channels now;

	if (get(device, &now) < 0)
		return report(errbuf);
	*channels = (struct pcap_channels){ now.rx_count, now.tx_count, now.other_count,
					    now.combined_count };
	return 0;
}

int pcap_set_channels(const char *device, const struct pcap_channels *channels, int mask,
		      char *errbuf)
{
	const unsigned int wanted[KINDS] = { channels->rx_count, channels->tx_count,
					     channels->other_count, channels->combined_count };

	return set(device, wanted, mask) < 0 ? report(errbuf) : 0;
}

static bool is_irq_of(const struct setting *setting, const char *device)
{
	return setting->key == KEY_IRQ && name_matches(setting->device, device);
}

static bool is_outranked(const struct setting *irq, const struct settings *settings,
			 const char *device)
{
	for (const struct setting *at = settings->first; at; at = at->next)
		if (is_irq_of(at, device) && at->channel == irq->channel && at->rank > irq->rank)
			return true;
	return false;
}

int channels_apply(const struct settings *settings, const char *device)
{
	unsigned int wanted[KINDS] = { 0 };
	const char *origin = NULL;
	int mask = 0;

	for (int kind = 0; kind < KINDS; kind++) {
		const struct setting *count =
			settings_find(settings, KEY_RX_CHANNELS + kind, NO_GROUP, device);

		if (count) {
			wanted[kind] = count->number;
			mask |= 1 << kind;
			origin = count->origin;
		}
	}

	int result = mask ? blame(origin, set(device, wanted, mask)) : 0;

	for (const struct setting *at = settings->first; at && !result; at = at->next)
		if (is_irq_of(at, device) && !is_outranked(at, settings, device))
			result = blame(at->origin, irq_set_affinity(device, (int)at->channel,
								    sizeof(at->set), &at->set));
	return result;
}
