// SPDX-License-Identifier: MIT
/*
 * Cancellation. Scopes form a tree; each knows the waits in progress in it.
 * Goroutines outside any scope pay nothing for this.
 *
 * One lock for each tree guards its shape and its cancelled flags, so cancelling
 * can walk it without recursion. Waits take only their own scope's lock, which
 * nests inside.
 */
#include "go/wait.h"

struct gmp_scope {
	uint64_t refs; /* the handle, its goroutines, and its children */
	struct gmp_scope *root, *parent;
	struct gmp_scope *child, *next, **prevp; /* root->tree_lock */
	struct gmp_lock tree_lock;
	struct gmp_lock lock;
	bool cancelled;		/* written under both locks */
	struct gmp_waitq waits; /* lock */
};

struct gmp_scope *gmp_scope_new(void)
{
	struct gmp_scope *scope = gmp_alloc(sizeof(*scope));
	struct gmp_g *g = gmp_current();
	struct gmp_scope *parent = g ? g->scope : NULL;
	struct gmp_m *m;

	if (!scope)
		return NULL;
	*scope = (struct gmp_scope){ .refs = 1,
				     .root = parent ? parent->root : scope,
				     .parent = parent };
	if (!parent)
		return scope;

	gmp_scope_get(parent);
	m = gmp_enter();
	gmp_lock(&scope->root->tree_lock);
	scope->cancelled = parent->cancelled;
	gmp_chain_add(&parent->child, scope);
	gmp_unlock(&scope->root->tree_lock);
	gmp_leave(m);
	return scope;
}

void gmp_scope_get(struct gmp_scope *scope)
{
	gmp_add64(&scope->refs, 1);
}

void gmp_scope_free(struct gmp_scope *scope)
{
	if (gmp_forked(gmp_this_m))
		return;
	while (scope && gmp_unref(&scope->refs)) {
		struct gmp_scope *parent = scope->parent;

		if (parent) {
			struct gmp_m *m = gmp_enter();

			gmp_lock(&scope->root->tree_lock);
			gmp_chain_remove(scope);
			gmp_unlock(&scope->root->tree_lock);
			gmp_leave(m);
		}
		gmp_free(scope);
		scope = parent;
	}
}

/* The scope after @scope and all beneath it, in a walk of @top's subtree. */
static struct gmp_scope *skip_subtree(struct gmp_scope *scope, const struct gmp_scope *top)
{
	while (scope != top && !scope->next)
		scope = scope->parent;
	return scope == top ? NULL : scope->next;
}

int gmp_scope_cancel(struct gmp_scope *top)
{
	struct gmp_list wake = {};
	struct gmp_m *m;

	if (!top)
		return -EINVAL;
	m = gmp_enter();
	if (gmp_forked(m))
		return -ECHILD;
	gmp_lock(&top->root->tree_lock);
	for (struct gmp_scope *scope = top; scope;) {
		bool descend = !scope->cancelled && scope->child;

		gmp_hb_release(scope);
		gmp_lock(&scope->lock);
		gmp_store(&scope->cancelled, true);
		gmp_waitq_claim_all(&scope->waits, -ECANCELED, &wake);
		gmp_unlock(&scope->lock);
		scope = descend ? scope->child : skip_subtree(scope, top);
	}
	gmp_unlock(&top->root->tree_lock);
	gmp_wake_all(m, &wake);
	gmp_leave(m);
	return 0;
}

int gmp_cancelled(void)
{
	struct gmp_g *g = gmp_current();

	if (gmp_forked(gmp_this_m))
		return -ECHILD;
	if (!g || !g->scope || !gmp_load(&g->scope->cancelled))
		return 0;
	gmp_hb_acquire(g->scope);
	return -ECANCELED;
}

bool gmp_scope_watch(struct gmp_waiter *w, struct gmp_waiting *place)
{
	struct gmp_scope *scope = w->scope;
	bool live;

	gmp_lock(&scope->lock);
	live = !scope->cancelled;
	if (live)
		gmp_waitq_add(&scope->waits, place, w);
	else
		gmp_hb_acquire(scope);
	gmp_unlock(&scope->lock);
	return live;
}

void gmp_scope_unwatch(struct gmp_waiter *w, struct gmp_waiting *place)
{
	gmp_lock(&w->scope->lock);
	gmp_waitq_remove(&w->scope->waits, place);
	gmp_unlock(&w->scope->lock);
}
