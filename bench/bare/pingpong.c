// SPDX-License-Identifier: MIT
/* The same program, linked with a library that cannot be traced. */
#include "../ours/pingpong.c" /* NOLINT(bugprone-suspicious-include) */
