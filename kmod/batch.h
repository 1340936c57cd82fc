/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Records for the gmp_batch tracepoint. An event costs as much as a brief G does, so a
 * recorder that wants every switch takes them some two dozen at a time.
 *
 * A batch holds one M's records. Its user supplies the exclusion, and flushes before
 * the M sleeps or is given another P.
 */
#ifndef GMP_BATCH_H
#define GMP_BATCH_H

#include <gmpsched/trace.h>

struct gmp_m;

struct gmp_batch {
	unsigned int len;
	u8 data[GMP_BATCH_BYTES] __aligned(8);
};

void gmp_batch_add(struct gmp_batch *batch, const struct gmp_m *m,
		   const struct gmp_trace_record *record);
void gmp_batch_flush(struct gmp_batch *batch, const struct gmp_m *m);

#endif
