// SPDX-License-Identifier: GPL-2.0
/* The environment as people type it, and which backend comes of it. */
#include <sched.h>
#include <stdatomic.h>
#include <sys/mount.h>

#include <gmpsched/abi.h>

#include "go/gotest.h"

static struct t_child child;
static atomic_long ran;

/* Exits with 0, or the error number. */
static int run_one(void *unused)
{
	return -gmp_run(count, &ran, NULL);
}

static void *get_stack_size(void *unused)
{
	return (void *)stack_size();
}

TEST(maxprocs_comes_from_the_variable_the_field_or_the_cpus)
{
	static const char *const threes[] = { "3", " 3 ", "\t3\r\n", "03", "+3" };

	for (size_t i = 0; i < ARRAY_SIZE(threes); i++) {
		setenv("GMP_MAXPROCS", threes[i], 1);
		START(.procs = 5);
		EXPECT_EQ(3, t_stat("go", "procs"));
		STOP();
	}
	setenv("GMP_MAXPROCS", " ", 1);
	START(.procs = 5);
	EXPECT_EQ(5, t_stat("go", "procs"));
	STOP();
	START();
	EXPECT_EQ(t_nr_cpus(), t_stat("go", "procs"));
	STOP();
	ASSERT_EQ(0, t_pin(0));
	START();
	EXPECT_EQ(1, t_stat("go", "procs"));
	STOP();
}

TEST(stacksize_takes_the_usual_units)
{
	static const struct {
		const char *text;
		long size;
	} rows[] = {
		{ "65536", 64 * KIB }, { "512K", 512 * KIB }, { "100kb", 128 * KIB },
		{ " 1 MiB\n", MIB },   { "8m", 8 * MIB },     { "1G", 1024 * MIB },
		{ "", 32 * KIB },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		setenv("GMP_STACKSIZE", rows[i].text, 1);
		START(.stack_size = 32 * KIB);
		EXPECT_EQ(rows[i].size, finish(spawn(get_stack_size, NULL, NULL)));
		STOP();
	}
}

TEST(a_bad_variable_is_refused_and_named)
{
	static const char *const rows[][2] = {
		{ "GMP_MAXPROCS", "0" },
		{ "GMP_MAXPROCS", "-1" },
		{ "GMP_MAXPROCS", "1025" },
		{ "GMP_MAXPROCS", "2.5" },
		{ "GMP_MAXPROCS", "4294967297" },
		{ "GMP_MAXPROCS", "\033[2J" },
		{ "GMP_MAXTHREADS", "10,000" },
		{ "GMP_MAXTHREADS", "100001" },
		{ "GMP_MAXTHREADS", "unlimited" },
		{ "GMP_STACKSIZE", "512" },
		{ "GMP_STACKSIZE", "1.5M" },
		{ "GMP_STACKSIZE", "2G" },
		{ "GMP_STACKSIZE", "18014398509481985K" },
		{ "GMP_BACKEND", "module" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		setenv(rows[i][0], rows[i][1], 1);
		ASSERT_EQ(0, t_run_child(&child, run_one, NULL));
		EXPECT_EQ(EINVAL, child.status) TH_LOG("row %zu", i);
		EXPECT_HAS(child.err, rows[i][0]);
		EXPECT_EQ(NULL, strchr(child.err, '\033'));
		unsetenv(rows[i][0]);
	}
}

/* Before the start, and after it, and by whether the module has heard of us. */
static void expect_backend(struct __test_metadata *_metadata, const char *name, const char *reason)
{
	EXPECT_STREQ(name, gmp_backend());
	ASSERT_EQ(0, gmp_start(NULL));
	EXPECT_STREQ(name, gmp_backend());
	EXPECT_HAS(gmp_backend_reason(), reason);
	EXPECT_EQ(!strcmp(name, "kernel"), t_stat("go", "procs") > 0);
	ran = 0;
	EXPECT_EQ(0, gmp_go(count, &ran));
	STOP();
	EXPECT_EQ(1, ran);
}

TEST(the_module_is_used_unless_the_variable_says_otherwise)
{
	unsetenv("GMP_BACKEND");
	expect_backend(_metadata, "kernel", "loaded");
	setenv("GMP_BACKEND", "", 1);
	expect_backend(_metadata, "kernel", "loaded");
	setenv("GMP_BACKEND", " Embedded\r\n", 1);
	expect_backend(_metadata, "embedded", "GMP_BACKEND");
	setenv("GMP_BACKEND", "KERNEL", 1);
	expect_backend(_metadata, "kernel", "loaded");
}

static void expect_fallback(struct __test_metadata *_metadata, int error, const char *reason)
{
	ASSERT_EQ(0, t_run_child(&child, run_one, NULL));
	EXPECT_EQ(error, child.status);
	EXPECT_HAS(child.err, reason);

	unsetenv("GMP_BACKEND");
	expect_backend(_metadata, "embedded", reason);
	ASSERT_EQ(0, t_run_child(&child, run_one, NULL));
	EXPECT_STREQ("", child.err);
}

static int mount_privately(const char *what, const char *where, const char *type, int flags)
{
	return unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
	       mount(what, where, type, flags, NULL);
}

TEST(a_missing_device_gives_embedded)
{
	ASSERT_EQ(0, mount_privately("none", "/dev", "tmpfs", 0));
	expect_fallback(_metadata, ENOENT, "missing");
}

TEST(a_denied_device_gives_embedded)
{
	ASSERT_EQ(0, t_become_user());
	expect_fallback(_metadata, EACCES, "denied");
}

TEST(a_device_of_another_version_gives_embedded)
{
	ASSERT_EQ(0, mount_privately("/dev/null", GMP_DEVICE, NULL, MS_BIND));
	expect_fallback(_metadata, EPROTO, "version");
}

TEST(a_running_program_may_drop_its_privileges)
{
	START(.procs = 1);
	ASSERT_EQ(0, t_become_user());
	EXPECT_EQ(MIB, finish(spawn(get_stack_size, NULL, ATTR(.stack_size = MIB))));
	EXPECT_STREQ("kernel", gmp_backend());
	STOP();
}

TEST_HARNESS_MAIN
