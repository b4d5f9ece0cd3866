// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "ctl/program.h"

#include <linux/random.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "ctl/maps.h"
#include "ctl/plugin.h"
#include "ctl/sets.h"

#define SCAN_INSNS	2048	/* for a function that reads the whole packet */

/* The verifier sees the kernel's own copy, which the caller cannot change. */
static int copy_and_verify(struct pfq_program *program, u64 address, u32 len, struct pfq_error *err)
{
	program->code = kvmalloc(len, GFP_KERNEL_ACCOUNT);
	if (!program->code)
		return -ENOMEM;
	if (copy_from_user(program->code, u64_to_user_ptr(address), len))
		return -EFAULT;
	return pfq_verify(program->code, len, &program->verified, err) ?:
	       pfq_plugin_link(&program->verified, err);
}

struct pfq_program *pfq_program_load(const struct pfq_socket *socket, u64 address, u32 len,
				     u64 sets, struct pfq_error *err)
{
	u64 size = pfq_as_allocated(sizeof(struct pfq_program)) + pfq_as_allocated(len);
	struct pfq_program *program;
	int ret;

	if (!len)
		return NULL;
	if (len > PFQ_MAX_CODE_SIZE)
		return ERR_PTR(pfq_refuse(err, -E2BIG, "the program has %u bytes; the limit is %zu",
					  len, PFQ_MAX_CODE_SIZE));
	program = kzalloc(sizeof(*program), GFP_KERNEL_ACCOUNT);
	if (!program)
		return ERR_PTR(-ENOMEM);
	ret = pfq_charge(&program->charge, socket->file, size, err) ?:
	      copy_and_verify(program, address, len, err) ?:
	      pfq_sets_load(&program->verified, socket, sets, err);
	if (ret) {
		pfq_program_free(program);
		return ERR_PTR(ret);
	}
	program->verified.salt = get_random_u64();
	return program;
}

int pfq_program_charge(struct pfq_program *program, const struct pfq_program *replaced,
		       const struct file *payer, struct pfq_error *err)
{
	if (!program)
		return 0;
	return pfq_charge_insns(&program->charge, replaced ? &replaced->charge : NULL, payer,
				program->verified.nr_insns + program->verified.bpf_insns +
				(program->verified.dedups + program->verified.name_tests) *
				SCAN_INSNS, err);
}

static void disconnect(struct pfq_program *program)
{
	unsigned int i;

	for (i = 0; i < PFQ_MAX_DESTINATIONS; i++) {
		pfq_egress_destroy(program->egress[i]);
		program->egress[i] = NULL;
	}
}

int pfq_program_connect(struct pfq_program *program, struct net *net,
			struct pfq_tally __percpu *tallies, struct pfq_error *err)
{
	unsigned int i;

	for (i = 0; program && i < PFQ_MAX_DESTINATIONS; i++) {
		const struct pfq_destination *wanted = program->verified.destinations[i];
		struct pfq_egress *egress;

		egress = wanted ? pfq_egress_create(net, wanted->device, tallies, err) : NULL;
		if (IS_ERR(egress)) {
			disconnect(program);
			return PTR_ERR(egress);
		}
		program->egress[i] = egress;
	}
	return 0;
}

void pfq_program_free(struct pfq_program *program)
{
	if (!program)
		return;
	disconnect(program);
	pfq_plugin_unlink(&program->verified);
	pfq_maps_unlink(&program->verified);
	pfq_sets_unlink(&program->verified);
	kvfree(program->code);
	pfq_uncharge(&program->charge);
	kfree(program);
}

static void release(struct pfq_retired *retired)
{
	pfq_program_free(container_of(retired, struct pfq_program, retired));
}

void pfq_program_install(struct pfq_program __rcu **place, struct pfq_program *program)
{
	struct pfq_program *old = pfq_config_replace(*place, program);

	if (old)
		pfq_config_retire(&old->retired, release);
	else if (program)
		pfq_config_wait_at_unlock();
}

u32 pfq_program_copy_text(const struct pfq_program *program, char *to, u32 room)
{
	if (!program)
		return 0;
	memcpy(to, program->verified.data + program->verified.data_len,
	       min(program->code->text_len, room));
	return program->code->text_len;
}
