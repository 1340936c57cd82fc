// SPDX-License-Identifier: GPL-2.0
/*
 * Netlink commands on schedulers, Ps and Ms. Like the stat file, a dump takes no
 * lock that a running scheduler needs, and holds none between two reads.
 */
#include <linux/sched/signal.h>

#include "netlink.h"
#include "sched.h"
#include "stat.h"

/* Where a dump goes on. Ids rather than pointers: schedulers come and go meanwhile. */
struct cursor {
	u64 sched;
	unsigned int p;
	struct gmp_m_cursor m;
};

struct dump {
	struct sk_buff *skb;
	struct netlink_callback *cb;
	struct cursor *at;
	struct gmp_reader reader;
	const struct nlattr *only; /* GMP_A_SCHED, or NULL */
	struct gmp_sched *sched;
	const struct gmp_m *m;
};

static struct dump dump_resume(struct sk_buff *skb, struct netlink_callback *cb)
{
	BUILD_BUG_ON(sizeof(struct cursor) > sizeof(cb->ctx));
	return (struct dump){
		.skb = skb,
		.cb = cb,
		.at = (struct cursor *)cb->ctx,
		.reader = gmp_nl_reader(cb->skb),
		.only = nlmsg_find_attr(cb->nlh, GENL_HDRLEN, GMP_A_SCHED),
	};
}

static bool dump_wants(const struct dump *d, const struct gmp_sched *s)
{
	return gmp_sched_visible(s, d->reader.uid) && (!d->only || nla_get_u64(d->only) == s->id);
}

int gmp_nl_put_identity(struct sk_buff *skb, const struct gmp_sched *s,
			const struct gmp_reader *reader)
{
	struct task_struct *task = get_pid_task(s->pid, PIDTYPE_TGID);
	char comm[TASK_COMM_LEN] = "";

	if (task) {
		get_task_comm(comm, task);
		put_task_struct(task);
	}
	return gmp_nl_put_u64(skb, GMP_A_SCHED, s->id) ||
	       nla_put_string(skb, GMP_A_KIND, s->ops->kind) ||
	       nla_put_u32(skb, GMP_A_PID, pid_nr_ns(s->pid, reader->pid_ns)) ||
	       nla_put_u32(skb, GMP_A_UID, from_kuid_munged(reader->user_ns, s->uid)) ||
	       (task && nla_put_string(skb, GMP_A_COMM, comm)) ||
	       nla_put_u32(skb, GMP_A_PROCS, READ_ONCE(s->nr_live));
}

static int put_latency(struct sk_buff *skb, const struct gmp_sched *s)
{
	u64 buckets[GMP_LATENCY_BUCKETS] = {}, sum = 0;
	const struct gmp_p *p;
	int i;

	gmp_for_each_p(p, s) {
		sum += READ_ONCE(p->shared->latency_sum);
		for (i = 0; i < GMP_LATENCY_BUCKETS; i++)
			buckets[i] += READ_ONCE(p->shared->latency[i]);
	}
	return nla_put_64bit(skb, GMP_A_LATENCY, sizeof(buckets), buckets, GMP_A_PAD) ||
	       gmp_nl_put_u64(skb, GMP_A_LATENCY_SUM_NS, sum);
}

static int put_sched(struct sk_buff *skb, const void *dump)
{
	const struct dump *d = dump;
	struct gmp_sched *s = d->sched;

	return gmp_nl_put_identity(skb, s, &d->reader) ||
	       gmp_nl_put_u64(skb, GMP_A_AGE_NS, ktime_get_ns() - s->born) ||
	       nla_put_u32(skb, GMP_A_MAX_PROCS, s->nr_procs) ||
	       nla_put_u32(skb, GMP_A_IDLE_PROCS, gmp_sched_nr_idle(s)) ||
	       nla_put_u32(skb, GMP_A_THREADS, READ_ONCE(s->nr_ms)) ||
	       nla_put_u32(skb, GMP_A_MAX_THREADS, s->max_ms) ||
	       nla_put_u32(skb, GMP_A_IDLE_THREADS, READ_ONCE(s->nr_spares)) ||
	       nla_put_u32(skb, GMP_A_READY_THREADS, READ_ONCE(s->nr_ready)) ||
	       nla_put_u32(skb, GMP_A_SPINNING, READ_ONCE(s->shared->nr_spinning)) ||
	       gmp_nl_put_u64(skb, GMP_A_RUNQUEUE, READ_ONCE(s->shared->global_len)) ||
	       gmp_nl_put_u64(skb, GMP_A_REFUSED, READ_ONCE(s->shared->refused)) ||
	       gmp_nl_put_u64(skb, GMP_A_CAPPED, READ_ONCE(s->capped)) ||
	       gmp_nl_put_u64(skb, GMP_A_SNAPSHOT, s->policy.number) || put_latency(skb, s);
}

static bool is_owned(u32 status)
{
	return GMP_STATE(status) == GMP_P_RUNNING || GMP_STATE(status) == GMP_P_SYSCALL;
}

static int put_p(struct sk_buff *skb, const void *object)
{
	const struct gmp_p *p = object;
	struct gmp_p_stat st;

	gmp_p_read(p, &st);
	return gmp_nl_put_u64(skb, GMP_A_SCHED, p->sched->id) || nla_put_u32(skb, GMP_A_P, p->id) ||
	       nla_put_u32(skb, GMP_A_CPU, st.cpu) ||
	       nla_put_string(skb, GMP_A_P_STATUS, gmp_p_status_name(st.status)) ||
	       (is_owned(st.status) && nla_put_u32(skb, GMP_A_M, st.status >> GMP_STATE_BITS)) ||
	       (st.rung >= 0 && nla_put_u32(skb, GMP_A_RUNG, st.rung)) ||
	       nla_put_u32(skb, GMP_A_RUNQ, st.runq) ||
	       gmp_nl_put_u64(skb, GMP_A_SWITCHES, st.switches) ||
	       gmp_nl_put_u64(skb, GMP_A_COMPLETED, st.completed) ||
	       gmp_nl_put_u64(skb, GMP_A_STEALS, st.steals) ||
	       gmp_nl_put_u64(skb, GMP_A_HANDOFFS, st.handoffs) ||
	       gmp_nl_put_u64(skb, GMP_A_PREEMPTS, st.preempts) ||
	       gmp_nl_put_u64(skb, GMP_A_BUSY_NS, st.busy_ns) ||
	       gmp_nl_put_u64(skb, GMP_A_IDLE_NS, st.idle_ns);
}

static int put_m(struct sk_buff *skb, const void *dump)
{
	static const char *const states[] = {
		[GMP_M_NEW] = "new",
		[GMP_M_BUSY] = "busy",
		[GMP_M_SPARE] = "spare",
		[GMP_M_READY] = "ready",
	};
	const struct dump *d = dump;
	const struct gmp_m *m = d->m;
	const struct gmp_p *p = READ_ONCE(m->p);
	enum gmp_m_state state = READ_ONCE(m->state);
	bool blocked = state == GMP_M_BUSY && READ_ONCE(m->blocked);
	u32 status = READ_ONCE(p->status);
	bool has_p = is_owned(status) && status >> GMP_STATE_BITS == m->id;

	return gmp_nl_put_u64(skb, GMP_A_SCHED, m->sched->id) || nla_put_u32(skb, GMP_A_M, m->id) ||
	       nla_put_u32(skb, GMP_A_TID, task_pid_nr_ns(m->task, d->reader.pid_ns)) ||
	       nla_put_string(skb, GMP_A_M_STATE, blocked ? "blocked" : states[state]) ||
	       (has_p && nla_put_u32(skb, GMP_A_P, p->id));
}

static int dump_sched(struct dump *d)
{
	return gmp_nl_dump_one(d->skb, d->cb, put_sched, d);
}

static int dump_ps_of(struct dump *d)
{
	for (; d->at->p < d->sched->nr_procs; d->at->p++) {
		const struct gmp_p *p = &d->sched->p[d->at->p];

		if (!READ_ONCE(p->offline) && gmp_nl_dump_one(d->skb, d->cb, put_p, p))
			return -EMSGSIZE;
	}
	return 0;
}

static int dump_each_sched(struct sk_buff *skb, struct netlink_callback *cb,
			   int (*visit)(struct dump *d))
{
	struct dump d = dump_resume(skb, cb);
	struct gmp_sched *s;

	mutex_lock(&gmp_scheds_lock);
	list_for_each_entry(s, &gmp_scheds, node) {
		if (s->id < d.at->sched || !dump_wants(&d, s))
			continue;
		if (s->id > d.at->sched)
			*d.at = (struct cursor){ .sched = s->id };
		d.sched = s;
		if (visit(&d))
			break;
		*d.at = (struct cursor){ .sched = s->id + 1 };
	}
	mutex_unlock(&gmp_scheds_lock);
	return skb->len;
}

int gmp_nl_dump_scheds(struct sk_buff *skb, struct netlink_callback *cb)
{
	return dump_each_sched(skb, cb, dump_sched);
}

int gmp_nl_dump_ps(struct sk_buff *skb, struct netlink_callback *cb)
{
	return dump_each_sched(skb, cb, dump_ps_of);
}

static int dump_m(const struct gmp_m *m, void *dump)
{
	struct dump *d = dump;

	d->m = m;
	return dump_wants(d, m->sched) ? gmp_nl_dump_one(d->skb, d->cb, put_m, d) : 0;
}

/* Not by gmp_sched.ms, whose lock every wake-up needs. */
int gmp_nl_dump_ms(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct dump d = dump_resume(skb, cb);

	gmp_hook_each_m(&d.at->m, dump_m, &d);
	return skb->len;
}

/* The scheduler that GMP_A_SCHED names, or an error. Under gmp_scheds_lock. */
struct gmp_sched *gmp_nl_find_sched(struct sk_buff *request, struct genl_info *info)
{
	struct gmp_sched *s;

	list_for_each_entry(s, &gmp_scheds, node) {
		if (s->id == nla_get_u64(info->attrs[GMP_A_SCHED]) &&
		    (gmp_sched_visible(s, gmp_nl_reader(request).uid) ||
		     netlink_capable(request, CAP_SYS_ADMIN)))
			return s;
	}
	GENL_SET_ERR_MSG(info, "no such scheduler");
	return ERR_PTR(-ESRCH);
}

int gmp_nl_set_sched(struct sk_buff *request, struct genl_info *info)
{
	const struct nlattr *procs = info->attrs[GMP_A_PROCS];
	int err = gmp_nl_require_admin(request, info);
	struct gmp_sched *s;

	if (err)
		return err;
	if (GENL_REQ_ATTR_CHECK(info, GMP_A_SCHED) || GENL_REQ_ATTR_CHECK(info, GMP_A_PROCS))
		return -EINVAL;

	mutex_lock(&gmp_scheds_lock);
	s = gmp_nl_find_sched(request, info);
	err = PTR_ERR_OR_ZERO(s) ?: gmp_sched_resize(s, nla_get_u32(procs));
	mutex_unlock(&gmp_scheds_lock);
	if (err == -ERANGE)
		NL_SET_ERR_MSG_ATTR(info->extack, procs, "more Ps than the scheduler has room for");
	return err;
}
