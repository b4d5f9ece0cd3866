// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Requests are copied in once, and user memory is never touched under a lock. */
#include "ctl/ioctl.h"

#include <linux/nospec.h>
#include <linux/uaccess.h>

#include "ctl/explain.h"
#include "ctl/group_program.h"
#include "ctl/join.h"
#include "ctl/maps.h"
#include "ctl/member.h"
#include "ctl/sets.h"
#include "ctl/settle.h"
#include "ctl/share.h"
#include "ctl/source.h"
#include "ctl/transmit.h"

union request {
	struct pfq_request head;
	struct pfq_req_rx_setup rx_setup;
	struct pfq_req_tx_setup tx_setup;
	struct pfq_req_tx_control tx_control;
	struct pfq_req_egress egress;
	struct pfq_req_join join;
	struct pfq_req_leave leave;
	struct pfq_req_member member;
	struct pfq_req_bind bind;
	struct pfq_req_program program;
	struct pfq_req_pause pause;
	struct pfq_req_filter filter;
	struct pfq_req_stats stats;
	struct pfq_req_text text;
	struct pfq_req_map map;
	struct pfq_req_map_stats map_stats;
	struct pfq_req_set set;
	struct pfq_req_settle settle;
	struct pfq_req_path path;
};

static int unknown_field(struct pfq_error *err)
{
	return pfq_refuse(err, -EINVAL,
			  "the request sets a field that this module does not know; update the module");
}

static struct pfq_member *membership(const struct pfq_socket *socket, s32 id, struct pfq_error *err)
{
	struct pfq_member *member = pfq_member_find(socket, id);

	if (member)
		return member;
	return ERR_PTR(pfq_refuse(err, -ENOENT, "the socket is not in group %d; join it first",
				  id));
}

static struct pfq_group *group_to_change(const struct pfq_socket *socket, s32 id,
					 struct pfq_error *err)
{
	struct pfq_member *member = membership(socket, id, err);
	int ret = PTR_ERR_OR_ZERO(member) ?: pfq_group_may_change(member->group, socket, err);

	return ret ? ERR_PTR(ret) : member->group;
}

static struct pfq_group *group_to_inspect(const struct pfq_socket *socket, s32 id,
					  struct pfq_error *err)
{
	struct pfq_group *group = pfq_group_find(socket->net, id);
	int ret = group ? pfq_group_check_owner(group, socket, err) : pfq_group_missing(id, err);

	return ret ? ERR_PTR(ret) : group;
}

static int rx_setup(struct pfq_socket *socket, const union request *r, struct pfq_error *err)
{
	return pfq_socket_setup_rx(socket, &r->rx_setup, err);
}

static int tx_setup(struct pfq_socket *socket, const union request *r, struct pfq_error *err)
{
	return pfq_transmit_add_lane(socket, &r->tx_setup, err);
}

static int tx_control(struct pfq_socket *socket, const union request *r, struct pfq_error *err)
{
	return pfq_transmit_control(socket, &r->tx_control, err);
}

static int egress(struct pfq_socket *socket, const union request *r, struct pfq_error *err)
{
	int ret;

	if (!memchr(r->egress.device, 0, sizeof(r->egress.device)))
		return pfq_refuse(err, -EINVAL, "the device's name has no end");
	pfq_config_lock();
	ret = pfq_socket_set_egress(socket, r->egress.device, err);
	pfq_config_unlock();
	return ret;
}

static int join(struct pfq_socket *socket, const union request *r, struct pfq_error *err)
{
	const u32 known = PFQ_JOIN_NEW | PFQ_JOIN_EXISTING | PFQ_JOIN_PAUSED | PFQ_JOIN_OBSERVE;

	if (r->join.flags & ~known || r->join.reserved)
		return unknown_field(err);
	return pfq_join(socket, &r->join, err);
}

static int leave(struct pfq_socket *socket, const union request *r, struct pfq_error *err)
{
	struct pfq_member *member;

	if (r->leave.reserved)
		return unknown_field(err);
	pfq_config_lock();
	member = membership(socket, r->leave.group, err);
	if (!IS_ERR(member))
		pfq_member_leave(member);
	pfq_config_unlock();
	return PTR_ERR_OR_ZERO(member);
}

static int set_member(struct pfq_socket *socket, const union request *r, struct pfq_error *err)
{
	struct pfq_member *member;
	int ret;

	pfq_config_lock();
	member = membership(socket, r->member.group, err);
	ret = PTR_ERR_OR_ZERO(member);
	if (!ret)
		ret = pfq_member_set(member, r->member.classes ?: member->classes,
				     r->member.weight ?: member->weight, err);
	if (!ret)
		pfq_config_wait_at_unlock();
	pfq_config_unlock();
	return ret;
}

static int bind_one(struct pfq_group *group, const struct pfq_source *source, struct pfq_error *err)
{
	return pfq_source_bind(group, source, 1, err);
}

static int change_source(struct pfq_socket *socket, const struct pfq_req_bind *request,
			 typeof(pfq_source_unbind) change, struct pfq_error *err)
{
	struct pfq_group *group;
	int ret;

	if (request->reserved)
		return unknown_field(err);
	pfq_config_lock();
	group = group_to_change(socket, request->group, err);
	ret = PTR_ERR_OR_ZERO(group) ?: change(group, &request->source, err);
	if (!ret)
		pfq_config_wait_at_unlock();
	pfq_config_unlock();
	return ret;
}

static int bind(struct pfq_socket *socket, const union request *r, struct pfq_error *err)
{
	return change_source(socket, &r->bind, bind_one, err);
}

static int unbind(struct pfq_socket *socket, const union request *r, struct pfq_error *err)
{
	return change_source(socket, &r->bind, pfq_source_unbind, err);
}

static int settle(struct pfq_socket *socket, const union request *r, struct pfq_error *err)
{
	if (r->settle.answer > PFQ_ANSWER_REFUSED || (r->settle.ifindex && !r->settle.answer) ||
	    (r->settle.xdp_link && r->settle.answer != PFQ_ANSWER_LINK))
		return unknown_field(err);
	return pfq_settle(socket, &r->settle, err);
}

static int explain_path(struct pfq_socket *socket, const union request *r, struct pfq_error *err)
{
	int ret;

	if (r->path.stamping > 1 || r->path.reserved)
		return unknown_field(err);
	if (!memchr(r->path.device, 0, sizeof(r->path.device)))
		return pfq_refuse(err, -EINVAL, "the device's name has no end");
	ret = pfq_explain_path(socket, &r->path, err);
	if (ret >= 0 && copy_to_user(u64_to_user_ptr(r->path.text), err, sizeof(*err)))
		return -EFAULT;
	return ret;
}

struct swap {
	s32 group;
	struct pfq_program *program;
};

static int swap_locked(struct pfq_socket *socket, void *context, struct pfq_error *err)
{
	const struct swap *swap = context;
	struct pfq_group *group = group_to_change(socket, swap->group, err);

	return PTR_ERR_OR_ZERO(group) ?: pfq_group_set_program(group, socket, swap->program, err);
}

static int set_program(struct pfq_socket *socket, const union request *r, struct pfq_error *err)
{
	const struct pfq_req_program *request = &r->program;
	struct pfq_program *program = pfq_program_load(socket, request->program,
						       request->program_len, request->sets, err);
	struct swap swap = { request->group, program };
	int ret;

	if (IS_ERR(program))
		return PTR_ERR(program);
	ret = pfq_group_with_program(socket, swap.group, false, NULL, 0, program, swap_locked,
				     &swap, err);
	if (ret)
		pfq_program_free(program);
	return ret;
}

static int set_paused(struct pfq_socket *socket, const union request *r, struct pfq_error *err)
{
	struct pfq_group *group;

	if (r->pause.paused > PFQ_PAUSED_WHILE_OPEN)
		return unknown_field(err);
	pfq_config_lock();
	group = group_to_change(socket, r->pause.group, err);
	if (!IS_ERR(group)) {
		pfq_group_pause(group, r->pause.paused,
				r->pause.paused == PFQ_PAUSED_WHILE_OPEN ? socket : NULL);
		pfq_config_wait_at_unlock();
	}
	pfq_config_unlock();
	return PTR_ERR_OR_ZERO(group);
}

static int group_filter(struct pfq_socket *socket, const union request *r, struct pfq_error *err)
{
	struct pfq_filter *filter =
		pfq_filter_load(socket->file, r->filter.filter, r->filter.filter_len, err);
	struct pfq_group *group;
	int ret;

	if (IS_ERR(filter))
		return PTR_ERR(filter);
	pfq_config_lock();
	group = group_to_change(socket, r->filter.group, err);
	ret = PTR_ERR_OR_ZERO(group) ?:
	      pfq_filter_install(&group->context.filter, filter, socket->file, err);
	pfq_config_unlock();
	if (ret)
		pfq_filter_free(filter);
	return ret;
}

static int socket_filter(struct pfq_socket *socket, const union request *r, struct pfq_error *err)
{
	struct pfq_filter *filter;
	int ret;

	if (r->filter.group)
		return unknown_field(err);
	filter = pfq_filter_load(socket->file, r->filter.filter, r->filter.filter_len, err);
	if (IS_ERR(filter))
		return PTR_ERR(filter);
	pfq_config_lock();
	ret = pfq_share_check_socket(socket, filter, err) ?:
	      pfq_filter_install(&socket->rx.filter, filter, socket->file, err);
	pfq_config_unlock();
	if (ret)
		pfq_filter_free(filter);
	return ret;
}

static int put_stats(const struct pfq_req_stats *request, const void *stats, size_t size,
		     struct pfq_error *err)
{
	void __user *to = u64_to_user_ptr(request->stats);
	size_t known = min_t(size_t, size, request->length);

	if (request->length > PAGE_SIZE)
		return pfq_refuse(err, -E2BIG, "no statistics take %u bytes", request->length);
	if (copy_to_user(to, stats, known) || clear_user(to + known, request->length - known))
		return -EFAULT;
	return known;
}

static int group_stats(struct pfq_socket *socket, const union request *r, struct pfq_error *err)
{
	struct pfq_group_stats stats;
	struct pfq_group *group;

	mutex_lock(&pfq_config_mutex);
	group = pfq_group_find(socket->net, r->stats.group);
	if (group)
		pfq_group_get_stats(group, &stats);
	mutex_unlock(&pfq_config_mutex);
	return group ? put_stats(&r->stats, &stats, sizeof(stats), err) :
		       pfq_group_missing(r->stats.group, err);
}

static int program_text(struct pfq_socket *socket, const union request *r, struct pfq_error *err)
{
	u32 room = min(r->text.length, PFQ_MAX_TEXT);
	struct pfq_charge charge = {};
	char *text = pfq_buffer_alloc(&charge, socket->file, room, err);
	struct pfq_group *group;
	int ret;

	if (IS_ERR(text))
		return PTR_ERR(text);
	mutex_lock(&pfq_config_mutex);
	group = group_to_inspect(socket, r->text.group, err);
	ret = PTR_ERR_OR_ZERO(group) ?:
	      pfq_program_copy_text(pfq_config_dereference(group->program), text, room);
	mutex_unlock(&pfq_config_mutex);
	if (ret > 0 && copy_to_user(u64_to_user_ptr(r->text.text), text, min_t(u32, ret, room)))
		ret = -EFAULT;
	pfq_buffer_free(&charge, text);
	return ret;
}

static int access_map(struct pfq_socket *socket, const union request *r, struct pfq_error *err)
{
	bool writes = r->map.action == PFQ_MAP_SET || r->map.action == PFQ_MAP_DELETE;
	struct pfq_group *group;
	struct pfq_map *map;
	int ret;

	if (r->map.action > PFQ_MAP_WALK || r->map.reserved ||
	    (r->map.cursor && r->map.action != PFQ_MAP_WALK) ||
	    (r->map.registers && r->map.action != PFQ_MAP_LOOKUP))
		return unknown_field(err);
	if (!memchr(r->map.name, 0, sizeof(r->map.name)))
		return pfq_refuse(err, -EINVAL, "the map's name has no end");
	mutex_lock(&pfq_config_mutex);
	group = writes ? group_to_change(socket, r->map.group, err) :
			 group_to_inspect(socket, r->map.group, err);
	map = IS_ERR(group) ? ERR_CAST(group) : pfq_group_get_map(group, r->map.name, err);
	if (!IS_ERR(map) && writes && !pfq_socket_is_admin(socket))
		pfq_map_taint(map);
	mutex_unlock(&pfq_config_mutex);
	if (IS_ERR(map))
		return PTR_ERR(map);
	ret = pfq_map_access(map, &r->map, socket->file, err);
	pfq_map_put(map);
	return ret;
}

static int map_stats(struct pfq_socket *socket, const union request *r, struct pfq_error *err)
{
	struct pfq_map_stats stats;
	struct pfq_group *group;
	struct pfq_map *map;

	if (r->map_stats.reserved)
		return unknown_field(err);
	mutex_lock(&pfq_config_mutex);
	group = pfq_group_find(socket->net, r->map_stats.stats.group);
	map = group ? pfq_group_get_nth_map(group, r->map_stats.index, err) :
		      ERR_PTR(pfq_group_missing(r->map_stats.stats.group, err));
	mutex_unlock(&pfq_config_mutex);
	if (IS_ERR(map))
		return PTR_ERR(map);
	pfq_map_get_stats(map, &stats);
	pfq_map_put(map);
	return put_stats(&r->map_stats.stats, &stats, sizeof(stats), err);
}

static int read_set(struct pfq_socket *socket, const struct pfq_req_set *request,
		    struct pfq_error *err)
{
	struct pfq_group *group;
	struct pfq_set *set;
	int ret;

	mutex_lock(&pfq_config_mutex);
	group = group_to_inspect(socket, request->group, err);
	set = IS_ERR(group) ? ERR_CAST(group) :
			      pfq_sets_get(pfq_group_running(group), request, err);
	mutex_unlock(&pfq_config_mutex);
	if (IS_ERR(set))
		return PTR_ERR(set);
	ret = set->length;
	if (set->length > request->list.length)
		ret = pfq_refuse(err, -ENOSPC, "the set's list needs %u bytes", set->length);
	else if (copy_to_user(u64_to_user_ptr(request->list.address), set->list, set->length))
		ret = -EFAULT;
	pfq_set_put(set);
	return ret;
}

/* No device is touched, so a list that changes often need not hold up others with RTNL. */
static int write_set(struct pfq_socket *socket, const struct pfq_req_set *request,
		     struct pfq_error *err)
{
	struct pfq_set *set = pfq_set_create(socket, &request->list, err);
	struct pfq_group *group;
	int ret;

	if (IS_ERR(set))
		return PTR_ERR(set);
	mutex_lock(&pfq_config_mutex);
	group = group_to_change(socket, request->group, err);
	ret = PTR_ERR_OR_ZERO(group) ?:
	      pfq_sets_exchange(pfq_group_running(group), request, &set, err);
	mutex_unlock(&pfq_config_mutex);
	if (!ret)
		synchronize_rcu();
	pfq_set_put(set);
	return ret;
}

static int access_set(struct pfq_socket *socket, const union request *r, struct pfq_error *err)
{
	if (r->set.write > 1 || (!r->set.write && r->set.list.origin))
		return unknown_field(err);
	if (!memchr(r->set.name, 0, sizeof(r->set.name)))
		return pfq_refuse(err, -EINVAL, "the set's name has no end");
	return r->set.write ? write_set(socket, &r->set, err) : read_set(socket, &r->set, err);
}

static int set_stats(struct pfq_socket *socket, const union request *r, struct pfq_error *err)
{
	struct pfq_set_stats stats;
	struct pfq_group *group;
	int ret;

	if (r->map_stats.reserved)
		return unknown_field(err);
	mutex_lock(&pfq_config_mutex);
	group = pfq_group_find(socket->net, r->map_stats.stats.group);
	ret = group ? pfq_sets_get_stats(pfq_group_running(group), r->map_stats.index, &stats,
					 err) :
		      pfq_group_missing(r->map_stats.stats.group, err);
	mutex_unlock(&pfq_config_mutex);
	return ret ?: put_stats(&r->map_stats.stats, &stats, sizeof(stats), err);
}

static int socket_stats(struct pfq_socket *socket, const union request *r, struct pfq_error *err)
{
	struct pfq_socket_stats stats;

	if (r->stats.group)
		return unknown_field(err);
	pfq_socket_get_stats(socket, &stats);
	return put_stats(&r->stats, &stats, sizeof(stats), err);
}

static const struct handler {
	size_t size;
	int (*run)(struct pfq_socket *socket, const union request *r, struct pfq_error *err);
} handlers[] = {
	[_IOC_NR(PFQ_IOC_RX_SETUP)] = { sizeof(struct pfq_req_rx_setup), rx_setup },
	[_IOC_NR(PFQ_IOC_JOIN)] = { sizeof(struct pfq_req_join), join },
	[_IOC_NR(PFQ_IOC_LEAVE)] = { sizeof(struct pfq_req_leave), leave },
	[_IOC_NR(PFQ_IOC_SET_MEMBER)] = { sizeof(struct pfq_req_member), set_member },
	[_IOC_NR(PFQ_IOC_BIND)] = { sizeof(struct pfq_req_bind), bind },
	[_IOC_NR(PFQ_IOC_UNBIND)] = { sizeof(struct pfq_req_bind), unbind },
	[_IOC_NR(PFQ_IOC_SET_PROGRAM)] = { sizeof(struct pfq_req_program), set_program },
	[_IOC_NR(PFQ_IOC_SET_GROUP_FILTER)] = { sizeof(struct pfq_req_filter), group_filter },
	[_IOC_NR(PFQ_IOC_SET_FILTER)] = { sizeof(struct pfq_req_filter), socket_filter },
	[_IOC_NR(PFQ_IOC_GROUP_STATS)] = { sizeof(struct pfq_req_stats), group_stats },
	[_IOC_NR(PFQ_IOC_SOCKET_STATS)] = { sizeof(struct pfq_req_stats), socket_stats },
	[_IOC_NR(PFQ_IOC_PAUSE)] = { sizeof(struct pfq_req_pause), set_paused },
	[_IOC_NR(PFQ_IOC_TX_SETUP)] = { sizeof(struct pfq_req_tx_setup), tx_setup },
	[_IOC_NR(PFQ_IOC_TX_CONTROL)] = { sizeof(struct pfq_req_tx_control), tx_control },
	[_IOC_NR(PFQ_IOC_SET_EGRESS)] = { sizeof(struct pfq_req_egress), egress },
	[_IOC_NR(PFQ_IOC_PROGRAM_TEXT)] = { sizeof(struct pfq_req_text), program_text },
	[_IOC_NR(PFQ_IOC_MAP)] = { sizeof(struct pfq_req_map), access_map },
	[_IOC_NR(PFQ_IOC_MAP_STATS)] = { sizeof(struct pfq_req_map_stats), map_stats },
	[_IOC_NR(PFQ_IOC_SETTLE)] = { sizeof(struct pfq_req_settle), settle },
	[_IOC_NR(PFQ_IOC_PATH)] = { sizeof(struct pfq_req_path), explain_path },
	[_IOC_NR(PFQ_IOC_SET)] = { sizeof(struct pfq_req_set), access_set },
	[_IOC_NR(PFQ_IOC_SET_STATS)] = { sizeof(struct pfq_req_map_stats), set_stats },
};

static const struct handler *handler_for(unsigned int command)
{
	unsigned int nr = _IOC_NR(command);

	if (command != _IO(PFQ_IOC_TYPE, nr) || nr >= ARRAY_SIZE(handlers))
		return NULL;
	nr = array_index_nospec(nr, ARRAY_SIZE(handlers));
	return handlers[nr].run ? &handlers[nr] : NULL;
}

static int dispatch(struct pfq_socket *socket, unsigned int command, const struct pfq_request *head,
		    void __user *argument, struct pfq_error *err)
{
	const struct handler *handler = handler_for(command);
	union request request;
	int ret;

	if (head->size < sizeof(*head) || head->size > PAGE_SIZE)
		return pfq_refuse(err, -EINVAL, "no request has a size of %u", head->size);
	if (!handler)
		return pfq_refuse(err, -ENOTTY,
				  "this module does not know request %u; update the module",
				  _IOC_NR(command));
	ret = copy_struct_from_user(&request, handler->size, argument, head->size);
	if (ret == -E2BIG || head->reserved)
		return unknown_field(err);
	return ret ?: handler->run(socket, &request, err);
}

/* These two can happen anywhere, and where they happened does not help. */
static void explain(int code, struct pfq_error *err)
{
	if (code == -ENOMEM)
		strscpy(err->text, "the kernel, or this cgroup, is out of memory",
			sizeof(err->text));
	else if (code == -EFAULT)
		strscpy(err->text, "the request points to memory that is not there",
			sizeof(err->text));
}

long pfq_ioctl(struct pfq_socket *socket, unsigned int command, void __user *argument)
{
	struct pfq_error err = {};
	struct pfq_request head;
	int ret;

	if (_IOC_TYPE(command) != PFQ_IOC_TYPE)
		return -ENOTTY;
	if (command == PFQ_IOC_WAKE) {
		if (argument)
			return -EINVAL;
		pfq_socket_notify(socket, PFQ_NOTICE_WAKE);
		return 0;
	}
	if (copy_from_user(&head, argument, sizeof(head)))
		return -EFAULT;

	ret = dispatch(socket, command, &head, argument, &err);
	if (ret >= 0 || !head.message)
		return ret;
	if (!err.text[0])
		explain(ret, &err);
	return copy_to_user(u64_to_user_ptr(head.message), &err, sizeof(err)) ? -EFAULT : ret;
}
