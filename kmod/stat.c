// SPDX-License-Identifier: GPL-2.0
/*
 * /proc/gmpsched/stat, and the readings that it shares with netlink. Reading takes
 * no lock that a running scheduler needs, so the numbers on one line may be from
 * slightly different moments.
 */
#include <linux/cred.h>
#include <linux/pid_namespace.h>
#include <linux/seq_file.h>

#include "pstate/pstate.h"
#include "sched.h"
#include "stat.h"

static struct proc_dir_entry *entry;

bool gmp_sched_visible(const struct gmp_sched *s, kuid_t reader)
{
	return !s->mm || uid_eq(reader, s->uid) || uid_eq(reader, GLOBAL_ROOT_UID);
}

unsigned int gmp_sched_nr_idle(const struct gmp_sched *s)
{
	const struct gmp_p *p;
	unsigned int idle = 0;

	gmp_for_each_p(p, s)
		idle += READ_ONCE(p->status) == GMP_P_IDLE;
	return idle;
}

void gmp_p_read(const struct gmp_p *p, struct gmp_p_stat *st)
{
	const struct gmp_p_shared *ps = p->shared;
	u64 now = ktime_get_ns(), age = now - p->sched->born;

	st->status = READ_ONCE(p->status);
	st->cpu = READ_ONCE(p->cpu);
	st->rung = gmp_pstate_rung(st->cpu);
	st->runq = gmp_runq_len(&ps->runq) + !!READ_ONCE(ps->runq.next);
	st->switches = READ_ONCE(ps->switches);
	st->completed = READ_ONCE(ps->completed) + atomic64_read(&p->completed_astray);
	st->steals = READ_ONCE(ps->steals);
	st->handoffs = READ_ONCE(ps->handoffs);
	st->preempts = READ_ONCE(ps->preempts);
	st->busy_ns = min(gmp_p_busy_ns(ps, now), age);
	st->idle_ns = age - st->busy_ns;
}

static void show_p(struct seq_file *seq, const struct gmp_p *p)
{
	const u16 *place = p->shared->place;
	struct gmp_p_stat st;

	gmp_p_read(p, &st);
	seq_printf(seq, "P%u cpu=%d status=%s ", p->id, st.cpu, gmp_p_status_name(st.status));
	if (st.rung < 0)
		seq_puts(seq, "pstate=none");
	else
		seq_printf(seq, "pstate=P%d", st.rung);
	seq_printf(seq, " runq=%u completed=%llu steals=%llu handoffs=%llu preempts=%llu", st.runq,
		   st.completed, st.steals, st.handoffs, st.preempts);
	seq_printf(seq, " core=%u cluster=%u cache=%u node=%u memnode=%d\n",
		   READ_ONCE(place[GMP_LEVEL_CORE]), READ_ONCE(place[GMP_LEVEL_CLUSTER]),
		   READ_ONCE(place[GMP_LEVEL_CACHE]), READ_ONCE(place[GMP_LEVEL_NODE]),
		   gmp_p_memory_node(p));
}

static int stat_show(struct seq_file *seq, void *pos)
{
	const struct gmp_sched *s = list_entry(pos, struct gmp_sched, node);
	const struct gmp_shared *sh = s->shared;
	const struct gmp_p *p;

	/* By who opened the file, so that a setuid reader cannot be tricked into telling. */
	if (!gmp_sched_visible(s, seq->file->f_cred->euid))
		return SEQ_SKIP;

	seq_printf(seq, "SCHED id=%llu kind=%s pid=%d procs=%u idleprocs=%u threads=%u", s->id,
		   s->ops->kind, pid_vnr(s->pid), READ_ONCE(s->nr_live), gmp_sched_nr_idle(s),
		   READ_ONCE(s->nr_ms));
	seq_printf(seq, " spinning=%u runqueue=%llu refused=%llu", READ_ONCE(sh->nr_spinning),
		   READ_ONCE(sh->global_len), READ_ONCE(sh->refused));
	seq_printf(seq, " idlethreads=%u readythreads=%u capped=%llu policy=%llu\n",
		   READ_ONCE(s->nr_spares), READ_ONCE(s->nr_ready), READ_ONCE(s->capped),
		   s->policy.number);
	gmp_for_each_p(p, s) {
		if (!READ_ONCE(p->offline))
			show_p(seq, p);
	}
	return 0;
}

/* The position is a scheduler's id, so a read in pieces skips nothing when others come and go. */
static void *first_from(struct list_head *node, loff_t *id)
{
	for (; node != &gmp_scheds; node = node->next) {
		const struct gmp_sched *s = list_entry(node, struct gmp_sched, node);

		if (s->id >= *id) {
			*id = s->id;
			return node;
		}
	}
	return NULL;
}

static void *stat_start(struct seq_file *seq, loff_t *id)
{
	mutex_lock(&gmp_scheds_lock);
	return first_from(gmp_scheds.next, id);
}

static void *stat_next(struct seq_file *seq, void *pos, loff_t *id)
{
	++*id;
	return first_from(pos, id);
}

static void stat_stop(struct seq_file *seq, void *pos)
{
	mutex_unlock(&gmp_scheds_lock);
}

static const struct seq_operations stat_ops = {
	.start = stat_start,
	.next = stat_next,
	.stop = stat_stop,
	.show = stat_show,
};

int gmp_stat_init(struct proc_dir_entry *dir)
{
	entry = proc_create_seq("stat", 0444, dir, &stat_ops);
	return entry ? 0 : -ENOMEM;
}

/* Waits for readers, who do not pin the module. */
void gmp_stat_exit(void)
{
	proc_remove(entry);
}
