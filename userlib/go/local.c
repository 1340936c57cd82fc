// SPDX-License-Identifier: MIT
/* Goroutine-local storage: a list on the goroutine's task, as few have more than a key or two. */
#include "go/task.h"

/* As with threads, destructors that keep storing values are given up on. */
#define DESTROY_ROUNDS 4

struct gmp_local {
	struct gmp_local *next;
	const struct gmp_key *key;
	void *value;
};

static struct gmp_local *local_find(const struct gmp_task *task, const struct gmp_key *key)
{
	struct gmp_local *local = task ? task->locals : NULL;

	while (local && local->key != key)
		local = local->next;
	return local;
}

int gmp_local_set(const struct gmp_key *key, void *value)
{
	struct gmp_task *task;
	int err = key ? gmp_task_own(&task) : -EINVAL;
	struct gmp_local *local;

	if (err)
		return err;
	local = local_find(task, key);
	if (!local) {
		local = gmp_alloc(sizeof(*local));
		if (!local)
			return -ENOMEM;
		local->key = key;
		local->next = task->locals;
		task->locals = local;
	}
	local->value = value;
	return 0;
}

void *gmp_local_get(const struct gmp_key *key)
{
	struct gmp_g *g = gmp_current();
	struct gmp_local *local = local_find(g ? g->task : NULL, key);

	return local ? local->value : NULL;
}

void gmp_locals_destroy(struct gmp_task *task)
{
	for (int round = 0; task->locals; round++) {
		struct gmp_local *local = task->locals, *next;

		for (task->locals = NULL; local; local = next) {
			next = local->next;
			if (local->value && local->key->destroy && round < DESTROY_ROUNDS)
				local->key->destroy(local->value);
			gmp_free(local);
		}
	}
}
