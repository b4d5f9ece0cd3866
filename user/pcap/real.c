// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "real.h"

#include <dlfcn.h>
#include <pthread.h>

static struct libpcap calls;

static void look_up(void)
{
#define LOOK_UP(name) calls.name = (__typeof__(calls.name))dlsym(RTLD_NEXT, "pcap_" #name);
	TAKEN_OVER(LOOK_UP)
#undef LOOK_UP
}

/* Another library's constructor may call libpcap before this one's has run. */
const struct libpcap *real(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, look_up);
	return &calls;
}

/* So that the first call is never the one from a signal handler. */
__attribute__((constructor)) static void start(void)
{
	real();
}
