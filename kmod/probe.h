/* SPDX-License-Identifier: GPL-2.0 */
/* A probe on one of the kernel's tracepoints, attached only while somebody needs it. */
#ifndef GMP_PROBE_H
#define GMP_PROBE_H

#include <linux/mutex.h>
#include <linux/workqueue.h>

struct gmp_probe {
	const char *name;
	void *fn;

	struct tracepoint *tracepoint;
	struct mutex lock; /* for the next two */
	unsigned int users;
	bool attached;
	struct delayed_work detach;
};

int gmp_probe_init(struct gmp_probe *probe);
void gmp_probe_exit(struct gmp_probe *probe);
int gmp_probe_get(struct gmp_probe *probe);
void gmp_probe_put(struct gmp_probe *probe);

#endif
