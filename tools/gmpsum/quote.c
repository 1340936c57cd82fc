// SPDX-License-Identifier: MIT
/*
 * File names for people to read, spelled as coreutils spells them in messages: in
 * a form that a shell takes back, with nothing that a terminal would act on.
 */
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#include "gmpsum.h"

#define SHELL_SPECIAL "!\"$&()*;<=>?[\\^`|"

/* The bytes in the character at @s, or 0 if it is not printable. */
static size_t printable_len(const char *s)
{
	static bool have_locale;
	mbstate_t state = {};
	size_t len;
	wchar_t c;

	if ((unsigned char)*s < 0x80)
		return *s >= ' ' && *s != 0x7f;
	/* Not at start-up, which it would slow for every user. */
	if (!have_locale)
		setlocale(LC_CTYPE, "");
	have_locale = true;
	len = mbrtowc(&c, s, strnlen(s, MB_CUR_MAX), &state);
	return len <= MB_CUR_MAX && iswprint(c) ? len : 0;
}

bool is_printable(const char *name)
{
	size_t len;

	while ((len = printable_len(name)))
		name += len;
	return !*name;
}

static bool is_word(const char *name)
{
	return !strchr("#~", *name) && !strpbrk(name, SHELL_SPECIAL " ':") && strcmp(name, "{") &&
	       strcmp(name, "}") && is_printable(name);
}

static bool suits_double_quotes(const char *name)
{
	return strchr(name, '\'') && !strpbrk(name, SHELL_SPECIAL "{}") &&
	       !strpbrk(name + 1, "#~") && is_printable(name);
}

static void single_quote(FILE *out, const char *name)
{
	bool in_escapes = false;

	fputc('\'', out);
	while (*name) {
		size_t len = printable_len(name);

		if (*name == '\'')
			fputs("'\\''", out);
		else if (len)
			fprintf(out, "%s%.*s", in_escapes ? "''" : "", (int)len, name);
		else if (*name >= '\a' && *name <= '\r')
			fprintf(out, "%s\\%c", in_escapes ? "" : "'$'", "abtnvfr"[*name - '\a']);
		else
			fprintf(out, "%s\\%03o", in_escapes ? "" : "'$'", (unsigned char)*name);
		in_escapes = !len;
		name += len ?: 1;
	}
	fputc('\'', out);
}

/* The result lasts until the next call. */
const char *quote(const char *name)
{
	static char *text;
	size_t size;
	FILE *out;

	if (is_word(name))
		return name;
	free(text);
	out = must(open_memstream(&text, &size));
	if (suits_double_quotes(name))
		fprintf(out, "\"%s\"", name);
	else
		single_quote(out, name);
	fclose(out);
	return must(text);
}
