// SPDX-License-Identifier: MIT
/* Listing goroutines. Nothing is stopped, so each is shown as of a slightly different moment. */
#include <dlfcn.h>
#include <execinfo.h>
#include <inttypes.h>
#include <pthread.h>
#include <string.h>

#include "arch/context.h"
#include "go/observe.h"
#include "go/pool.h"

#define MAX_FRAMES 64

struct walk {
	void (*visit)(const struct gmp_info *info, void *arg);
	void *arg;
	const struct gmp_g *g; /* the one being visited */
	uint32_t now;
	long count;
};

struct dump {
	struct walk walk;
	FILE *out;
	bool can_inspect;
};

static void walk_g(const struct gmp_g *g, void *arg)
{
	uint32_t status = gmp_load_acquire(&g->status);
	struct walk *walk = arg;
	uint64_t id = gmp_load_acquire(&g->id);
	bool started = g->started;
	struct gmp_g copy;
	struct gmp_info info;

	if (status == GMP_G_IDLE || status == GMP_G_DEAD)
		return;
	/* Pairs with house() in sched.c: until then, the place of the stack holds the argument. */
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	copy = *g;
	info.id = copy.id;
	info.state = status == GMP_G_RUNNABLE ? "runnable" : gmp_reason_name(copy.reason);
	gmp_task_describe(g, &info);

	/* One that is starting or ending as we look has these two in neither place. */
	gmp_fence();
	if (started && gmp_load(&g->id) == id) {
		info.creator = gmp_origin_pc(copy.stack->origin);
		info.age_s = walk->now > copy.stack->born ? walk->now - copy.stack->born : 0;
	} else if (status == GMP_G_RUNNABLE && !copy.started) {
		info.creator = gmp_origin_pc(copy.origin);
		info.age_s = gmp_origin_age(copy.origin, walk->now);
	} else {
		info.creator = NULL;
		info.age_s = 0;
	}
	walk->g = g;
	walk->count++;
	if (walk->visit)
		walk->visit(&info, walk->arg);
}

static void walk_all(struct walk *walk)
{
	walk->now = gmp_seconds_update();
	gmp_pools_each_g(walk_g, walk);
}

long gmp_each(void (*visit)(const struct gmp_info *info, void *arg), void *arg)
{
	struct walk walk = { .visit = visit, .arg = arg };
	int err = gmp_visit();

	if (err)
		return err;
	walk_all(&walk);
	gmp_unvisit();
	return walk.count;
}

/* A space and @name in quotes, with nothing left that a terminal would act on; or nothing. */
void gmp_quote(char out[4 * GMP_NAME_MAX + 4], const char *name)
{
	const unsigned char *at = (const unsigned char *)name;
	bool c1 = false; /* the second byte of U+0080 to U+009F is next */

	if (*at) {
		*out++ = ' ';
		*out++ = '"';
		for (; *at; at++) {
			bool lead = *at == 0xc2 && at[1] < 0xa0;

			if (c1 || lead || *at < ' ' || *at == 0x7f || *at == '"' || *at == '\\')
				out += snprintf(out, 5, "\\x%02x", *at);
			else
				*out++ = (char)*at;
			c1 = lead;
		}
		*out++ = '"';
	}
	*out = '\0';
}

static void print_address(FILE *out, const char *lead, const void *pc)
{
	Dl_info where = {};

	dladdr(pc, &where);
	(void)fputs(lead, out);
	if (where.dli_sname)
		(void)fprintf(out, "%s ", where.dli_sname);
	/* As addr2line takes it. */
	(void)fprintf(out, "%s+%#tx\n", where.dli_fname ?: "",
		      (const char *)pc - (const char *)where.dli_fbase);
}

static void print_g(const struct gmp_info *info, void *arg)
{
	char name[4 * GMP_NAME_MAX + 4];
	struct dump *dump = arg;
	void *frames[MAX_FRAMES];
	int i = 0, n = 0;

	if (dump->walk.g == gmp_current()) {
		n = backtrace(frames, MAX_FRAMES);
	} else if (dump->can_inspect) {
		n = gmp_inspect(dump->walk.g, info->id, frames, MAX_FRAMES);
		/* Frames up to the one that stands in for the context are the walker's. */
		while (i < n && frames[i] != gmp_ctx_backtrace_return)
			i++;
		i += i < n;
	}
	gmp_quote(name, info->name);
	(void)fprintf(dump->out, "goroutine %" PRIu64 "%s [%s], %" PRIu64 " s old:", info->id, name,
		      info->state, info->age_s);
	print_address(dump->out, " ", (void *)info->fn);
	/* A return address is just past its call, which may be the function's last instruction. */
	for (; i < n; i++)
		print_address(dump->out, "\t", (char *)frames[i] - 1);
	if (info->creator)
		print_address(dump->out, "\tcreated by ", (const char *)info->creator - 1);
}

long gmp_dump(FILE *out)
{
	static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
	struct dump dump = { .walk = { .visit = print_g, .arg = &dump }, .out = out };
	int saved = errno, err = out ? gmp_visit() : -EINVAL;

	if (err)
		return err;
	pthread_mutex_lock(&one_at_a_time);
	dump.can_inspect = gmp_inspect_begin();
	walk_all(&dump.walk);
	gmp_inspect_end();
	pthread_mutex_unlock(&one_at_a_time);
	gmp_unvisit();
	err = fflush(out) ? -errno : 0;
	errno = saved;
	return err ?: dump.walk.count;
}
