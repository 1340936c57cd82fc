// SPDX-License-Identifier: MIT
/* Choosing the backend. */
#include <string.h>

#include "go/runtime.h"

int gmp_backend_open(const struct gmp_opts *opts, const struct gmp_backend **backend,
		     struct gmp_shared **shared)
{
	int err = gmp_kernel_backend.open(opts, shared);

	if (err)
		gmp_warn("cannot use " GMP_DEVICE ": %s", strerror(-err));
	*backend = &gmp_kernel_backend;
	return err;
}

const char *gmp_backend(void)
{
	return gmp_kernel_backend.name;
}
