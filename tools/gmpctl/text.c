// SPDX-License-Identifier: MIT
/*
 * Text. A name comes from another program and may be any bytes: it is made valid
 * UTF-8 on the way in, and loses its control characters on the way to a terminal.
 */
#include <wchar.h>
#include <wctype.h>

#include "gmpctl.h"

#define REPLACEMENT "\xef\xbf\xbd"

/* The length of the character at @text, or 0 if none starts there. */
static size_t decode(const char *text, size_t len, wchar_t *c)
{
	size_t n = mbrtowc(c, text, len, &(mbstate_t){});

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

static void print_word(const json_t *string)
{
	const char *text = json_string_value(string);
	char *escaped = !*text || strpbrk(text, " \"") ? json_dumps(string, JSON_ENCODE_ANY) : NULL;

	print_tame(stdout, escaped ?: text);
	free(escaped);
}

/* A line of key=value, for those members of @object that are numbers or strings. */
void print_fields(const char *lead, const json_t *object)
{
	const char *key, *gap = *lead ? " " : "";
	json_t *value;

	fputs(lead, stdout);
	json_object_foreach((json_t *)object, key, value) {
		if (!json_is_integer(value) && !json_is_string(value))
			continue;
		printf("%s%s=", gap, key);
		if (json_is_string(value))
			print_word(value);
		else
			printf("%lld", json_integer_value(value));
		gap = " ";
	}
	putchar('\n');
}

/* In ASCII, since it may be going to a terminal. */
void print_json(const json_t *value, size_t flags)
{
	json_dumpf(value, stdout, flags | JSON_ENSURE_ASCII);
	putchar('\n');
}
