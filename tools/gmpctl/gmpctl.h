/* SPDX-License-Identifier: MIT */
/*
 * gmpctl: a file for each command, around one model. netlink.c turns the module's
 * messages into JSON objects by the table in fields.c, and each command prints
 * those in its own way, so a new attribute is one more row in that table.
 *
 * A failure ends the program with a message; no caller checks for one.
 */
#ifndef GMPCTL_H
#define GMPCTL_H

#include <err.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

#include <gmpuser.h>

#include <gmpsched/decide.h>
#include <gmpsched/netlink.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#define USEC 1000LL
#define MSEC 1000000LL
#define SEC  1000000000LL

#define EXIT_USAGE 2

/* main.c and options.c: the command line */

struct flag {
	const char *name;
	char letter;
	const char *value; /* what --help calls it; NULL if it takes none */
	const char *help;
	const char **given; /* set to the value, or to "" */
};

#define MAX_FLAGS 8

struct command {
	const char *name;
	const char *operands; /* for --help; NULL if there are none */
	const char *summary;
	const char *details;
	struct flag flags[MAX_FLAGS];
	int (*run)(int argc, char **argv); /* gets the operands */
};

extern const struct command stat_command, top_command, procs_command, pstate_command,
	policy_command, replay_command, events_command, metrics_command, trace_command,
	goroutines_command, doctor_command;

/* Which schedulers a command is about: all, unless one of these was given. */
struct selection {
	const char *pid, *sched;
};

#define SELECTION_FLAGS(s)                                                        \
	{ "pid", 'p', "PID", "only that process's schedulers", &(s).pid },        \
	{                                                                         \
		"sched", 's', "ID", "only the scheduler with that id", &(s).sched \
	}

int command_run(const struct command *command, int argc, char **argv);
[[noreturn, gnu::format(printf, 1, 2)]] void usage_error(const char *format, ...);
bool is_word(const char *text, const char *word);
long long parse_number(const char *what, const char *text, long long min, long long max);
int64_t parse_time(const char *what, const char *text, int64_t unit, int64_t min, int64_t max);
int parse_choice(const char *what, const char *text, const char *const *choices);

/* KNOB=VALUE operands. */
struct knobs {
	bool set[GMP_NR_KNOBS], unset[GMP_NR_KNOBS];
	uint32_t value[GMP_NR_KNOBS];
};

struct knobs parse_knobs(int argc, char **argv);

void *must(void *allocated);

/* fields.c: the model */

enum field_type {
	FIELD_NONE,
	FIELD_U32,
	FIELD_U64,
	FIELD_STRING,
	FIELD_HISTOGRAM,
	FIELD_LADDER,
	FIELD_POLICY,
	FIELD_PROCS_RECORD,
	FIELD_PSTATE_RECORD,
};

struct field {
	const char *key;
	enum field_type type;
	const char *metric; /* or NULL */
	const char *help;
};

extern const struct field fields[GMP_NR_ATTRS];

json_t *field_value(const struct field *field, const void *data, size_t len);

static inline json_int_t num(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static inline const char *str(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

#define for_each_item(item, array) \
	for (size_t item##_at = 0; ((item) = json_array_get(array, item##_at)); item##_at++)

/* histogram.c */

int64_t histogram_bound(size_t bucket);
int64_t histogram_quantile(const json_t *now, const json_t *before, double quantile);

/* decisions.c: policies and records, to JSON and back */

json_t *policy_json(const struct gmp_policy *policy);
json_t *procs_record_json(const struct gmp_procs_record *record);
json_t *pstate_record_json(const struct gmp_pstate_record *record);
const char *procs_record_parse(const json_t *event, struct gmp_procs_record *record);
const char *pstate_record_parse(const json_t *event, struct gmp_pstate_record *record);

/* netlink.c */

struct nl_msg;
struct nl_sock;

int module_connect(void);
struct nl_msg *request_new(enum gmp_cmd cmd);
void request_put_number(struct nl_msg *request, enum gmp_nl_attr attr, uint64_t value);
void request_put_string(struct nl_msg *request, enum gmp_nl_attr attr, const char *value);
void request_put_knobs(struct nl_msg *request, const struct knobs *knobs);
void request_send(struct nl_msg *request, const char *what);
json_t *request_read(struct nl_msg *request);
json_t *read_objects(enum gmp_cmd cmd);

struct nl_sock *watch_open(void);
int watch_fd(const struct nl_sock *watch);
json_t *watch_read(struct nl_sock *watch);

/* scheds.c */

#define WITH_PS	     1U
#define WITH_MS	     2U
#define MAY_BE_EMPTY 4U

json_t *read_scheds(const struct selection *selection, unsigned int flags);
bool is_selected(const struct selection *selection, const json_t *sched);
json_t *find_by(const json_t *sorted, const char *key, json_int_t value);
void print_heading(FILE *out, const json_t *sched);

/* text.c */

json_t *text_json(const char *bytes, size_t max);
void print_tame(FILE *out, const char *text);
const char *show_time(char out[16], int64_t ns);
const char *show_count(char out[16], double count);
void print_fields(const char *lead, const json_t *object);
void print_json(const json_t *value, size_t flags);

/* screen.c */

void screen_run(char *(*next_frame)(void *arg), void *arg, int64_t interval);

/* host.c */

const char *syscall_name(long nr);
__attribute__((format(printf, 1, 2))) char *read_file(const char *path, ...);

#endif
