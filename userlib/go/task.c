// SPDX-License-Identifier: MIT
/* Spawning, joining, parking and naming: the calls that need a struct gmp_task. */
#include <string.h>

#include "go/debugger.h"
#include "go/pool.h"
#include "go/task.h"

const struct gmp_task_layout gmp_task_layout = {
	.fn = offsetof(struct gmp_task, fn),
	.name = offsetof(struct gmp_task, name),
};

/* Lets gmp_each() read the name of a goroutine that is renaming itself, or ending. */
static struct gmp_lock names_lock __aligned(GMP_CACHE_LINE);

static struct gmp_task *task_new(void)
{
	struct gmp_task *task = gmp_alloc(sizeof(*task));

	if (task)
		*task = (struct gmp_task){ .refs = 1 };
	return task;
}

void gmp_task_release(struct gmp_task *task)
{
	if (task && gmp_unref(&task->refs))
		gmp_free(task);
}

int gmp_task_own(struct gmp_task **task)
{
	struct gmp_g *g = gmp_current();

	if (!g)
		return gmp_forked(NULL) ? -ECHILD : -EPERM;
	if (!g->task)
		gmp_store_release(&g->task, task_new());
	*task = g->task;
	return *task ? 0 : -ENOMEM;
}

struct gmp_task *gmp_self(void)
{
	struct gmp_task *task;

	if (gmp_task_own(&task))
		return NULL;
	gmp_add64(&task->refs, 1);
	return task;
}

/* Cuts a long name between UTF-8 characters. */
static void name_copy(char *to, const char *name)
{
	size_t len = 0;

	/* Not by the C library, where TSan would see accesses but not the lock around them. */
	for (char c; len < GMP_NAME_MAX - 1 && (c = gmp_load(&name[len])); len++)
		gmp_store(&to[len], c);
	while (len && (name[len] & 0xc0) == 0x80)
		len--;
	to[len] = '\0';
}

static void task_main(void *arg)
{
	struct gmp_task *task = gmp_current()->task;

	task->result = task->fn(arg);
}

static bool attr_is_valid(const struct gmp_attr *attr)
{
	static const struct gmp_attr zero;

	return !(attr->flags & ~(uint64_t)(GMP_SHIELDED | GMP_WITH_PRIORITY)) &&
	       attr->priority < GMP_NR_PRIORITIES && !(attr->flags & GMP_SHIELDED && attr->scope) &&
	       gmp_stack_order(attr->stack_size) >= 0 &&
	       !memcmp(attr->reserved, zero.reserved, sizeof(zero.reserved));
}

int gmp_spawn(struct gmp_task **handle, void *(*fn)(void *), void *arg, const struct gmp_attr *attr)
{
	const struct gmp_attr a = attr ? *attr : (struct gmp_attr){};
	struct gmp_g *g = gmp_current();
	struct gmp_scope *inherited = g && !(a.flags & GMP_SHIELDED) ? g->scope : NULL;
	struct gmp_task *task;
	int err;

	if (!fn || !attr_is_valid(&a))
		return -EINVAL;
	task = task_new();
	if (!task)
		return -ENOMEM;
	task->fn = fn;
	if (a.name)
		name_copy(task->name, a.name);
	if (handle) {
		task->refs++;
		*handle = task;
	}
	err = gmp_g_start(&(struct gmp_birth){
		.fn = task_main,
		.arg = arg,
		.order = a.stack_size ? gmp_stack_order(a.stack_size) : -1,
		.priority = a.priority || a.flags & GMP_WITH_PRIORITY ? a.priority :
									gmp_get_priority(),
		.scope = a.scope ?: inherited,
		.task = task,
		.creator = __builtin_return_address(0),
	});
	if (err) {
		gmp_free(task);
		if (handle)
			*handle = NULL;
	}
	return err;
}

/* Every spawned goroutine ends here, so it only looks at the lock unless somebody has it. */
static void task_disown(struct gmp_g *g)
{
	gmp_store(&g->task, NULL);
	gmp_fence(); /* pairs with gmp_task_describe(): it sees no task, or we see its lock */
	if (unlikely(gmp_load_acquire(&names_lock.held))) {
		gmp_lock(&names_lock);
		gmp_unlock(&names_lock);
	}
}

/* The last act of a goroutine that has a task. */
void gmp_task_finish(struct gmp_g *g)
{
	struct gmp_task *task = g->task;
	struct gmp_list wake = {};
	struct gmp_m *m;

	gmp_locals_destroy(task);
	m = gmp_reenter();
	if (gmp_forked(m))
		return;
	task_disown(g);
	gmp_hb_release(&task->ended);
	gmp_lock(&task->lock);
	task->ended = true;
	gmp_waitq_claim_all(&task->joiners, 0, &wake);
	gmp_unlock(&task->lock);
	gmp_wake_all(m, &wake);
	gmp_leave(m);
	gmp_task_release(task);
}

/* Enters with the task's lock held, and releases it. */
static int task_wait(struct gmp_m **m, struct gmp_task *task, struct gmp_waitq *q, int64_t deadline,
		     enum gmp_reason reason)
{
	if (!gmp_expired(deadline))
		return gmp_waitq_wait(m, q, &task->lock, deadline, GMP_WAIT_CANCELLABLE, reason);
	gmp_unlock(&task->lock);
	return -ETIMEDOUT;
}

int gmp_join(struct gmp_task *task, void **result, int64_t deadline)
{
	struct gmp_g *g = gmp_current();
	struct gmp_m *m;
	int err = 0;

	if (!task)
		return -EINVAL;
	if (g && g->task == task)
		return -EDEADLK;
	m = gmp_enter();
	if (gmp_forked(m))
		return -ECHILD;
	gmp_lock(&task->lock);
	if (task->ended)
		gmp_unlock(&task->lock);
	else
		err = task_wait(&m, task, &task->joiners, deadline, GMP_WHY_JOIN);
	gmp_leave(m);
	if (!err)
		gmp_hb_acquire(&task->ended);
	if (!err && result)
		*result = task->result;
	return err;
}

int gmp_park(int64_t deadline)
{
	struct gmp_task *task;
	int err = gmp_task_own(&task);
	struct gmp_m *m;

	if (err)
		return err;
	m = gmp_enter();
	gmp_lock(&task->lock);
	if (task->permit) {
		task->permit = false;
		gmp_hb_acquire(&task->permit);
		gmp_unlock(&task->lock);
	} else {
		err = task_wait(&m, task, &task->parked, deadline, GMP_WHY_PARK);
	}
	gmp_leave(m);
	return err;
}

int gmp_ready(struct gmp_task *task)
{
	struct gmp_waiting *parked;
	struct gmp_m *m;

	if (!task)
		return -EINVAL;
	m = gmp_enter();
	if (gmp_forked(m))
		return -ECHILD;
	gmp_hb_release(&task->permit);
	gmp_lock(&task->lock);
	parked = gmp_waitq_claim(&task->parked, 0);
	task->permit = !parked;
	gmp_unlock(&task->lock);
	if (parked)
		gmp_wake(m, parked->waiter);
	gmp_leave(m);
	return 0;
}

int gmp_set_name(const char *name)
{
	struct gmp_task *task;
	int err = name ? gmp_task_own(&task) : -EINVAL;
	struct gmp_m *m;

	if (err)
		return err;
	m = gmp_enter();
	gmp_lock(&names_lock);
	name_copy(task->name, name);
	gmp_unlock(&names_lock);
	gmp_leave(m);
	return 0;
}

/* For @g's own thread. */
const char *gmp_task_name(const struct gmp_g *g)
{
	return g && g->task ? g->task->name : "";
}

const char *gmp_name(void)
{
	return gmp_task_name(gmp_current());
}

/* What the program asked to run. For @g's own thread, or under names_lock. */
void *gmp_task_fn(const struct gmp_g *g)
{
	const struct gmp_task *task = gmp_load_acquire(&g->task);

	return task && task->fn ? (void *)task->fn : (void *)gmp_load(&g->fn);
}

/* Fills in the name and function of any G. */
void gmp_task_describe(const struct gmp_g *g, struct gmp_info *info)
{
	struct gmp_m *m = gmp_enter();
	const struct gmp_task *task;

	gmp_lock(&names_lock);
	gmp_fence(); /* pairs with task_disown() */
	task = gmp_load_acquire(&g->task);
	name_copy(info->name, task ? task->name : "");
	info->fn = gmp_task_fn(g);
	gmp_unlock(&names_lock);
	gmp_leave(m);
}
