// SPDX-License-Identifier: GPL-2.0
/* errno across changes of thread: errno/main.c as each compiler builds it. See flags.mk. */
#include <limits.h>

#include "go/gotest.h"

static int run_build(void *build)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/selftests/goabi/errno-%s", getenv("GMP_BUILD"),
		 (char *)build);
	execl(path, path, NULL);
	return 127;
}

#define BUILD_TEST(name, build)                                      \
	TEST(errno_is_right_with_##name)                             \
	{                                                            \
		struct t_child child;                                \
                                                                     \
		ASSERT_EQ(0, t_run_child(&child, run_build, build)); \
		EXPECT_EQ(0, child.status);                          \
	}

BUILD_TEST(gcc, "gcc")
BUILD_TEST(gcc_and_lto, "gcc-lto")
BUILD_TEST(clang, "clang")
BUILD_TEST(clang_and_lto, "clang-lto")

TEST_HARNESS_MAIN
