// SPDX-License-Identifier: GPL-2.0
/* Netlink commands on P-state ladders and their hooks. */
#include <linux/slab.h>
#include <linux/thermal.h>

#include "netlink.h"
#include "pstate/ladder.h"

struct reading {
	const struct cpumask *cpus;
	struct gmp_pstate_info info;
};

static int put_ladder(struct sk_buff *skb, const void *object)
{
	const struct reading *r = object;

	return gmp_nl_put_cpus(skb, r->cpus) ||
	       nla_put_64bit(skb, GMP_A_LADDER, sizeof(r->info), &r->info, GMP_A_PAD);
}

int gmp_nl_dump_ladders(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct reading *r = kmalloc(sizeof(*r), GFP_KERNEL);
	long *next_cpu = &cb->args[0];
	struct gmp_ladder *l;
	int err = 0;

	if (!r)
		return -ENOMEM;
	while (!err && (l = gmp_ladder_get_from(*next_cpu))) {
		memset(r, 0, sizeof(*r));
		r->cpus = l->policy->related_cpus;
		r->info.cpu = l->cpu;
		gmp_ladder_read(l, &r->info);
		err = gmp_nl_dump_one(skb, cb, put_ladder, r);
		if (!err)
			*next_cpu = l->cpu + 1;
		gmp_ladder_put(l);
	}
	kfree(r);
	return skb->len ?: err;
}

/* The family owns the request, so that it lasts after a command-line tool has exited. */
static int make_request(struct gmp_ladder *l, enum gmp_nl_request request, struct genl_info *info)
{
	static const enum gmp_request_kind kinds[] = {
		[GMP_NL_STEP] = GMP_REQUEST_STEP,
		[GMP_NL_WALK] = GMP_REQUEST_WALK,
		[GMP_NL_PIN] = GMP_REQUEST_PIN,
	};
	const struct nlattr *rung = info->attrs[GMP_A_RUNG], *slowest = info->attrs[GMP_A_SLOWEST];
	struct gmp_pstate_range range;
	int err;

	if (request == GMP_NL_RELEASE) {
		if (rung || slowest) {
			GENL_SET_ERR_MSG(info, "a release names no rung");
			return -EINVAL;
		}
		gmp_request_withdraw(l, &gmp_nl_family);
		return 0;
	}
	if (GENL_REQ_ATTR_CHECK(info, GMP_A_RUNG))
		return -EINVAL;
	range.fastest = nla_get_u32(rung);
	range.slowest = nla_get_u32(slowest ?: rung);
	err = gmp_request_make(l, &gmp_nl_family, kinds[request], range);
	if (err == -ERANGE)
		GENL_SET_ERR_MSG(info, "heat or the cpufreq policy's limits forbid that rung");
	else if (err == -EINVAL && range.slowest >= l->nr_rungs)
		GENL_SET_ERR_MSG(info, "the ladder has no such rung");
	else if (err == -EINVAL && range.fastest != range.slowest)
		GENL_SET_ERR_MSG(info,
				 "only a pin takes a range, and the fastest rung comes first");
	else if (err == -EINVAL && request == GMP_NL_STEP)
		GENL_SET_ERR_MSG(info, "a step cannot skip a rung; walk there instead");
	return err;
}

int gmp_nl_set_pstate(struct sk_buff *request, struct genl_info *info)
{
	int err = gmp_nl_require_admin(request, info);
	struct gmp_ladder *l;

	if (err)
		return err;
	if (GENL_REQ_ATTR_CHECK(info, GMP_A_CPU) || GENL_REQ_ATTR_CHECK(info, GMP_A_REQUEST))
		return -EINVAL;
	l = gmp_ladder_get(nla_get_u32(info->attrs[GMP_A_CPU]));
	if (!l) {
		GENL_SET_ERR_MSG(info, "that CPU has no cpufreq policy");
		return -ENODEV;
	}
	err = make_request(l, nla_get_u32(info->attrs[GMP_A_REQUEST]), info);
	gmp_ladder_put(l);
	return err;
}

static int put_hooks(struct sk_buff *skb, const void *zone)
{
	return nla_put_u32(skb, GMP_A_FLOOR, READ_ONCE(gmp_pstate_floor)) ||
	       nla_put_string(skb, GMP_A_THERMAL_ZONE, zone);
}

int gmp_nl_get_hooks(struct sk_buff *request, struct genl_info *info)
{
	char zone[THERMAL_NAME_LENGTH];

	gmp_heat_get_zone(zone);
	return gmp_nl_reply(info, put_hooks, zone);
}

int gmp_nl_set_hooks(struct sk_buff *request, struct genl_info *info)
{
	int err = gmp_nl_require_admin(request, info);
	struct nlattr **attrs = info->attrs;

	if (err)
		return err;
	if (attrs[GMP_A_FLOOR])
		WRITE_ONCE(gmp_pstate_floor, nla_get_u32(attrs[GMP_A_FLOOR]));
	if (attrs[GMP_A_THERMAL_ZONE])
		gmp_heat_set_zone(nla_data(attrs[GMP_A_THERMAL_ZONE]));
	return 0;
}
