// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "privilege.h"

#include <errno.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "text.h"

int with_capture_rights_only(int (*action)(void *), void *argument)
{
	struct __user_cap_header_struct thread = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct all[_LINUX_CAPABILITY_U32S_3], few[_LINUX_CAPABILITY_U32S_3];

	if (!getauxval(AT_SECURE))
		return action(argument);
	if (syscall(SYS_capget, &thread, all) != 0)
		return pfq_fail(errno, "cannot read the program's privileges: %s", strerror(errno));
	memcpy(few, all, sizeof(few));
	few[0].effective &= CAP_TO_MASK(CAP_NET_RAW);
	few[1].effective = 0;

	const int uid = setfsuid(getuid());
	const int gid = setfsgid(getgid());
	const int result = syscall(SYS_capset, &thread, few) == 0 ?
				   action(argument) :
				   pfq_fail(errno, "cannot set the program's privileges aside: %s",
					    strerror(errno));

	setfsgid((gid_t)gid);
	setfsuid((uid_t)uid);
	syscall(SYS_capset, &thread, all);
	return result;
}
