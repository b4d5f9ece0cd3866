// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "ctl/plugin.h"

#include <linux/module.h>
#include <linux/pfq_plugin.h>

#include "lang/ops/machine.h"

static DEFINE_MUTEX(functions_lock);
static LIST_HEAD(functions);

static struct pfq_function *find(const char *name)
{
	struct pfq_function *function;

	lockdep_assert_held(&functions_lock);
	list_for_each_entry(function, &functions, node)
		if (!strcmp(function->name, name))
			return function;
	return NULL;
}

static int check(const struct pfq_function *function)
{
	const char *name = function->name;
	size_t len = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_");

	if (name[0] < 'a' || name[len] || len >= sizeof_field(struct pfq_import, name) ||
	    !function->run || !pfq_import_types_are_valid(function->result, function->arg)) {
		pr_err("the plug-in function '%s' has a bad name or type\n", name);
		return -EINVAL;
	}
	if (find(name)) {
		pr_err("there is already a plug-in function '%s'\n", name);
		return -EEXIST;
	}
	return 0;
}

static void remove_all(struct pfq_function *all, size_t count)
{
	while (count)
		list_del(&all[--count].node);
}

int pfq_register_functions(struct module *owner, struct pfq_function *all, size_t count)
{
	int ret = 0;
	size_t i;

	mutex_lock(&functions_lock);
	for (i = 0; i < count; i++) {
		ret = check(&all[i]);
		if (ret) {
			remove_all(all, i);
			break;
		}
		all[i].owner = owner;
		list_add_tail(&all[i].node, &functions);
	}
	mutex_unlock(&functions_lock);
	return ret;
}
EXPORT_SYMBOL_GPL(pfq_register_functions);

void pfq_unregister_functions(struct pfq_function *all, size_t count)
{
	mutex_lock(&functions_lock);
	remove_all(all, count);
	mutex_unlock(&functions_lock);
}
EXPORT_SYMBOL_GPL(pfq_unregister_functions);

/* A module whose init fails is freed whoever holds it, so one that is still starting is absent. */
static bool hold(const struct pfq_function *function)
{
#ifdef CONFIG_MODULES
	if (function->owner && READ_ONCE(function->owner->state) != MODULE_STATE_LIVE)
		return false;
#endif
	return try_module_get(function->owner);
}

static int link_one(const struct pfq_import *import, const struct pfq_function **linked,
		    struct pfq_error *err)
{
	const struct pfq_function *function = find(import->name);

	if (function && (function->result != import->result ||
			 memcmp(function->arg, import->arg, sizeof(import->arg))))
		return pfq_refuse(err, -EINVAL,
				  "the plug-in function '%s' has another type now; compile the program again",
				  import->name);
	if (!function || !hold(function))
		return pfq_refuse(err, -ENOENT, "no plug-in has a function '%s'; load its module",
				  import->name);
	*linked = function;
	return 0;
}

int pfq_plugin_link(struct pfq_verified *program, struct pfq_error *err)
{
	unsigned int i;
	int ret = 0;

	mutex_lock(&functions_lock);
	for (i = 0; i < PFQ_MAX_IMPORTS && !ret; i++)
		if (program->imports[i])
			ret = link_one(program->imports[i], &program->plugins[i], err);
	mutex_unlock(&functions_lock);
	return ret;
}

/* A program is freed a grace period after its last use, so no CPU is still in the module. */
void pfq_plugin_unlink(struct pfq_verified *program)
{
	unsigned int i;

	for (i = 0; i < PFQ_MAX_IMPORTS; i++)
		if (program->plugins[i])
			module_put(program->plugins[i]->owner);
}

/* The compiler reads this. */
void pfq_plugin_show(struct seq_file *seq)
{
	const struct pfq_function *function;

	seq_puts(seq, "function result arg1 arg2 arg3 module\n");
	mutex_lock(&functions_lock);
	list_for_each_entry(function, &functions, node)
		seq_printf(seq, "%s %s %s %s %s %s\n", function->name,
			   pfq_types[function->result].name, pfq_types[function->arg[0]].name,
			   pfq_types[function->arg[1]].name, pfq_types[function->arg[2]].name,
			   module_name(function->owner));
	mutex_unlock(&functions_lock);
}

bool pfq_call_read(const struct pfq_call *call, u32 offset, void *to, u32 len)
{
	if ((u64)offset + len > call->frame->caplen)
		return false;
	pfq_frame_copy(call->frame, offset, to, len);
	return true;
}
EXPORT_SYMBOL_GPL(pfq_call_read);

bool pfq_call_plugin(struct pfq_machine *m, const struct pfq_insn *insn, struct pfq_desc *d)
{
	const struct pfq_import *import = PFQ_DATUM(0);
	const struct pfq_headers *h = d->h;
	union pfq_labels *labels = &d->verdict.labels;
	bool has_proto = h->has & PFQ_HAS_PROTO, result;
	struct pfq_call call = {
		.len = d->frame.len,
		.ethertype = h->ethertype,
		.proto = has_proto ? h->proto : -1,
		.network = h->has & PFQ_HAS_LINK ? h->network : -1,
		.transport = has_proto && !(h->has & PFQ_LATER_FRAGMENT) ? h->transport : -1,
		.mark = labels->mark,
		.state = labels->state,
		.frame = &d->frame,
	};
	unsigned int i;

	for (i = 0; i < PFQ_PLUGIN_ARGS; i++) {
		if (import->arg[i] == PFQ_T_TEXT)
			call.arg[i].text = PFQ_DATUM(i + 1);
		else
			call.arg[i].number = insn->arg[i + 1];
	}
	result = m->program->plugins[import->index]->run(&call);

	if (import->result == PFQ_T_PROPERTY)
		d->value = call.value;
	if (import->result == PFQ_T_ACTION) {
		labels->mark = call.mark;
		labels->state = call.state;
		if (call.steer)
			pfq_set_route(d, PFQ_ROUTE_HASH,
				      pfq_hash(&m->shared->key, call.value, 0, 0), 0);
	}
	return result;
}
