// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "path.h"

#include <errno.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "error.h"
#include "stamping.h"
#include "xdp.h"

#define PAUSE_US 10000

static int answer_with_link(const struct pfq_socket *socket, struct pfq_req_settle settle)
{
	const int link = pfq_xdp_attach(settle.ifindex);

	if (link < 0) {
		settle.answer = link == -EPERM || link == -EACCES ? PFQ_ANSWER_NO_RIGHTS :
								    PFQ_ANSWER_REFUSED;
		return PFQ_REQUEST(socket, PFQ_IOC_SETTLE, settle);
	}
	settle.answer = PFQ_ANSWER_LINK;
	settle.xdp_link = link;

	const int result = PFQ_REQUEST(socket, PFQ_IOC_SETTLE, settle);

	close(link);
	return result;
}

static int answer_about(const struct pfq_socket *socket, int group, int ifindex)
{
	struct pfq_req_settle settle = {
		.group = group,
		.ifindex = ifindex,
		.answer = pfq_is_stamping((unsigned int)ifindex) ? PFQ_ANSWER_STAMPING :
								   PFQ_ANSWER_NOT_STAMPING,
	};
	const int result = PFQ_REQUEST(socket, PFQ_IOC_SETTLE, settle);

	return result == -ENOLINK ? answer_with_link(socket, settle) : result;
}

int pfq_settle_paths(const struct pfq_socket *socket, int group)
{
	for (;;) {
		struct pfq_req_settle settle = { .group = group };
		int result = PFQ_REQUEST(socket, PFQ_IOC_SETTLE, settle);

		while (result > 0)
			result = answer_about(socket, group, result);
		if (result != -EAGAIN)
			return result;
		usleep(PAUSE_US);
	}
}

int pfq_explain_path(const struct pfq_socket *socket, const char *device, char *text, size_t size)
{
	char reason[PFQ_MESSAGE_SIZE] = "";
	struct pfq_req_path ask = { .text = (uintptr_t)reason };

	if (strlen(device) >= sizeof(ask.device))
		return pfq_fail(ENODEV, "'%.200s' is not a device's name; 'ip link' lists them",
				device);
	memcpy(ask.device, device, strlen(device));
	ask.stamping = pfq_is_stamping(if_nametoindex(device));

	const int path = PFQ_REQUEST(socket, PFQ_IOC_PATH, ask);

	if (path >= 0)
		snprintf(text, size, "%s", reason);
	return path;
}
