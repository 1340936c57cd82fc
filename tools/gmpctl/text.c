// SPDX-License-Identifier: MIT
/*
 * Text. A name comes from another program and may be any bytes: it is made valid
 * UTF-8 on the way in, and loses its control characters on the way to a terminal.
 */
#include <seccomp.h>
#include <stdarg.h>
#include <wchar.h>
#include <wctype.h>

#include "gmpctl.h"

#define REPLACEMENT "\xef\xbf\xbd"

void *must(void *allocated)
{
	if (!allocated)
		errx(EXIT_FAILURE, "out of memory");
	return allocated;
}

/* The length of the character at @text, or 0 if none starts there. */
static size_t decode(const char *text, size_t len, wchar_t *c)
{
	size_t n = mbrtowc(c, text, len, &(mbstate_t){ 0 });

	return n <= len && *c <= 0x10ffff ? n : 0;
}

/* A string of up to @max bytes, in which U+FFFD stands for each that is not UTF-8. */
json_t *text_json(const char *bytes, size_t max)
{
	const char *end = bytes + strnlen(bytes, max);
	char *clean = must(malloc(3 * (end - bytes) + 1)), *to = clean;
	json_t *string;
	wchar_t c;

	while (bytes < end) {
		size_t n = decode(bytes, end - bytes, &c);

		to = n ? mempcpy(to, bytes, n) : stpcpy(to, REPLACEMENT);
		bytes += n ?: 1;
	}
	string = json_stringn(clean, to - clean);
	free(clean);
	return string;
}

void print_tame(FILE *out, const char *text)
{
	const char *end = text + strlen(text);
	wchar_t c;

	while (text < end) {
		size_t n = decode(text, end - text, &c);

		if (n && !iswcntrl(c))
			fwrite(text, 1, n, out);
		else
			fputc('?', out);
		text += n ?: 1;
	}
}

const char *show_time(char out[16], int64_t ns)
{
	static const struct {
		const char *name;
		double next;
	} units[] = { { "ns", 1000 }, { "us", 1000 }, { "ms", 1000 }, { "s", 60 },
		      { "m", 60 },    { "h", 24 },    { "d", 0 } };
	double value = ns;
	size_t i = 0;

	for (; units[i].next && value >= units[i].next - 0.5; i++)
		value /= units[i].next;
	snprintf(out, 16, value < 10 ? "%.2g%s" : "%.0f%s", value, units[i].name);
	return out;
}

const char *show_count(char out[16], double count)
{
	const char *prefix = " kMGTPE";

	for (; prefix[1] && count >= (*prefix == ' ' ? 9999.5 : 999.5); prefix++)
		count /= 1000;
	if (*prefix == ' ')
		snprintf(out, 16, "%.0f", count);
	else
		snprintf(out, 16, "%.3g%c", count, *prefix);
	return out;
}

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
