// SPDX-License-Identifier: MIT
/* gmpctl trace: when to begin and end. trace.h has the design. */
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "trace.h"

#define COLLECT_MS 20
#define MAX_TIME   (24 * 3600 * SEC)

static struct selection selection;
static const char *duration_given, *output_given, *buffer_given, *limit_given;

struct session {
	struct recording recording;
	struct nl_sock *watch;
	int signals;
	sigset_t old_mask;
	pid_t child;
	int child_status;
	bool missed; /* some schedulers, whose events will be left out */
};

static void take_signals(struct session *s)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGHUP);
	sigaddset(&set, SIGCHLD);
	sigprocmask(SIG_BLOCK, &set, &s->old_mask);
	s->signals = signalfd(-1, &set, SFD_CLOEXEC);
	if (s->signals < 0)
		err(EXIT_FAILURE, "signalfd");
}

/* Returns whether it ends the recording. */
static bool read_signal(struct session *s)
{
	struct signalfd_siginfo info;

	if (read(s->signals, &info, sizeof(info)) < 0 || info.ssi_signo != SIGCHLD)
		return true;
	return s->child && waitpid(s->child, &s->child_status, WNOHANG) == s->child;
}

static void start_child(struct session *s, char **argv)
{
	posix_spawnattr_t attr;

	posix_spawnattr_init(&attr);
	posix_spawnattr_setsigmask(&attr, &s->old_mask);
	posix_spawnattr_setflags(&attr, POSIX_SPAWN_SETSIGMASK);
	errno = posix_spawnp(&s->child, argv[0], NULL, &attr, argv, environ);
	if (errno)
		err(EXIT_FAILURE, "cannot run %s", argv[0]);
}

static void add_selected(const json_t *scheds)
{
	json_t *sched;

	for_each_item(sched, scheds)
		if (json_object_get(sched, "kind") && is_selected(&selection, sched))
			subjects_add(sched);
}

static void read_events(struct session *s)
{
	json_t *events = watch_read(s->watch), *event;

	add_selected(events);
	for_each_item(event, events)
		s->missed |= !strcmp(str(event, "event"), "lost");
	json_decref(events);
}

static void record_until(struct session *s, int64_t deadline)
{
	struct pollfd fds[] = { { watch_fd(s->watch), POLLIN, 0 }, { s->signals, POLLIN, 0 } };
	int64_t left;

	while ((left = deadline - gmp_now()) > 0) {
		poll(fds, 2, left < COLLECT_MS * MSEC ? (int)(left / MSEC) + 1 : COLLECT_MS);
		if (fds[0].revents)
			read_events(s);
		else if (fds[1].revents && read_signal(s))
			break;
		record_collect(&s->recording);
		if (s->recording.room < s->recording.page_size) {
			warnx("the recording has reached --limit, and ends here");
			break;
		}
	}
	record_stop(&s->recording);
	while (poll(fds, 1, 0) > 0)
		read_events(s);
	/* The writing may be long, and there is nothing left to clean up. */
	sigprocmask(SIG_SETMASK, &s->old_mask, NULL);
}

/* An earlier trace of that name is left as it is until there is a new one. */
static FILE *output_open(const char *path)
{
	FILE *out = strcmp(path, "-") ? fopen(path, "ae") : stdout;

	if (!out)
		err(EXIT_FAILURE, "cannot write %s", path);
	return out;
}

static int report(const struct session *s, const char *path, size_t events)
{
	const struct recording *r = &s->recording;
	char span[16];

	warnx("%zu events over %s in %s; %" PRIu64 " lost%s", events,
	      show_time(span, r->end - r->start), path, r->lost,
	      !r->lost		     ? "" :
	      r->room < r->page_size ? ": raise --limit" :
				       ": raise --buffer");
	if (s->missed)
		warnx("schedulers came and went too fast; some are left out");
	if (s->child_status)
		warnx("the command failed");
	return s->child_status ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int run(int argc, char **argv)
{
	const char *path = output_given ?: "gmpsched-trace.json";
	int64_t duration = argc && !duration_given ? MAX_TIME :
						     parse_time("--duration", duration_given ?: "5",
								SEC, MSEC, MAX_TIME);
	size_t buffer = parse_number("--buffer", buffer_given ?: "8", 1, 1024) << 20;
	size_t limit = parse_number("--limit", limit_given ?: "256", 1, 65536) << 20;
	struct session s = {};
	json_t *ladders;
	size_t events;
	FILE *out;

	json_decref(read_scheds(&selection, 0));
	take_signals(&s);
	record_start(&s.recording, buffer, limit);
	out = output_open(path);
	s.watch = watch_open();
	add_selected(read_scheds(&selection, WITH_PS | WITH_MS | MAY_BE_EMPTY));
	ladders = read_objects(GMP_CMD_GET_LADDER);
	if (argc)
		start_child(&s, argv);
	else
		warnx("recording; Ctrl-C ends it early");
	record_until(&s, s.recording.start + duration);
	subjects_name_stayers();

	if (out != stdout && ftruncate(fileno(out), 0) && errno != EINVAL)
		err(EXIT_FAILURE, "cannot write %s", path);
	events = timeline_write(out, &s.recording, ladders);
	if (fflush(out) || ferror(out))
		err(EXIT_FAILURE, "cannot write %s", path);
	return report(&s, path, events);
}

const struct command trace_command = {
	.name = "trace",
	.operands = "[-- COMMAND [ARGUMENT]...]",
	.summary = "record a timeline for Perfetto",
	.details = "With a COMMAND, this runs it and records until it exits. It needs root.\n"
		   "The file is Chrome trace JSON, and about one and a half times the recording.\n",
	.flags = {
		{ "duration", 'd', "SECONDS", "how long to record (5)", &duration_given },
		{ "output", 'o', "FILE", "or '-' (gmpsched-trace.json)", &output_given },
		SELECTION_FLAGS(selection),
		{ "buffer", 'b', "MIB", "the kernel's buffer, for each CPU (8)", &buffer_given },
		{ "limit", 'l', "MIB", "stop when this much is recorded (256)", &limit_given },
	},
	.run = run,
};
