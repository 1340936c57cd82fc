// SPDX-License-Identifier: GPL-2.0
/* Netlink commands on policy. */
#include "netlink.h"
#include "sched.h"

/* Takes gmp_scheds_lock. Returns the scheduler that was named, NULL for none, or an error. */
static struct gmp_sched *lock_subject(struct sk_buff *request, struct genl_info *info)
{
	mutex_lock(&gmp_scheds_lock);
	return info->attrs[GMP_A_SCHED] ? gmp_nl_find_sched(request, info) : NULL;
}

static int put_policy(struct sk_buff *skb, const void *policy)
{
	return nla_put_64bit(skb, GMP_A_POLICY, sizeof(struct gmp_policy), policy, GMP_A_PAD);
}

int gmp_nl_get_policy(struct sk_buff *request, struct genl_info *info)
{
	struct gmp_sched *s = lock_subject(request, info);
	struct gmp_policy policy = gmp_policy_read(IS_ERR(s) ? NULL : s);

	mutex_unlock(&gmp_scheds_lock);
	return PTR_ERR_OR_ZERO(s) ?: gmp_nl_reply(info, put_policy, &policy);
}

static int parse_knobs(struct genl_info *info, struct gmp_overlay *set, unsigned long *unset)
{
	const struct nlattr *attr;
	int left;

	nla_for_each_nested(attr, info->attrs[GMP_A_KNOBS], left) {
		unsigned int knob = nla_type(attr) - 1;

		if (knob >= GMP_NR_KNOBS || (nla_len(attr) && nla_len(attr) != sizeof(u32))) {
			NL_SET_ERR_MSG_ATTR(info->extack, attr, "no such knob, or not a u32");
			return -EINVAL;
		}
		if (!nla_len(attr)) {
			*unset |= BIT(knob);
			continue;
		}
		gmp_overlay_set(set, knob, nla_get_u32(attr));
		if (set->knob[knob] < gmp_knobs[knob].min ||
		    set->knob[knob] > gmp_knobs[knob].max) {
			NL_SET_ERR_MSG_ATTR(info->extack, attr, "a knob is out of its range");
			return -ERANGE;
		}
	}
	return left ? -EINVAL : 0;
}

int gmp_nl_set_policy(struct sk_buff *request, struct genl_info *info)
{
	int err = gmp_nl_require_admin(request, info);
	struct gmp_overlay set = {};
	unsigned long unset = 0;
	const char *why = NULL;
	struct gmp_sched *s;

	if (err)
		return err;
	if (GENL_REQ_ATTR_CHECK(info, GMP_A_KNOBS))
		return -EINVAL;
	err = parse_knobs(info, &set, &unset);
	if (err)
		return err;

	s = lock_subject(request, info);
	if (!IS_ERR(s))
		why = gmp_policy_change(s, &set, unset);
	mutex_unlock(&gmp_scheds_lock);
	if (!why)
		return PTR_ERR_OR_ZERO(s);
	info->extack->_msg = why; /* NL_SET_ERR_MSG() takes only a literal */
	return -EINVAL;
}
