// SPDX-License-Identifier: MIT
/* Options and their values. Parsing, --help and the errors all come from a command's table. */
#include <ctype.h>
#include <getopt.h>
#include <stdarg.h>

#include "gmpctl.h"

static const struct command *current;

[[noreturn]] static void usage_exit(void)
{
	fprintf(stderr, "Try 'gmpctl %s%s--help'.\n", current ? current->name : "",
		current ? " " : "");
	exit(EXIT_USAGE);
}

void usage_error(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vwarnx(format, args);
	va_end(args);
	usage_exit();
}

static void print_help(void)
{
	printf("Usage: gmpctl %s [OPTION]...%s%s\n%c%s.\n\n", current->name,
	       current->operands ? " " : "", current->operands ?: "", toupper(*current->summary),
	       current->summary + 1);
	for (const struct flag *f = current->flags; f->name; f++) {
		int width = printf("  -%c, --%s %s", f->letter, f->name, f->value ?: "");

		printf("%*s%s\n", 31 - width, "", f->help);
	}
	printf("%-31s%s\n", "  -h, --help", "show this");
	if (current->details)
		printf("\n%s", current->details);
}

/* getopt_long() has said what is wrong. */
[[noreturn]] static void list_flags(void)
{
	fprintf(stderr, "The options of %s are:", current->name);
	for (const struct flag *f = current->flags; f->name; f++)
		fprintf(stderr, " --%s%s%s,", f->name, f->value ? " " : "", f->value ?: "");
	fputs(" --help\n", stderr);
	usage_exit();
}

int command_run(const struct command *command, int argc, char **argv)
{
	struct option options[MAX_FLAGS + 1] = { { "help", no_argument, NULL, 'h' } };
	char letters[2 * MAX_FLAGS + 1] = "h", *end = letters + 1;
	const struct flag *f;
	int letter, n = 1;

	current = command;
	for (f = command->flags; f->name; f++) {
		options[n++] = (struct option){ f->name, !!f->value, NULL, f->letter };
		*end++ = f->letter;
		if (f->value)
			*end++ = ':';
	}
	argv[0] = program_invocation_short_name;
	while ((letter = getopt_long(argc, argv, letters, options, NULL)) != -1) {
		if (letter == 'h') {
			print_help();
			return EXIT_SUCCESS;
		}
		for (f = command->flags; f->name && f->letter != letter;)
			f++;
		if (!f->name)
			list_flags();
		*f->given = f->value ? optarg : "";
	}
	if (optind < argc && !command->operands) {
		warnx("%s takes no operand such as '%s'", command->name, argv[optind]);
		list_flags();
	}
	return command->run(argc - optind, argv + optind);
}

/* Letter case and space around @text do not matter. */
bool is_word(const char *text, const char *word)
{
	static const char space[] = " \t\r\n";
	size_t len = strlen(word);

	text += strspn(text, space);
	return !strncasecmp(text, word, len) && !text[len + strspn(text + len, space)];
}

long long parse_number(const char *what, const char *text, long long min, long long max)
{
	long long value;
	char *end;

	errno = 0;
	value = strtoll(text, &end, 10);
	if (errno || end == text || !is_word(end, "") || value < min || value > max)
		usage_error("%s must be a whole number from %lld to %lld, not '%s'", what, min, max,
			    text);
	return value;
}

/* Returns nanoseconds. A bare number is in @unit. */
int64_t parse_time(const char *what, const char *text, int64_t unit, int64_t min, int64_t max)
{
	static const struct {
		const char *name;
		int64_t ns;
	} units[] = { { "ns", 1 },  { "us", USEC },    { "µs", USEC },	    { "ms", MSEC },
		      { "s", SEC }, { "m", 60 * SEC }, { "min", 60 * SEC }, { "h", 3600 * SEC } };
	char *end, low[16], high[16];
	double value = strtod(text, &end);
	int64_t scale = is_word(end, "") ? unit : 0;

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (is_word(end, units[i].name))
			scale = units[i].ns;
	value = value * scale + 0.5;
	if (end == text || !(value >= min && value < max + 1.0))
		usage_error("%s must be a time from %s to %s, in us, ms, s, m or h, not '%s'", what,
			    show_time(low, min), show_time(high, max), text);
	return (int64_t)value;
}

/* Returns the place of @text in @choices, which ends with NULL. */
int parse_choice(const char *what, const char *text, const char *const *choices)
{
	for (int i = 0; choices[i]; i++)
		if (is_word(text, choices[i]))
			return i;
	fprintf(stderr, "gmpctl: %s cannot be '%s'; choose from: ", what, text);
	for (; *choices; choices++)
		fprintf(stderr, "%s%s", *choices, choices[1] ? ", " : "\n");
	usage_exit();
}

struct knobs parse_knobs(int argc, char **argv)
{
	const char *names[GMP_NR_KNOBS + 1] = { NULL };
	struct knobs knobs = {};

	for (int i = 0; i < GMP_NR_KNOBS; i++)
		names[i] = gmp_knobs[i].name;
	for (; argc--; argv++) {
		char *value = *argv, *name = strsep(&value, "=");
		int i;

		for (char *dash; (dash = strchr(name, '-'));)
			*dash = '_';
		i = parse_choice("a knob", name, names);
		if (!value)
			usage_error("write %s=VALUE as one word", names[i]);
		knobs.unset[i] = is_word(value, "default");
		knobs.set[i] = !knobs.unset[i];
		if (knobs.set[i])
			knobs.value[i] = parse_number(names[i], value, gmp_knobs[i].min,
						      gmp_knobs[i].max);
	}
	return knobs;
}
