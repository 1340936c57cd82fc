// SPDX-License-Identifier: GPL-2.0
/*
 * Per-user caps. The kernel's own limits miss what we create: a kthread counts
 * against neither RLIMIT_NPROC nor pids.max.
 */
#include <linux/kref.h>
#include <linux/moduleparam.h>
#include <linux/mutex.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>

#include "quota.h"

struct gmp_quota {
	struct list_head node; /* in quotas */
	struct kref ref;
	kuid_t uid;
	atomic_long_t used[GMP_NR_RESOURCES];
};

static DEFINE_MUTEX(quotas_lock);
static LIST_HEAD(quotas);

static unsigned long caps[GMP_NR_RESOURCES] = {
	[GMP_QUOTA_SCHEDS] = 1024,
	[GMP_QUOTA_KTHREADS] = 4096,
	[GMP_QUOTA_BYTES] = SZ_1G,
};

static const int errors[GMP_NR_RESOURCES] = {
	[GMP_QUOTA_SCHEDS] = -EMFILE,
	[GMP_QUOTA_KTHREADS] = -EAGAIN,
	[GMP_QUOTA_BYTES] = -ENOMEM,
};

module_param_named(user_schedulers, caps[GMP_QUOTA_SCHEDS], ulong, 0644);
MODULE_PARM_DESC(user_schedulers, "Rings and goroutine runtimes that one user may have");
module_param_named(user_kthreads, caps[GMP_QUOTA_KTHREADS], ulong, 0644);
MODULE_PARM_DESC(user_kthreads, "Kernel threads that one user's rings may have");
module_param_named(user_bytes, caps[GMP_QUOTA_BYTES], ulong, 0644);
MODULE_PARM_DESC(user_bytes, "Bytes of kernel memory that one user's schedulers may hold");

/*
 * Whose caps bind @uid, of @ns. A user with subordinate uids has thousands, so all
 * of a namespace counts as its maker; unless that is root, who hands out uids anyway.
 */
kuid_t gmp_quota_user(kuid_t uid, const struct user_namespace *ns)
{
	for (; ns->parent; ns = ns->parent) {
		if (!uid_eq(ns->owner, GLOBAL_ROOT_UID))
			uid = ns->owner;
	}
	return uid;
}

/* Returns NULL if memory is short. */
struct gmp_quota *gmp_quota_get(kuid_t uid)
{
	struct gmp_quota *quota;

	mutex_lock(&quotas_lock);
	list_for_each_entry(quota, &quotas, node) {
		if (uid_eq(quota->uid, uid)) {
			kref_get(&quota->ref);
			goto out;
		}
	}
	quota = kzalloc(sizeof(*quota), GFP_KERNEL);
	if (quota) {
		kref_init(&quota->ref);
		quota->uid = uid;
		list_add(&quota->node, &quotas);
	}
out:
	mutex_unlock(&quotas_lock);
	return quota;
}

static void quota_free(struct kref *ref)
{
	struct gmp_quota *quota = container_of(ref, struct gmp_quota, ref);
	int i;

	list_del(&quota->node);
	mutex_unlock(&quotas_lock);
	for (i = 0; i < GMP_NR_RESOURCES; i++)
		WARN_ON_ONCE(atomic_long_read(&quota->used[i]));
	kfree(quota);
}

void gmp_quota_put(struct gmp_quota *quota)
{
	if (quota)
		kref_put_mutex(&quota->ref, quota_free, &quotas_lock);
}

int gmp_quota_charge(struct gmp_quota *quota, enum gmp_resource what, unsigned long n)
{
	long used;

	if (!quota)
		return 0;
	used = atomic_long_read(&quota->used[what]);
	do {
		if (used + n > READ_ONCE(caps[what]))
			return errors[what];
	} while (!atomic_long_try_cmpxchg(&quota->used[what], &used, used + n));
	return 0;
}

void gmp_quota_uncharge(struct gmp_quota *quota, enum gmp_resource what, unsigned long n)
{
	if (quota)
		atomic_long_sub(n, &quota->used[what]);
}
