// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "xdp.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <errno.h>
#include <linux/if_link.h>
#include <linux/pfq.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#define MODULE "pfq"

static bool is_the_modules(int btf_fd)
{
	char name[sizeof(MODULE)] = "";
	struct bpf_btf_info info = { .name = (uintptr_t)name, .name_len = sizeof(name) };
	uint32_t size = sizeof(info);

	return bpf_obj_get_info_by_fd(btf_fd, &info, &size) == 0 && info.kernel_btf &&
	       strcmp(name, MODULE) == 0;
}

static int open_module_btf(void)
{
	uint32_t id = 0;

	while (bpf_btf_get_next_id(id, &id) == 0) {
		const int fd = bpf_btf_get_fd_by_id(id);

		if (fd >= 0 && is_the_modules(fd))
			return fd;
		if (fd >= 0)
			close(fd);
	}
	return -errno;
}

static int find_kfunc(void)
{
	struct btf *kernel = btf__parse_raw("/sys/kernel/btf/vmlinux");
	struct btf *module =
		kernel ? btf__parse_raw_split("/sys/kernel/btf/" MODULE, kernel) : NULL;
	const int id =
		module ? btf__find_by_name_kind(module, PFQ_XDP_KFUNC, BTF_KIND_FUNC) : -errno;

	btf__free(module);
	btf__free(kernel);
	return id;
}

static int load_with(int btf_fd, int kfunc)
{
	const int btf_fds[] = { 0, btf_fd }; /* the first place stands for the kernel's own */
	const struct bpf_insn insns[] = {
		{ .code = BPF_JMP | BPF_CALL,
		  .src_reg = BPF_PSEUDO_KFUNC_CALL,
		  .off = 1,
		  .imm = kfunc },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	struct bpf_prog_load_opts opts = { .sz = sizeof(opts),
					   .expected_attach_type = BPF_XDP,
					   .prog_flags = BPF_F_XDP_HAS_FRAGS,
					   .fd_array = btf_fds };

	return bpf_prog_load(BPF_PROG_TYPE_XDP, MODULE, "Dual MIT/GPL", insns,
			     sizeof(insns) / sizeof(*insns), &opts);
}

static int load_program(void)
{
	const int btf_fd = open_module_btf();

	if (btf_fd < 0)
		return btf_fd;

	const int kfunc = find_kfunc();
	const int result = kfunc < 0 ? kfunc : load_with(btf_fd, kfunc);

	close(btf_fd);
	return result;
}

int pfq_xdp_attach(int ifindex)
{
	const struct bpf_link_create_opts opts = { .sz = sizeof(opts),
						   .flags = XDP_FLAGS_DRV_MODE };
	const int program = load_program();

	if (program < 0)
		return program;

	const int link = bpf_link_create(program, ifindex, BPF_XDP, &opts);

	close(program);
	return link;
}
