// SPDX-License-Identifier: MIT
/*
 * Recording in a tracefs instance of our own, which leaves other tracers alone.
 *
 * An instance outlives its maker, and one left behind would slow every goroutine
 * on the machine. So a janitor process removes it when we end, however we do.
 */
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <tracefs.h>
#include <unistd.h>

#include "trace.h"

#define INSTANCE_PREFIX "gmpctl-"

const char *const kind_names[NR_KINDS] = {
	[EV_P_STATUS] = "gmp_p_status", [EV_M_STATE] = "gmp_m_state", [EV_HANDOFF] = "gmp_handoff",
	[EV_PREEMPT] = "gmp_preempt",	[EV_BLOCK] = "gmp_block",     [EV_UNBLOCK] = "gmp_unblock",
	[EV_STEAL] = "gmp_steal",	[EV_PSTATE] = "gmp_pstate",   [EV_BATCH] = "gmp_batch",
};

static pid_t janitor;
static int lifeline; /* its closing tells the janitor */

[[noreturn]] static void janitor_main(const char *path, int from_parent)
{
	sigset_t all;
	char byte;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	dup2(from_parent, STDIN_FILENO);
	closefrom(STDIN_FILENO + 1);
	while (read(STDIN_FILENO, &byte, 1) > 0)
		;
	/* The parent's files close in no particular order, and an open one keeps it busy. */
	for (int i = 0; rmdir(path) && errno == EBUSY && i < 1000; i++)
		gmp_sleep(10 * MSEC);
	_exit(0);
}

static void janitor_start(const char *name)
{
	char *path;
	int ends[2];

	if (asprintf(&path, "%s/instances/%s", tracefs_tracing_dir(), name) < 0 ||
	    pipe2(ends, O_CLOEXEC))
		err(EXIT_FAILURE, "cannot make a pipe");
	janitor = fork();
	if (janitor < 0)
		err(EXIT_FAILURE, "cannot fork");
	if (!janitor)
		janitor_main(path, ends[0]);
	close(ends[0]);
	lifeline = ends[1];
	free(path);
}

/* One whose maker is in another pid namespace is safe too: it is busy. */
char *record_find_stale(void)
{
	char **names = tracefs_instances("^" INSTANCE_PREFIX "[0-9]*-[0-9]*$"), *stale = NULL;

	for (char **name = names; name && *name && !stale; name++) {
		pid_t maker = (pid_t)strtol(*name + strlen(INSTANCE_PREFIX), NULL, 10);

		if (kill(maker, 0) && errno == ESRCH &&
		    asprintf(&stale, "%s/instances/%s", tracefs_tracing_dir(), *name) < 0)
			stale = NULL;
	}
	tracefs_list_free(names);
	return stale;
}

static void configure(const struct recording *r, const char *file, const char *value)
{
	if (tracefs_instance_file_write(r->instance, file, value) < 0)
		err(EXIT_FAILURE, "cannot set the trace's %s to %s", file, value);
}

static void instance_create(struct recording *r)
{
	char name[64], *stale;

	if (!tracefs_tracing_dir() || !tracefs_dir_exists(NULL, "instances"))
		errx(EXIT_FAILURE, "cannot use tracefs: %s",
		     geteuid() ? "run this as root" : "try 'gmpctl doctor'");
	/* That happens when the janitor is killed too. */
	while ((stale = record_find_stale()) && !rmdir(stale))
		free(stale);
	free(stale);

	/* A pid alone may be in use in another namespace. */
	snprintf(name, sizeof(name), INSTANCE_PREFIX "%d-%" PRId64, getpid(), gmp_now());
	janitor_start(name);
	r->instance = tracefs_instance_create(name);
	if (!r->instance)
		err(EXIT_FAILURE, "cannot make a tracefs instance");
}

static void open_cpus(struct recording *r)
{
	char path[64];

	r->nr_cpus = (int)sysconf(_SC_NPROCESSORS_CONF);
	r->page_size = sysconf(_SC_PAGESIZE);
	r->cpus = must(calloc(r->nr_cpus, sizeof(*r->cpus)));
	for (int cpu = 0; cpu < r->nr_cpus; cpu++) {
		snprintf(path, sizeof(path), "per_cpu/cpu%d/trace_pipe_raw", cpu);
		r->cpus[cpu].fd = tracefs_instance_file_open(r->instance, path,
							     O_RDONLY | O_NONBLOCK | O_CLOEXEC);
		if (r->cpus[cpu].fd < 0 && errno != ENOENT && errno != ENODEV)
			err(EXIT_FAILURE, "cannot open the trace of CPU %d", cpu);
	}
}

/* @buffer is each CPU's in the kernel, and @limit is for what we keep; both in bytes. */
void record_start(struct recording *r, size_t buffer, size_t limit)
{
	char kib[24];

	*r = (struct recording){ .room = limit };
	instance_create(r);
	snprintf(kib, sizeof(kib), "%zu", buffer >> 10);
	configure(r, "tracing_on", "0");
	configure(r, "trace_clock", "mono"); /* the clock of programs' own records */
	configure(r, "options/overwrite", "0");
	configure(r, "buffer_size_kb", kib);
	open_cpus(r);
	for (int kind = 0; kind < NR_KINDS; kind++) {
		char enable[64];

		r->formats[kind] = tracefs_event_file_read(r->instance, "gmpsched",
							   kind_names[kind], "format", NULL);
		if (!r->formats[kind])
			errx(EXIT_FAILURE, "the module has no tracepoint %s", kind_names[kind]);
		snprintf(enable, sizeof(enable), "events/gmpsched/%s/enable", kind_names[kind]);
		configure(r, enable, "1");
	}
	r->start = gmp_now();
	configure(r, "tracing_on", "1");
}

/* False if there was none, or is no room. */
static bool collect_page(struct recording *r, struct pages *pages)
{
	if (pages->fd < 0 || r->room < r->page_size)
		return false;
	if (pages->len == pages->size) {
		pages->size = 2 * pages->size + 64 * r->page_size;
		pages->data = must(realloc(pages->data, pages->size));
	}
	if (read(pages->fd, pages->data + pages->len, r->page_size) != (ssize_t)r->page_size)
		return false;
	pages->len += r->page_size;
	r->room -= r->page_size;
	return true;
}

/* A figure from a CPU's "stats". @key begins its line. */
static uint64_t cpu_stat(const struct recording *r, int cpu, const char *key)
{
	const char *text = read_file("%s/instances/%s/per_cpu/cpu%d/stats", tracefs_tracing_dir(),
				     tracefs_instance_get_name(r->instance), cpu);

	while (text && strncmp(text, key, strlen(key)))
		text = strchr(text, '\n') ? strchr(text, '\n') + 1 : NULL;
	return text ? strtoull(text + strlen(key), NULL, 10) : 0;
}

/* Takes only what has filled whole pages. To chase the writer would spend a page on each event. */
void record_collect(struct recording *r)
{
	for (int cpu = 0; cpu < r->nr_cpus; cpu++) {
		uint64_t full = cpu_stat(r, cpu, "bytes:") / r->page_size;

		while (full-- && collect_page(r, &r->cpus[cpu]))
			;
	}
}

void record_stop(struct recording *r)
{
	configure(r, "tracing_on", "0");
	r->end = gmp_now();
	for (int cpu = 0; cpu < r->nr_cpus; cpu++) {
		while (collect_page(r, &r->cpus[cpu]))
			;
		/* Entries remain if we have run out of room. */
		r->lost += cpu_stat(r, cpu, "entries:") + cpu_stat(r, cpu, "overrun:") +
			   cpu_stat(r, cpu, "commit overrun:") +
			   cpu_stat(r, cpu, "dropped events:");
		if (r->cpus[cpu].fd >= 0)
			close(r->cpus[cpu].fd);
	}
	tracefs_instance_free(r->instance);
	close(lifeline);
	waitpid(janitor, NULL, 0);
}
