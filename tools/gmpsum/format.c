// SPDX-License-Identifier: MIT
/*
 * The lines of a checksum list, read and written:
 *
 *	CHECKSUM  NAME		CHECKSUM *NAME		SHA256 (NAME) = CHECKSUM
 *	CHECKSUM NAME		as BSD's sha256 -r writes it; only read
 *
 * A backslash before a line says that its name has \\, \n and \r escapes.
 */
#include <string.h>

#include <nettle/base16.h>

#include "gmpsum.h"

#define HEX_LEN BASE16_ENCODE_LENGTH(SHA256_DIGEST_SIZE)
#define BLANKS	" \t"
#define TAG	"SHA256"

static const char escaped[] = "\\\n\r", escapes[] = "\\nr";

static bool parse_hex(const char *hex, uint8_t *digest)
{
	struct base16_decode_ctx ctx;
	size_t len;

	base16_decode_init(&ctx);
	return strspn(hex, "0123456789abcdefABCDEF") == HEX_LEN &&
	       base16_decode_update(&ctx, &len, digest, HEX_LEN, hex);
}

static char *unescape(char *name)
{
	char *to = name;

	for (const char *from = name; *from; from++) {
		const char *escape;

		if (*from != '\\') {
			*to++ = *from;
			continue;
		}
		escape = *++from ? strchr(escapes, *from) : NULL;
		if (!escape)
			return NULL;
		*to++ = escaped[escape - escapes];
	}
	*to = '\0';
	return name;
}

static char *parse_tagged(char *at, uint8_t *digest)
{
	char *name = at + (*at == ' ');

	at = strrchr(name, ')');
	if (*name++ != '(' || !at)
		return NULL;
	*at++ = '\0';
	at += strspn(at, BLANKS);
	if (*at++ != '=')
		return NULL;
	at += strspn(at, BLANKS);
	if (!parse_hex(at, digest))
		return NULL;
	at += HEX_LEN;
	return at[strspn(at, BLANKS)] ? NULL : name;
}

/* A list's first such line fixes its style, or " x" and "*x" could pass for "x". */
static char *parse_plain(char *at, struct line_style *style, uint8_t *digest)
{
	bool has_mode;

	if (!parse_hex(at, digest))
		return NULL;
	at += HEX_LEN;
	if (!strspn(at, BLANKS) || !at[1])
		return NULL;
	at++;
	has_mode = (*at == ' ' || *at == '*') && at[1];
	if (!style->known)
		*style = (struct line_style){ .known = true, .one_space = !has_mode };
	if (style->one_space)
		return at;
	return has_mode ? at + 1 : NULL;
}

/* Returns the name, inside @line, or NULL if the line is malformed. */
char *parse_line(char *line, size_t len, struct line_style *style, uint8_t *digest)
{
	char *name, *at = line + strspn(line, BLANKS);
	bool has_escapes = *at == '\\';

	/* A list written with -z would otherwise pass on the strength of its first file. */
	if (strlen(line) + 1 < len)
		return NULL;
	at += has_escapes;
	if (!strncmp(at, TAG, strlen(TAG)))
		name = parse_tagged(at + strlen(TAG), digest);
	else
		name = parse_plain(at, style, digest);
	return name && has_escapes ? unescape(name) : name;
}

/* Prints @before, @name and @after, with escapes if the name holds any of @triggers. */
static void print_line(const char *before, const char *name, const char *after,
		       const char *triggers)
{
	bool escape = strpbrk(name, triggers);

	if (output_is_terminal()) {
		progress_hide();
		if (!is_printable(name)) {
			name = quote(name);
			escape = false;
		}
	}
	if (escape)
		putchar_unlocked('\\');
	fputs_unlocked(before, stdout);
	for (; escape && *name; name++) {
		const char *special = strchr(escaped, *name);

		if (special)
			putchar_unlocked('\\');
		putchar_unlocked(special ? escapes[special - escaped] : *name);
	}
	fputs_unlocked(name, stdout);
	fputs_unlocked(after, stdout);
	putchar_unlocked(options.zero ? '\0' : '\n');
	output_line_done();
}

void print_sum(const char *name, const uint8_t *digest)
{
	const char *triggers = options.zero ? "" : escaped;
	char text[HEX_LEN + sizeof(") = ")] = "";

	if (options.tag) {
		base16_encode_update(stpcpy(text, ") = "), SHA256_DIGEST_SIZE, digest);
		print_line(TAG " (", name, text, triggers);
	} else {
		base16_encode_update(text, SHA256_DIGEST_SIZE, digest);
		strcpy(text + HEX_LEN, options.binary ? " *" : "  ");
		print_line(text, name, "", triggers);
	}
}

/* @verdict starts with its colon. */
void print_verdict(const char *name, const char *verdict)
{
	print_line("", name, verdict, "\n");
}
