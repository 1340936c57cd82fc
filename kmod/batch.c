// SPDX-License-Identifier: GPL-2.0
#include "batch.h"
#include "trace.h"

void gmp_batch_flush(struct gmp_batch *batch, const struct gmp_m *m)
{
	if (batch->len)
		trace_gmp_batch(m, batch->data, batch->len);
	batch->len = 0;
}

/* @record is in kernel memory, and its name has an end. */
void gmp_batch_add(struct gmp_batch *batch, const struct gmp_m *m,
		   const struct gmp_trace_record *record)
{
	unsigned int size = gmp_trace_record_size(record);

	if (batch->len + size > sizeof(batch->data))
		gmp_batch_flush(batch, m);
	memcpy(batch->data + batch->len, record, size);
	batch->len += size;
}
