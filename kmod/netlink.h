/* SPDX-License-Identifier: GPL-2.0 */
/* The generic netlink family. <gmpsched/netlink.h> has the contract. */
#ifndef GMP_NETLINK_H
#define GMP_NETLINK_H

#include <net/genetlink.h>

#include <gmpsched/netlink.h>

struct gmp_sched;
struct pid_namespace;

/* Who a message is for: that decides what it may hold, and what pids and uids are called. */
struct gmp_reader {
	kuid_t uid;
	struct pid_namespace *pid_ns;
	struct user_namespace *user_ns;
};

extern struct genl_family gmp_nl_family;

static inline int gmp_nl_put_u64(struct sk_buff *skb, enum gmp_nl_attr attr, u64 value)
{
	return nla_put_u64_64bit(skb, attr, value, GMP_A_PAD);
}

/* netlink.c */

int gmp_netlink_init(void);
void gmp_netlink_exit(void);
struct gmp_reader gmp_nl_reader(const struct sk_buff *request);
int gmp_nl_require_admin(struct sk_buff *request, struct genl_info *info);
int gmp_nl_put_cpus(struct sk_buff *skb, const struct cpumask *cpus);
int gmp_nl_dump_one(struct sk_buff *skb, struct netlink_callback *cb,
		    int (*put)(struct sk_buff *skb, const void *object), const void *object);
int gmp_nl_reply(struct genl_info *info, int (*put)(struct sk_buff *skb, const void *object),
		 const void *object);

/* netlink_policy.c */

int gmp_nl_get_policy(struct sk_buff *request, struct genl_info *info);
int gmp_nl_set_policy(struct sk_buff *request, struct genl_info *info);

/* netlink_sched.c */

int gmp_nl_put_identity(struct sk_buff *skb, const struct gmp_sched *s,
			const struct gmp_reader *reader);
int gmp_nl_dump_scheds(struct sk_buff *skb, struct netlink_callback *cb);
int gmp_nl_dump_ps(struct sk_buff *skb, struct netlink_callback *cb);
int gmp_nl_dump_ms(struct sk_buff *skb, struct netlink_callback *cb);
struct gmp_sched *gmp_nl_find_sched(struct sk_buff *request, struct genl_info *info);
int gmp_nl_set_sched(struct sk_buff *request, struct genl_info *info);

/* netlink_pstate.c, with CONFIG_CPU_FREQ */

int gmp_nl_dump_ladders(struct sk_buff *skb, struct netlink_callback *cb);
int gmp_nl_set_pstate(struct sk_buff *request, struct genl_info *info);
int gmp_nl_get_hooks(struct sk_buff *request, struct genl_info *info);
int gmp_nl_set_hooks(struct sk_buff *request, struct genl_info *info);

/* netlink_event.c */

void gmp_nl_events_start(void);
void gmp_nl_events_stop(void);
void gmp_nl_watchers_free(void);
int gmp_nl_watch(struct sk_buff *request, struct genl_info *info);

#endif
