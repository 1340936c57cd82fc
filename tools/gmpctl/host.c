// SPDX-License-Identifier: MIT
/* What this machine says of itself: the names of its system calls, and its small files. */
#include <seccomp.h>
#include <stdarg.h>

#include "gmpctl.h"

const char *syscall_name(long nr)
{
	static const char *names[1024];

	if (nr < 0 || nr >= (long)ARRAY_SIZE(names))
		return "?";
	if (!names[nr])
		names[nr] = seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, (int)nr) ?: "?";
	return names[nr];
}

/* A text file's contents, less a final newline, until the next call; or NULL. */
char *read_file(const char *path, ...)
{
	static char *text;
	static size_t size;
	char name[4096];
	va_list args;
	ssize_t len;
	FILE *file;

	va_start(args, path);
	vsnprintf(name, sizeof(name), path, args);
	va_end(args);
	file = fopen(name, "re");
	if (!file)
		return NULL;
	len = getdelim(&text, &size, '\0', file);
	fclose(file);
	if (len > 0 && text[len - 1] == '\n')
		text[len - 1] = '\0';
	return len > 0 ? text : NULL;
}
