// SPDX-License-Identifier: GPL-2.0
#include <linux/tracepoint.h>

#include "probe.h"

/* Attaching patches kernel text, so stay attached across a run of brief uses. */
#define LINGER (2 * HZ)

static void detach_workfn(struct work_struct *work)
{
	struct gmp_probe *probe = container_of(work, typeof(*probe), detach.work);

	mutex_lock(&probe->lock);
	if (probe->attached && !probe->users) {
		tracepoint_probe_unregister(probe->tracepoint, probe->fn, NULL);
		probe->attached = false;
	}
	mutex_unlock(&probe->lock);
}

/* The probe is called from now until the matching gmp_probe_put(). May sleep. */
int gmp_probe_get(struct gmp_probe *probe)
{
	int err = 0;

	mutex_lock(&probe->lock);
	if (!probe->attached)
		err = tracepoint_probe_register(probe->tracepoint, probe->fn, NULL);
	if (!err) {
		probe->attached = true;
		probe->users++;
	}
	mutex_unlock(&probe->lock);
	return err;
}

void gmp_probe_put(struct gmp_probe *probe)
{
	mutex_lock(&probe->lock);
	if (!--probe->users)
		mod_delayed_work(system_wq, &probe->detach, LINGER);
	mutex_unlock(&probe->lock);
}

static void find_tracepoint(struct tracepoint *tracepoint, void *data)
{
	struct gmp_probe *probe = data;

	if (!strcmp(tracepoint->name, probe->name))
		probe->tracepoint = tracepoint;
}

/* The caller has set the name and the function. Needs no undoing unless it has been got. */
int gmp_probe_init(struct gmp_probe *probe)
{
	mutex_init(&probe->lock);
	INIT_DELAYED_WORK(&probe->detach, detach_workfn);
	for_each_kernel_tracepoint(find_tracepoint, probe);
	return probe->tracepoint ? 0 : -ENODEV;
}

void gmp_probe_exit(struct gmp_probe *probe)
{
	cancel_delayed_work_sync(&probe->detach);
	detach_workfn(&probe->detach.work);
	tracepoint_synchronize_unregister();
}
