// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "fanout.h"

#include <errno.h>
#include <linux/if_packet.h>
#include <pcap/pcap.h>
#include <pfq/pfq.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "lib/compiler/compile.h"
#include "text.h"

static const struct mode {
	const char *name;
	unsigned int af_packet;
	const char *program; /* that does the same, if one does */
} modes[] = {
	{ "hash", PACKET_FANOUT_HASH, "inner steer_flow" },
	{ "lb", PACKET_FANOUT_LB, "steer_rrobin" },
	{ "qm", PACKET_FANOUT_QM, "steer_rx_queue" },
	{ "cpu", PACKET_FANOUT_CPU, NULL },
	{ "rollover", PACKET_FANOUT_ROLLOVER, NULL },
	{ "rnd", PACKET_FANOUT_RND, NULL },
};

static const struct mode *mode_named(const char *text)
{
	text += strspn(text, " \t");
	for (size_t i = 0; i < sizeof(modes) / sizeof(*modes); i++)
		if (strcasecmp(text, modes[i].name) == 0)
			return &modes[i];
	return NULL;
}

bool fanout_is_mode(const char *fanout)
{
	return mode_named(fanout) != NULL;
}

/* An error buffer has no room for the compiler's excerpt, so only its first line is kept. */
static int compile(const char *origin, bool whole_file, const char *program)
{
	char cause[PCAP_ERRBUF_SIZE], line[16], column[16];
	const int result = pfq_check_text(program);
	int skip = 0;

	if (result == 0)
		return 0;
	snprintf(cause, sizeof(cause), "%.*s", (int)strcspn(pfq_last_error(), "\n"),
		 pfq_last_error());
	if (whole_file &&
	    sscanf(cause, "line %15[0-9], column %15[0-9]: %n", line, column, &skip) == 2)
		return pfq_fail(-result, "%s:%s:%s: %s", origin, line, column, cause + skip);
	return pfq_fail(-result, "%s: %s", origin, cause);
}

/* A variable's name has no folder, so the paths in its program are from the working one. */
int fanout_check(const char *origin, bool whole_file, char **text)
{
	char *content = trim(*text);
	char *program = NULL;

	if (whole_file)
		return compile(origin, true, *text) ?: pfq_anchor_paths(text, origin);
	if (mode_named(content))
		return 0;
	if (*content != '@')
		return compile(origin, false, *text) ?: pfq_anchor_paths(text, origin);

	const int result = blame(origin, pfq_read_text(content + 1, PFQ_MAX_TEXT, &program)) ?:
				   compile(content + 1, true, program)			     ?:
				   pfq_anchor_paths(&program, content + 1);

	if (program) {
		free(*text);
		*text = program;
	}
	return result;
}

int fanout_program(const char *fanout, const char **program)
{
	const struct mode *mode = mode_named(fanout);

	*program = mode ? mode->program : fanout;
	if (!mode || mode->program)
		return 0;
	return pfq_fail(
		EINVAL,
		"only AF_PACKET has the fan-out '%s'; for PFQ choose hash, lb, qm or a program",
		mode->name);
}

static int explain(int code, int group)
{
	switch (code) {
	case EALREADY:
		return pfq_fail(code, "the handle is already in a fan-out group");
	case EINVAL:
		return pfq_fail(
			code,
			"cannot join fan-out group %d: it has another mode or another device, or "
			"the link is down; ask for the same or choose another id",
			group);
	case ENOSPC:
		return pfq_fail(code, "fan-out group %d is full", group);
	case EBADF:
	case ENOTSOCK:
	case ENOPROTOOPT:
		return pfq_fail(code, "only a live capture from a network device can fan out");
	default:
		return pfq_fail(code, "cannot join fan-out group %d: %s", group, strerror(code));
	}
}

int fanout_check_for_af_packet(const char *fanout)
{
	if (fanout_is_mode(fanout))
		return 0;
	return pfq_fail(EINVAL,
			"AF_PACKET's fan-outs are hash, lb, cpu, rollover, rnd and qm; a program "
			"needs PFQ, so write the device as pfq:DEV");
}

int fanout_join_af_packet(int fd, int group, const char *fanout)
{
	const struct mode *mode = mode_named(fanout);

	if (!mode)
		return fanout_check_for_af_packet(fanout);

	const unsigned int argument = mode->af_packet << 16 | (unsigned int)group;

	if (setsockopt(fd, SOL_PACKET, PACKET_FANOUT, &argument, sizeof(argument)) != 0)
		return explain(errno, group);
	return 0;
}
