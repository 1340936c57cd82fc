// SPDX-License-Identifier: MIT
/* Latency histograms: arrays of counts, in buckets that double. */
#include "gmpctl.h"

/* What the waits in @bucket, unless it is the last, are shorter than. */
int64_t histogram_bound(size_t bucket)
{
	return 2LL << bucket;
}

static double bucket_growth(const json_t *now, const json_t *before, size_t i)
{
	json_int_t n = json_integer_value(json_array_get(now, i)) -
		       json_integer_value(json_array_get(before, i));

	return n > 0 ? (double)n : 0;
}

/* A bound on that share of the waits since @before, which may be NULL; 0 if there were none. */
int64_t histogram_quantile(const json_t *now, const json_t *before, double quantile)
{
	double total = 0, seen = 0;

	for (size_t i = 0; i < json_array_size(now); i++)
		total += bucket_growth(now, before, i);
	for (size_t i = 0; total && i < json_array_size(now); i++) {
		seen += bucket_growth(now, before, i);
		if (seen >= quantile * total)
			return histogram_bound(i);
	}
	return 0;
}
