// SPDX-License-Identifier: GPL-2.0
#include <linux/random.h>
#include <linux/siphash.h>

#define CREATE_TRACE_POINTS
#include "trace.h"

static siphash_key_t id_key __ro_after_init;

void __init gmp_trace_init(void)
{
	get_random_bytes(&id_key, sizeof(id_key));
}

/* Tells objects apart without saying where they are. */
u32 gmp_trace_id(const void *object)
{
	return siphash_1u64((unsigned long)object, &id_key);
}
