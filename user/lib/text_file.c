// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "text_file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "error.h"

#define BOM "\xef\xbb\xbf"
#define FIRST_ROOM 65536

/* The analyser does not see that @most bounds the room, or that the stream is closed. */
/* NOLINTBEGIN(clang-analyzer-*) */
static int read_all(FILE *file, const char *path, size_t most, char **text)
{
	size_t len = 0;

	do {
		const size_t room = MIN(MAX(2 * len, FIRST_ROOM), most + 1);
		char *grown = realloc(*text, room + 1);

		if (!grown)
			return pfq_fail(ENOMEM, "out of memory for %s", path);
		*text = grown;

		const size_t got = fread(grown + len, 1, room - len, file);

		if (ferror(file))
			return pfq_fail(errno, "cannot read %s: %s", path, strerror(errno));
		if (memchr(grown + len, '\0', got))
			return pfq_fail(
				EINVAL,
				"%s has NUL bytes, so it is UTF-16 or not text; save it as UTF-8",
				path);
		len += got;
		if (len > most)
			return pfq_fail(EFBIG, "%s is over the limit of %zu MiB", path, most >> 20);
	} while (!feof(file));
	(*text)[len] = '\0';
	if (strncmp(*text, BOM, strlen(BOM)) == 0)
		memmove(*text, *text + strlen(BOM), len + 1 - strlen(BOM));
	return 0;
}

int pfq_read_text(const char *path, size_t most, char **text)
{
	FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");

	*text = NULL;
	if (!file)
		return pfq_fail(errno, "cannot read %s: %s", path, strerror(errno));

	const int result = read_all(file, path, most, text);

	if (file != stdin)
		fclose(file);
	if (result < 0) {
		free(*text);
		*text = NULL;
	}
	return result;
}
/* NOLINTEND(clang-analyzer-*) */
