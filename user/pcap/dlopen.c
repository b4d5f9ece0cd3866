// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A program that loads libpcap by itself, as Python's ctypes does, looks its calls up in that
 * library alone, and so would miss a preloaded one. It is given this library instead, in which a
 * look-up goes on to libpcap for the calls that are not taken over.
 */
#include <dlfcn.h>
#include <string.h>

typedef void *opener(const char *file, int mode);

static __attribute__((noinline)) const char *stand_in_for(const char *file)
{
	static const char stem[] = "libpcap.so";
	Dl_info own;

	if (file && strncmp(basename(file), stem, strlen(stem)) == 0 && dladdr(stem, &own))
		return own.dli_fname;
	return file;
}

/* The loader goes by the return address to find the caller's run path, so this ends in a jump. */
void *dlopen(const char *file, int mode)
{
	opener *next = (opener *)dlsym(RTLD_NEXT, "dlopen");

	return next(stand_in_for(file), mode);
}
