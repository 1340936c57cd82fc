// SPDX-License-Identifier: MIT
/* Listing goroutines. Nothing is stopped, so each line is true of a slightly different moment. */
#include <dlfcn.h>
#include <inttypes.h>

#include "go/pool.h"

struct walk {
	void (*visit)(const struct gmp_info *info, void *arg);
	void *arg;
	long count;
};

static const char *const reasons[] = {
	[GMP_WHY_NONE] = "running",	   [GMP_WHY_SLEEP] = "sleep",
	[GMP_WHY_PARK] = "park",	   [GMP_WHY_JOIN] = "join",
	[GMP_WHY_CHAN_SEND] = "chan send", [GMP_WHY_CHAN_RECV] = "chan receive",
	[GMP_WHY_SELECT] = "select",	   [GMP_WHY_WAIT_GROUP] = "wait group",
	[GMP_WHY_MUTEX] = "mutex",	   [GMP_WHY_RWLOCK] = "read-write lock",
	[GMP_WHY_COND] = "condition",	   [GMP_WHY_SEMAPHORE] = "semaphore",
	[GMP_WHY_ONCE] = "once",	   [GMP_WHY_IO] = "descriptor",
	[GMP_WHY_RING] = "kernel G",
};

static void walk_g(const struct gmp_g *g, void *arg)
{
	uint32_t status = gmp_load_acquire(&g->status);
	struct walk *walk = arg;
	struct gmp_info info;

	if (status == GMP_G_IDLE || status == GMP_G_DEAD)
		return;
	info.id = gmp_load(&g->id);
	info.state = status == GMP_G_RUNNABLE ? "runnable" : reasons[gmp_load(&g->reason)];
	gmp_task_describe(g, &info);
	walk->count++;
	if (walk->visit)
		walk->visit(&info, walk->arg);
}

long gmp_each(void (*visit)(const struct gmp_info *info, void *arg), void *arg)
{
	struct walk walk = { visit, arg, 0 };
	bool plain = !gmp_this_m;
	int err = plain ? gmp_visit() : 0;

	if (err)
		return err;
	gmp_pools_each_g(walk_g, &walk);
	if (plain)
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

static void print_g(const struct gmp_info *info, void *out)
{
	char name[4 * GMP_NAME_MAX + 4];
	void *fn = (void *)info->fn;
	Dl_info where = { 0 };

	gmp_quote(name, info->name);
	(void)fprintf(out, "goroutine %" PRIu64 "%s [%s]: ", info->id, name, info->state);
	if (dladdr(fn, &where) && where.dli_saddr == fn)
		(void)fprintf(out, "%s\n", where.dli_sname);
	else /* as addr2line takes it */
		(void)fprintf(out, "%s+%#tx\n", where.dli_fname ?: "",
			      (char *)fn - (char *)where.dli_fbase);
}

void gmp_dump(FILE *out)
{
	gmp_each(print_g, out);
	(void)fflush(out);
}
