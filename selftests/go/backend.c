// SPDX-License-Identifier: GPL-2.0
/* A test that fell back to the embedded backend would pass without having tried the module. */
#include <stdlib.h>

static void __attribute__((constructor)) name_the_backend(void)
{
	setenv("GMP_BACKEND", "kernel", 0);
}
