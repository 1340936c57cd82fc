/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GMP_QUOTA_H
#define GMP_QUOTA_H

#include <linux/uidgid.h>

enum gmp_resource {
	GMP_QUOTA_SCHEDS,   /* past the cap: -EMFILE */
	GMP_QUOTA_KTHREADS, /* -EAGAIN */
	GMP_QUOTA_BYTES,    /* -ENOMEM */
	GMP_NR_RESOURCES
};

struct gmp_quota;
struct user_namespace;

kuid_t gmp_quota_user(kuid_t uid, const struct user_namespace *ns);
struct gmp_quota *gmp_quota_get(kuid_t uid);
void gmp_quota_put(struct gmp_quota *quota);

/* Any context. A NULL quota, the root scheduler's, has no limits. */
int gmp_quota_charge(struct gmp_quota *quota, enum gmp_resource what, unsigned long n);
void gmp_quota_uncharge(struct gmp_quota *quota, enum gmp_resource what, unsigned long n);

#endif
