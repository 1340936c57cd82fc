// SPDX-License-Identifier: GPL-2.0
#include "header_test.c" // NOLINT(bugprone-suspicious-include)
