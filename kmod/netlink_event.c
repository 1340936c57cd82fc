// SPDX-License-Identifier: GPL-2.0
/*
 * Netlink events. A multicast group cannot be filtered by user on every kernel we
 * support, so it gets only what is public. A socket that asks to watch gets a
 * message of its own, with pids and uids as its namespaces know them.
 *
 * Sending never waits for a listener: a full socket loses the event, and is told.
 */
#include <linux/pid_namespace.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>
#include <net/sock.h>

#include "netlink.h"
#include "pstate/notifier.h"
#include "sched.h"
#include "stat.h"
#include "trace.h"

/* Room for any event but its list of CPUs. */
#define EVENT_SIZE (192 + sizeof(struct gmp_pstate_record))

struct watcher {
	struct list_head node;
	struct sock *sk; /* held, since a port number alone may pass to somebody else */
	u32 portid;
	kuid_t user;		  /* whose cap it counts against */
	struct gmp_reader reader; /* holds both namespaces */
};

struct event {
	enum gmp_cmd cmd;
	size_t size;
	const struct gmp_sched *sched; /* one of these two */
	const struct gmp_pstate_step *step;
};

static LIST_HEAD(watchers);
static DEFINE_MUTEX(watchers_lock); /* nests inside gmp_scheds_lock and cpufreq's locks */

static int put_step(struct sk_buff *skb, const struct gmp_pstate_step *step)
{
	return gmp_nl_put_cpus(skb, step->cpus) || nla_put_u32(skb, GMP_A_FROM_RUNG, step->from) ||
	       nla_put_u32(skb, GMP_A_RUNG, step->to) ||
	       nla_put_u32(skb, GMP_A_KHZ, step->to_khz) ||
	       nla_put_string(skb, GMP_A_REASON, gmp_pstate_reason_name(step->reason)) ||
	       (step->err && nla_put_u32(skb, GMP_A_ERROR, -step->err)) ||
	       nla_put_64bit(skb, GMP_A_PSTATE_RECORD, sizeof(*step->record), step->record,
			     GMP_A_PAD);
}

static int put_resize(struct sk_buff *skb, const struct gmp_sched *s)
{
	const struct gmp_procs_record r = { .policy = s->policy, .sample = s->wishes };

	return nla_put_string(skb, GMP_A_REASON, gmp_procs_decide(&r.policy, &r.sample).reason) ||
	       nla_put_64bit(skb, GMP_A_PROCS_RECORD, sizeof(r), &r, GMP_A_PAD);
}

static struct sk_buff *event_message(const struct event *e, const struct gmp_reader *reader)
{
	struct sk_buff *skb = genlmsg_new(e->size, GFP_KERNEL | __GFP_NOWARN);
	void *header = skb ? genlmsg_put(skb, 0, 0, &gmp_nl_family, 0, e->cmd) : NULL;

	if (!header || gmp_nl_put_u64(skb, GMP_A_TIME_NS, ktime_get_real_ns()) ||
	    (e->sched ? gmp_nl_put_identity(skb, e->sched, reader) : put_step(skb, e->step)) ||
	    (e->cmd == GMP_CMD_RESIZED && put_resize(skb, e->sched))) {
		nlmsg_free(skb);
		return NULL;
	}
	genlmsg_end(skb, header);
	return skb;
}

static bool event_is_for(const struct event *e, const struct gmp_reader *reader)
{
	return !e->sched || gmp_sched_visible(e->sched, reader->uid);
}

static void event_multicast(const struct event *e)
{
	const struct gmp_reader anyone = { INVALID_UID, &init_pid_ns, &init_user_ns };
	struct sk_buff *skb;

	if (!event_is_for(e, &anyone) || !genl_has_listeners(&gmp_nl_family, &init_net, 0))
		return;
	skb = event_message(e, &anyone);
	if (skb)
		genlmsg_multicast(&gmp_nl_family, skb, 0, 0, GFP_KERNEL);
	else
		genl_set_err(&gmp_nl_family, &init_net, 0, 0, -ENOBUFS);
}

static void event_send(const struct event *e)
{
	struct watcher *w;

	event_multicast(e);
	mutex_lock(&watchers_lock);
	list_for_each_entry(w, &watchers, node) {
		struct sk_buff *skb;

		if (!event_is_for(e, &w->reader))
			continue;
		skb = event_message(e, &w->reader);
		if (!skb) {
			WRITE_ONCE(w->sk->sk_err, ENOBUFS);
			sk_error_report(w->sk);
		} else if (sock_flag(w->sk, SOCK_DEAD)) {
			nlmsg_free(skb);
		} else {
			genlmsg_unicast(sock_net(w->sk), skb, w->portid);
		}
	}
	mutex_unlock(&watchers_lock);
}

static int on_sched(struct notifier_block *nb, unsigned long what, void *sched)
{
	static const enum gmp_cmd cmds[] = {
		[GMP_SCHED_CREATED] = GMP_CMD_CREATED,
		[GMP_SCHED_CLOSED] = GMP_CMD_CLOSED,
		[GMP_SCHED_RESIZED] = GMP_CMD_RESIZED,
	};

	event_send(&(struct event){ .cmd = cmds[what], .size = EVENT_SIZE, .sched = sched });
	return NOTIFY_OK;
}

static int on_step(struct notifier_block *nb, unsigned long when, void *data)
{
	const struct gmp_pstate_step *step = data;
	size_t size = EVENT_SIZE + cpumask_weight(step->cpus) * sizeof("9999");

	if (when != GMP_PSTATE_AFTER)
		return NOTIFY_DONE;
	trace_gmp_pstate(step);
	event_send(&(struct event){ .cmd = GMP_CMD_STEP, .size = size, .step = step });
	return NOTIFY_OK;
}

static int watcher_add(const struct sk_buff *request)
{
	struct gmp_reader reader = gmp_nl_reader(request);
	struct sock *sk = NETLINK_CB(request).sk;
	kuid_t user = gmp_quota_user(reader.uid, sk->sk_socket->file->f_cred->user_ns);
	unsigned int same_user = 0;
	struct watcher *w;

	list_for_each_entry(w, &watchers, node) {
		if (w->sk == sk)
			return 0;
		same_user += uid_eq(w->user, user);
	}
	if (same_user >= GMP_MAX_WATCHERS)
		return -EMFILE;
	w = kmalloc(sizeof(*w), GFP_KERNEL_ACCOUNT);
	if (!w)
		return -ENOMEM;
	sock_hold(sk);
	get_pid_ns(reader.pid_ns);
	get_user_ns(reader.user_ns);
	w->sk = sk;
	w->portid = NETLINK_CB(request).portid;
	w->user = user;
	w->reader = reader;
	list_add_tail(&w->node, &watchers);
	return 0;
}

int gmp_nl_watch(struct sk_buff *request, struct genl_info *info)
{
	int err;

	mutex_lock(&watchers_lock);
	err = watcher_add(request);
	mutex_unlock(&watchers_lock);
	if (err == -EMFILE)
		GENL_SET_ERR_MSG(info, "this user has too many sockets watching");
	return err;
}

static void watchers_drop(bool live_too)
{
	struct watcher *w, *next;

	mutex_lock(&watchers_lock);
	list_for_each_entry_safe(w, next, &watchers, node) {
		if (!live_too && !sock_flag(w->sk, SOCK_DEAD))
			continue;
		list_del(&w->node);
		put_user_ns(w->reader.user_ns);
		put_pid_ns(w->reader.pid_ns);
		sock_put(w->sk);
		kfree(w);
	}
	mutex_unlock(&watchers_lock);
}

static int on_socket(struct notifier_block *nb, unsigned long what, void *data)
{
	const struct netlink_notify *socket = data;

	if (what == NETLINK_URELEASE && socket->protocol == NETLINK_GENERIC)
		watchers_drop(false);
	return NOTIFY_DONE;
}

static struct notifier_block sched_nb = { .notifier_call = on_sched };
static struct notifier_block step_nb = { .notifier_call = on_step };
static struct notifier_block socket_nb = { .notifier_call = on_socket };

void gmp_nl_events_start(void)
{
	netlink_register_notifier(&socket_nb);
	blocking_notifier_chain_register(&gmp_sched_notifier, &sched_nb);
	gmp_pstate_register_notifier(&step_nb);
}

void gmp_nl_events_stop(void)
{
	gmp_pstate_unregister_notifier(&step_nb);
	blocking_notifier_chain_unregister(&gmp_sched_notifier, &sched_nb);
	netlink_unregister_notifier(&socket_nb);
}

/* The family is gone, so none can be added. */
void gmp_nl_watchers_free(void)
{
	watchers_drop(true);
}
