// SPDX-License-Identifier: MIT
/* startup: a program whose only goroutine does nothing. */
#include "goroutines.h"

static void start(void *arg)
{
}
