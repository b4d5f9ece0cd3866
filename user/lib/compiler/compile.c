// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <pfq/pfq.h>
#include <stdlib.h>

#include "../error.h"
#include "../lists/list.h"
#include "compiler.h"

struct pfq_block {
	struct pfq_block *next;
	max_align_t bytes[];
};

void *pfq_alloc(struct pfq_compiler *compiler, size_t count, size_t size)
{
	struct pfq_block *block = calloc(1, sizeof(*block) + count * size);

	if (!block) {
		compiler->error = pfq_fail(ENOMEM, "out of memory while compiling the program");
		longjmp(compiler->escape, 1);
	}
	block->next = compiler->blocks;
	compiler->blocks = block;
	return block->bytes;
}

/* An array doubles whenever its count is a power of two, so it needs no stored capacity. */
void *pfq_grow(struct pfq_compiler *compiler, void *array, size_t count, size_t size)
{
	if (count & (count - 1))
		return array;

	void *grown = pfq_alloc(compiler, count ? 2 * count : 1, size);

	return count ? memcpy(grown, array, count * size) : grown;
}

struct job {
	struct pfq_compiled *compiled;
	void (*visit)(const struct pfq_node *main, void *user);
	void *user;
};

static void run_passes(struct pfq_compiler *compiler, const struct job *job)
{
	if (setjmp(compiler->escape) != 0)
		return;

	const struct pfq_node *main = pfq_parse(compiler, pfq_lex(compiler));

	pfq_generate(compiler, main, job->compiled);
	if (job->visit && !compiler->error)
		job->visit(main, job->user);
}

static int compile(const char *text, const struct job *job)
{
	static const char byte_order_mark[] = "\xef\xbb\xbf";
	struct pfq_compiler compiler = { .text = text };

	*job->compiled = (struct pfq_compiled){ NULL, 0 };
	if (strnlen(text, PFQ_MAX_TEXT + 1) > PFQ_MAX_TEXT)
		return pfq_fail(E2BIG, "the program is longer than the limit of %u MiB",
				PFQ_MAX_TEXT >> 20);
	if (strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0)
		compiler.text += strlen(byte_order_mark);

	run_passes(&compiler, job);
	while (compiler.blocks) {
		struct pfq_block *next = compiler.blocks->next;

		free(compiler.blocks);
		compiler.blocks = next;
	}
	return compiler.error;
}

int pfq_compile(const char *text, struct pfq_compiled *compiled)
{
	return compile(text, &(struct job){ compiled, NULL, NULL });
}

int pfq_compile_tree(const char *text, void (*visit)(const struct pfq_node *main, void *user),
		     void *user)
{
	struct pfq_compiled compiled;
	const int result = compile(text, &(struct job){ &compiled, visit, user });

	free(compiled.code);
	return result;
}

int pfq_check_text(const char *text)
{
	return pfq_compile_tree(text, NULL, NULL);
}

int pfq_check_program(const char *program)
{
	struct pfq_set_content lists[PFQ_MAX_SETS] = { 0 };
	struct pfq_compiled compiled;
	const int result = pfq_compile(program, &compiled) ?: pfq_packed_read(lists, compiled.sets);

	pfq_packed_free(lists, PFQ_MAX_SETS);
	free(compiled.code);
	return result;
}
