// SPDX-License-Identifier: GPL-2.0
/* gmpctl goroutines. */
#include <sys/wait.h>

#include <kselftest_harness.h>

#include "ctltest.h"

/* Is @inner called by @outer, and is that the goroutine's first function? */
static bool ends_with(const json_t *g, const char *inner, const char *outer)
{
	const json_t *frames = get(g, "frames");

	for (size_t i = 0; i + 1 < json_array_size(frames); i++)
		if (!strcmp(str(json_array_get(frames, i), "function"), inner) &&
		    !strcmp(str(json_array_get(frames, i + 1), "function"), outer))
			return json_is_true(get(g, "complete")) &&
			       !strcmp(str(get(g, "entry"), "function"), outer);
	return false;
}

static void expect_listing(struct __test_metadata *_metadata, unsigned int flags)
{
	pid_t pid = subject_start("stuck", flags);
	json_t *all, *g;

	ASSERT_GT(pid, 0);
	ASSERT_SH(0, "%sgmpctl goroutines --json --group %d", flags & AS_USER ? AS_GMPTEST : "",
		  pid);
	all = json_loads(output, 0, NULL);
	ASSERT_EQ(5, json_array_size(all)) TH_LOG("%s", output);

	g = json_array_get(all, 0);
	EXPECT_EQ(NR_LEAKED, num(g, "count"));
	EXPECT_STREQ("chan receive", str(g, "state"));
	EXPECT_TRUE(ends_with(g, "await_reply", "leak"));
	EXPECT_STREQ("stuck", str(get(g, "creator"), "function"));
	EXPECT_NE(NULL, strstr(str(get(g, "creator"), "file"), "subject.c"));
	EXPECT_LT(num(g, "age_s"), 60);

	EXPECT_STREQ("a\"b\\\033[2J\xc2\x9b\xef\xbf\xbd文",
		     str(find(all, "state", "sleep"), "name"));
	EXPECT_STREQ("syscall read", str(find(all, "name", "reader"), "state"));
	EXPECT_TRUE(ends_with(find(all, "name", "reader"), "fetch", "reader"));
	EXPECT_STREQ("syscall epoll_pwait", str(find(all, "name", "poller"), "state"));
	EXPECT_TRUE(ends_with(find(all, "name", "hog"), "spin", "hog")) TH_LOG("%s", output);

	/* Nothing was left stopped, and no system call was interrupted. */
	EXPECT_TRUE(t_eventually(t_task_state(num(find(all, "name", "hog"), "tid")) == 'R'));
	EXPECT_EQ('S', t_task_state(num(find(all, "name", "poller"), "tid")));
	EXPECT_EQ(0, waitpid(pid, NULL, WNOHANG));
}

TEST(lists_each_with_its_state_creator_and_backtrace)
{
	expect_listing(_metadata, 0);
}

TEST(needs_neither_the_module_nor_root)
{
	expect_listing(_metadata, EMBEDDED | AS_USER);
}

TEST(reads_a_stripped_program_whose_file_is_gone)
{
	pid_t pid = subject_start("stuck", STRIPPED);

	ASSERT_GT(pid, 0);
	ASSERT_SH(0, "gmpctl goroutines -g %d", pid);
	EXPECT_SAID("300 goroutines [chan receive], ");
	EXPECT_SAID("\"" ODD_NAME_AS_TEXT "\" [sleep], ");
	EXPECT_SAID("\tcreated by /tmp/stripped-subject");
	EXPECT_SAID("\n304 goroutines\n");

	EXPECT_SH(1, AS_GMPTEST "gmpctl goroutines %d", pid);
	EXPECT_SAID("permission denied");
	subject_stop(pid);
	EXPECT_SH(1, "gmpctl goroutines %d", pid);
	EXPECT_SAID("no such process");
	EXPECT_SH(1, "gmpctl goroutines $$; exit $?");
	EXPECT_SAID("does not use");
}

TEST_HARNESS_MAIN
