// SPDX-License-Identifier: MIT
/* The same program, linked with a library that cannot be traced. */
#include "../ours/spawn.c" /* NOLINT(bugprone-suspicious-include) */
