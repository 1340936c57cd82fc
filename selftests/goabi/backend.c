// SPDX-License-Identifier: GPL-2.0
/* These tests are about the module. One that wants the other backend says so itself. */
#include <stdlib.h>

static void __attribute__((constructor)) insist_on_the_module(void)
{
	setenv("GMP_BACKEND", "kernel", 1);
}
