// SPDX-License-Identifier: GPL-2.0
/*
 * The generic netlink family: its tables, and what its commands have in common.
 *
 * Each command has a policy of its own, so an attribute that it would ignore is
 * refused. Commands run in parallel: a P-state request waits for the driver, and
 * must not hold up every other family meanwhile.
 */
#include <linux/module.h>
#include <linux/pid_namespace.h>
#include <linux/thermal.h>
#include <net/sock.h>

#include <gmpsched/pstate.h>

#include "netlink.h"

/* The socket's opener counts, so that a setuid program cannot be tricked into asking. */
struct gmp_reader gmp_nl_reader(const struct sk_buff *request)
{
	return (struct gmp_reader){
		.uid = NETLINK_CB(request).sk->sk_uid,
		.pid_ns = task_active_pid_ns(current),
		.user_ns = current_user_ns(),
	};
}

/* GENL_ADMIN_PERM would settle for CAP_NET_ADMIN, which has no business with clocks. */
int gmp_nl_require_admin(struct sk_buff *request, struct genl_info *info)
{
	if (netlink_capable(request, CAP_SYS_ADMIN))
		return 0;
	GENL_SET_ERR_MSG(info, "changes need CAP_SYS_ADMIN");
	return -EPERM;
}

int gmp_nl_put_cpus(struct sk_buff *skb, const struct cpumask *cpus)
{
	int size = snprintf(NULL, 0, "%*pbl", cpumask_pr_args(cpus)) + 1;
	struct nlattr *attr = nla_reserve(skb, GMP_A_CPUS, size);

	if (!attr)
		return -EMSGSIZE;
	snprintf(nla_data(attr), size, "%*pbl", cpumask_pr_args(cpus));
	return 0;
}

/* Adds a whole message to a dump, or nothing. @put returns nonzero if it ran out of room. */
int gmp_nl_dump_one(struct sk_buff *skb, struct netlink_callback *cb,
		    int (*put)(struct sk_buff *skb, const void *object), const void *object)
{
	const struct genlmsghdr *request = nlmsg_data(cb->nlh);
	void *header = genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq,
				   &gmp_nl_family, NLM_F_MULTI, request->cmd);

	if (!header || put(skb, object)) {
		genlmsg_cancel(skb, header);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, header);
	return 0;
}

int gmp_nl_reply(struct genl_info *info, int (*put)(struct sk_buff *skb, const void *object),
		 const void *object)
{
	struct sk_buff *skb = genlmsg_new(GENLMSG_DEFAULT_SIZE, GFP_KERNEL);
	void *header;

	if (!skb)
		return -ENOMEM;
	header = genlmsg_put_reply(skb, info, &gmp_nl_family, 0, info->genlhdr->cmd);
	if (!header || put(skb, object)) {
		nlmsg_free(skb);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, header);
	return genlmsg_reply(skb, info);
}

static const struct nla_policy get_policy[] = {
	[GMP_A_SCHED] = { .type = NLA_U64 },
};

static const struct nla_policy set_sched_policy[] = {
	[GMP_A_SCHED] = { .type = NLA_U64 },
	[GMP_A_PROCS] = { .type = NLA_U32 },
};

static const struct nla_policy set_knobs_policy[] = {
	[GMP_A_SCHED] = { .type = NLA_U64 },
	[GMP_A_KNOBS] = { .type = NLA_NESTED },
};

#ifdef CONFIG_CPU_FREQ
static const struct nla_policy set_pstate_policy[] = {
	[GMP_A_CPU] = { .type = NLA_U32 },
	[GMP_A_RUNG] = NLA_POLICY_MAX(NLA_U32, GMP_PSTATE_MAX_RUNGS - 1),
	[GMP_A_REQUEST] = NLA_POLICY_MAX(NLA_U32, GMP_NL_PIN),
	[GMP_A_SLOWEST] = NLA_POLICY_MAX(NLA_U32, GMP_PSTATE_MAX_RUNGS - 1),
};

static const struct nla_policy set_hooks_policy[] = {
	[GMP_A_FLOOR] = NLA_POLICY_MAX(NLA_U32, 1),
	[GMP_A_THERMAL_ZONE] = { .type = NLA_NUL_STRING, .len = THERMAL_NAME_LENGTH - 1 },
};
#endif

#define POLICY(table) .policy = (table), .maxattr = ARRAY_SIZE(table) - 1

static const struct genl_ops ops[] = {
	{ .cmd = GMP_CMD_GET_SCHED, .dumpit = gmp_nl_dump_scheds, POLICY(get_policy) },
	{ .cmd = GMP_CMD_GET_P, .dumpit = gmp_nl_dump_ps, POLICY(get_policy) },
	{ .cmd = GMP_CMD_GET_M, .dumpit = gmp_nl_dump_ms, POLICY(get_policy) },
	{ .cmd = GMP_CMD_SET_SCHED, .doit = gmp_nl_set_sched, POLICY(set_sched_policy) },
	{ .cmd = GMP_CMD_GET_POLICY, .doit = gmp_nl_get_policy, POLICY(get_policy) },
	{ .cmd = GMP_CMD_SET_POLICY, .doit = gmp_nl_set_policy, POLICY(set_knobs_policy) },
	{ .cmd = GMP_CMD_WATCH, .doit = gmp_nl_watch },
#ifdef CONFIG_CPU_FREQ
	{ .cmd = GMP_CMD_GET_LADDER, .dumpit = gmp_nl_dump_ladders },
	{ .cmd = GMP_CMD_SET_PSTATE, .doit = gmp_nl_set_pstate, POLICY(set_pstate_policy) },
	{ .cmd = GMP_CMD_GET_HOOKS, .doit = gmp_nl_get_hooks },
	{ .cmd = GMP_CMD_SET_HOOKS, .doit = gmp_nl_set_hooks, POLICY(set_hooks_policy) },
#endif
};

static const struct genl_multicast_group groups[] = {
	{ .name = GMP_GENL_GROUP },
};

struct genl_family gmp_nl_family __ro_after_init = {
	.name = GMP_GENL_NAME,
	.version = GMP_GENL_VERSION,
	.module = THIS_MODULE,
	.netnsok = true,
	.parallel_ops = true,
	.ops = ops,
	.n_ops = ARRAY_SIZE(ops),
	.mcgrps = groups,
	.n_mcgrps = ARRAY_SIZE(groups),
};

int __init gmp_netlink_init(void)
{
	int err = genl_register_family(&gmp_nl_family);

	if (!err)
		gmp_nl_events_start();
	return err;
}

void gmp_netlink_exit(void)
{
	gmp_nl_events_stop();
	genl_unregister_family(&gmp_nl_family);
	gmp_nl_watchers_free();
}
