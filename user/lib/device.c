// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "device.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/genetlink.h>
#include <linux/pfq.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "error.h"

#define DEVICE "/dev/pfq"

/* The kernel has run modprobe by the time that the request is sent, so the answer is not read. */
static void ask_for_module(void)
{
	const struct {
		struct nlmsghdr message;
		struct genlmsghdr generic;
		struct nlattr attribute;
		char family[NLA_ALIGN(sizeof(PFQ_AUTOLOAD_FAMILY))];
	} request = {
		.message = { .nlmsg_len = sizeof(request),
			     .nlmsg_type = GENL_ID_CTRL,
			     .nlmsg_flags = NLM_F_REQUEST },
		.generic = { .cmd = CTRL_CMD_GETFAMILY },
		.attribute = { .nla_len = NLA_HDRLEN + sizeof(PFQ_AUTOLOAD_FAMILY),
			       .nla_type = CTRL_ATTR_FAMILY_NAME },
		.family = PFQ_AUTOLOAD_FAMILY,
	};
	const int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_GENERIC);

	if (fd < 0)
		return;
	send(fd, &request, sizeof(request), 0);
	close(fd);
}

static int explain_absence(int code)
{
	if (access("/sys/module/pfq", F_OK) == 0)
		return pfq_fail(code, "cannot open " DEVICE ": the pfq module is loaded, but this "
				      "/dev lacks its node; pass the host's into the container");
	return pfq_fail(code, "cannot open " DEVICE ": the pfq module is not loaded, and did not "
			      "load on demand; 'modprobe pfq' says why, and 'dkms status' whether "
			      "it is built for this kernel");
}

static int explain(int code)
{
	switch (code) {
	case ENOENT:
	case ENODEV:
	case ENXIO:
		return explain_absence(code);
	case EPERM:
		return pfq_fail(code,
				"cannot open " DEVICE ": capturing needs CAP_NET_RAW, outside any "
				"user namespace; run as root, or grant it with 'setcap "
				"cap_net_raw+ep PROGRAM'");
	case EACCES:
		return pfq_fail(code,
				"cannot open " DEVICE ": permission denied; check its mode, and "
				"this program's SELinux or AppArmor profile; the latter needs "
				"'include <abstractions/pfq>'");
	default:
		return pfq_fail(code, "cannot open " DEVICE ": %s", strerror(code));
	}
}

int pfq_device_open(void)
{
	int fd = open(DEVICE, O_RDWR | O_CLOEXEC);

	if (fd < 0 && errno == ENOENT) {
		ask_for_module();
		fd = open(DEVICE, O_RDWR | O_CLOEXEC);
	}
	return fd < 0 ? explain(errno) : fd;
}
