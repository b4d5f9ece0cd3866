// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "group.h"

#include <errno.h>
#include <stdlib.h>

#include "compiler/compile.h"
#include "error.h"
#include "lists/list.h"
#include "path.h"
#include "socket.h"
#include "source.h"
#include "stamping.h"
#include "worker.h"

#define GROUP_FLAGS (PFQ_JOIN_NEW | PFQ_JOIN_EXISTING | PFQ_JOIN_PAUSED | PFQ_JOIN_OBSERVE)

/* A NIC that cannot do it refuses the request, and one that was given up during it starts again. */
static int request_with_stamping(struct pfq_socket *socket, unsigned long command,
				 struct pfq_request *request, size_t size,
				 const struct pfq_source *sources, size_t count)
{
	const size_t stamped = socket->timestamps == PFQ_TIME_ADAPTER ? count : 0;
	int result = 0;

	/* NOLINTBEGIN(clang-analyzer-security.ArrayBound): it loses count of the sources */
	for (size_t i = 0; i < stamped && !result; i++)
		result = pfq_stamping_enable(sources[i].device);
	result = result ?: pfq_request(socket, command, request, size);
	for (size_t i = 0; i < stamped && result >= 0; i++)
		pfq_stamping_enable(sources[i].device);
	/* NOLINTEND(clang-analyzer-security.ArrayBound) */
	return result;
}

/* The caller frees *@sources, also after a failure. Returns their number. */
static int parse_sources(const struct pfq_join_opts *opts, struct pfq_source **sources)
{
	int count = 0;

	while (opts->sources && opts->sources[count])
		count++;
	*sources = calloc((size_t)count + 1, sizeof(**sources));
	if (!*sources)
		return pfq_fail(ENOMEM, "out of memory");
	for (int i = 0; i < count; i++) {
		const int result = pfq_source_parse(&(*sources)[i], opts->sources[i],
						    opts->flags & PFQ_JOIN_PROMISC);

		if (result < 0)
			return result;
	}
	return count;
}

static int compile_if_any(const char *program, struct pfq_compiled *compiled)
{
	*compiled = (struct pfq_compiled){ NULL, 0 };
	return program ? pfq_compile(program, compiled) : 0;
}

/* Only one who makes the group needs the files of the program's sets, which may be large. */
static int request_join(struct pfq_socket *socket, struct pfq_req_join *join,
			const struct pfq_source *sources, const struct pfq_compiled *compiled)
{
	struct pfq_set_content lists[PFQ_MAX_SETS];
	struct pfq_group_stats stats;
	int result = -ENODATA;

	if (!compiled->sets[0] || join->flags & (PFQ_JOIN_EXISTING | PFQ_JOIN_OBSERVE) ||
	    pfq_get_group_stats(socket, join->group, &stats, sizeof(stats)) == 0)
		result = request_with_stamping(socket, PFQ_IOC_JOIN, &join->request, sizeof(*join),
					       sources, join->nr_sources);
	if (result != -ENODATA)
		return result;
	join->sets = (uintptr_t)lists;
	result = pfq_packed_read(lists, compiled->sets) ?:
			 request_with_stamping(socket, PFQ_IOC_JOIN, &join->request, sizeof(*join),
					       sources, join->nr_sources);
	join->sets = 0;
	pfq_packed_free(lists, PFQ_MAX_SETS);
	return result;
}

int pfq_join(struct pfq_socket *socket, int group, const struct pfq_join_opts *opts)
{
	struct pfq_source *sources = NULL;
	struct pfq_compiled compiled;
	struct pfq_join_opts own;
	int result = pfq_take_opts(&own, sizeof(own), opts);

	if (result < 0)
		return result;
	if (own.flags & ~(uint32_t)(PFQ_JOIN_PROMISC | GROUP_FLAGS))
		return pfq_fail(EINVAL, "the options have a flag that this libpfq does not know");
	if (own.ingress == PFQ_INGRESS_XDP && socket->timestamps == PFQ_TIME_ADAPTER)
		return pfq_fail(EOPNOTSUPP, "the xdp path does not see the NIC's timestamps; "
					    "choose another mode or path");
	result = compile_if_any(own.program, &compiled);
	if (result == 0)
		result = parse_sources(&own, &sources);
	if (result >= 0) {
		struct pfq_req_join join = {
			.group = group,
			.weight = own.weight,
			.classes = own.classes || socket->rx || socket->egress ?
					   own.classes :
					   PFQ_CLASS_BIT(PFQ_CLASS_CONTROL),
			.policy = own.policy,
			.direction = own.direction,
			.host = own.host,
			.ingress = own.ingress,
			.key = own.key,
			.sources = (uintptr_t)sources,
			.nr_sources = (uint32_t)result,
			.program = (uintptr_t)compiled.code,
			.program_len = compiled.size,
			.filter = (uintptr_t)own.filter,
			.filter_len = pfq_saturate(own.filter_len),
			.flags = own.flags & GROUP_FLAGS,
			.team = own.team,
			.worker = pfq_worker_id(),
			.resumer = socket->resumer,
		};

		result = request_join(socket, &join, sources, &compiled);
	}
	free(sources);
	free(compiled.code);
	if (result < 0)
		return result;

	const int settled = pfq_settle_paths(socket, result);

	if (settled < 0)
		pfq_leave(socket, result);
	return settled < 0 ? settled : result;
}

int pfq_leave(struct pfq_socket *socket, int group)
{
	struct pfq_req_leave leave = { .group = group };

	return PFQ_REQUEST(socket, PFQ_IOC_LEAVE, leave);
}

int pfq_set_weight(struct pfq_socket *socket, int group, unsigned int weight)
{
	struct pfq_req_member set = { .group = group, .weight = weight };

	if (!weight)
		return pfq_fail(EINVAL, "a weight of 0 is impossible; choose from 1 to %d",
				PFQ_MAX_WEIGHT);
	return PFQ_REQUEST(socket, PFQ_IOC_SET_MEMBER, set);
}

int pfq_set_classes(struct pfq_socket *socket, int group, uint64_t classes)
{
	struct pfq_req_member set = { .group = group, .classes = classes };

	if (!classes)
		return pfq_fail(EINVAL, "a member needs a class; to receive nothing, choose the "
					"control class");
	return PFQ_REQUEST(socket, PFQ_IOC_SET_MEMBER, set);
}

int pfq_bind(struct pfq_socket *socket, int group, const char *source, unsigned int flags)
{
	struct pfq_req_bind bind = { .group = group };
	int result = pfq_source_parse(&bind.source, source, flags);

	if (result >= 0)
		result = request_with_stamping(socket, PFQ_IOC_BIND, &bind.request, sizeof(bind),
					       &bind.source, 1);
	if (result < 0)
		return result;
	result = pfq_settle_paths(socket, group);
	if (result < 0)
		PFQ_REQUEST(socket, PFQ_IOC_UNBIND, bind);
	return result;
}

int pfq_unbind(struct pfq_socket *socket, int group, const char *source)
{
	struct pfq_req_bind bind = { .group = group };
	const int result = pfq_source_parse(&bind.source, source, 0);

	return result < 0 ? result : PFQ_REQUEST(socket, PFQ_IOC_UNBIND, bind);
}

int pfq_set_program(struct pfq_socket *socket, int group, const char *program)
{
	struct pfq_set_content lists[PFQ_MAX_SETS];
	struct pfq_compiled compiled;
	int result = compile_if_any(program, &compiled);

	if (result < 0)
		return result;
	struct pfq_req_program set = {
		.group = group,
		.program_len = compiled.size,
		.program = (uintptr_t)compiled.code,
		.sets = (uintptr_t)lists,
	};
	result = pfq_packed_read(lists, compiled.sets) ?:
			 PFQ_REQUEST(socket, PFQ_IOC_SET_PROGRAM, set);
	pfq_packed_free(lists, PFQ_MAX_SETS);
	free(compiled.code);
	return result;
}

int pfq_set_group_filter(struct pfq_socket *socket, int group, const struct sock_filter *insns,
			 size_t count)
{
	return pfq_request_filter(socket, PFQ_IOC_SET_GROUP_FILTER, group, insns, count);
}

int pfq_pause(struct pfq_socket *socket, int group)
{
	struct pfq_req_pause set = { .group = group, .paused = 1 };

	return PFQ_REQUEST(socket, PFQ_IOC_PAUSE, set);
}

int pfq_pause_while_open(struct pfq_socket *socket, int group)
{
	struct pfq_req_pause set = { .group = group, .paused = PFQ_PAUSED_WHILE_OPEN };

	return PFQ_REQUEST(socket, PFQ_IOC_PAUSE, set);
}

int pfq_resume(struct pfq_socket *socket, int group)
{
	struct pfq_req_pause set = { .group = group };

	return PFQ_REQUEST(socket, PFQ_IOC_PAUSE, set);
}

int pfq_get_group_stats(const struct pfq_socket *socket, int group, struct pfq_group_stats *stats,
			size_t size)
{
	return pfq_request_stats(socket, PFQ_IOC_GROUP_STATS, group, stats, size);
}

int pfq_get_program(const struct pfq_socket *socket, int group, char *text, size_t size)
{
	struct pfq_req_text get = {
		.group = group,
		.length = size ? pfq_saturate(size - 1) : 0,
		.text = (uintptr_t)text,
	};
	const int length = PFQ_REQUEST(socket, PFQ_IOC_PROGRAM_TEXT, get);

	if (length >= 0 && size)
		text[(uint32_t)length < get.length ? (uint32_t)length : get.length] = '\0';
	return length;
}
