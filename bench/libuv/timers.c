// SPDX-License-Identifier: MIT
/* timers: set a million, with scattered deadlines, then cancel them. */
#include <uv.h>

#include "bench.h"

static uv_timer_t timers[TIMERS];

static void fired(uv_timer_t *timer)
{
	bench_check(!timer);
}

static void run(void)
{
	for (long i = 0; i < TIMERS; i++)
		uv_timer_start(&timers[i], fired, bench_timer_delay(i) / MS, 0);
	for (long i = 0; i < TIMERS; i++)
		uv_timer_stop(&timers[i]);
}

int main(void)
{
	for (long i = 0; i < TIMERS; i++)
		uv_timer_init(uv_default_loop(), &timers[i]);
	bench_throughput(run, TIMERS);
}
