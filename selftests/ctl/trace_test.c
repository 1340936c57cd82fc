// SPDX-License-Identifier: GPL-2.0
/* The tracepoints, and gmpctl trace. */
#include <linux/userfaultfd.h>
#include <glob.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/stat.h>

#include <gmpuser/ring.h>
#include <kselftest_harness.h>

#include "ctltest.h"

#define TRACING "/sys/kernel/tracing"
#define FILE_AT "/tmp/ctl-trace.json"

#define MAX_TRACKS 256

static json_t *load_trace(void)
{
	json_t *trace = json_load_file(FILE_AT, JSON_REJECT_DUPLICATES, NULL);

	unlink(FILE_AT);
	return trace;
}

/* Are the slices of each track one after another, and does each track have a name? */
static bool is_well_formed(const json_t *events)
{
	double free_from[MAX_TRACKS] = {};
	bool named[MAX_TRACKS] = { false };

	for (size_t i = 0; i < json_array_size(events); i++) {
		const json_t *e = json_array_get(events, i);
		double ts = json_number_value(get(e, "ts")), dur = json_number_value(get(e, "dur"));
		long long track = num(e, "tid");

		if (track < 0 || track >= MAX_TRACKS)
			return false;
		named[track] |= !strcmp(str(e, "name"), "thread_name");
		if (strcmp(str(e, "ph"), "X"))
			continue;
		if (!named[track] || dur < 0 || ts < free_from[track] - 0.0005)
			return false;
		free_from[track] = ts + dur;
	}
	return json_array_size(events);
}

static bool has_instance(void)
{
	return !glob(TRACING "/instances/gmpctl-*", 0, NULL, &(glob_t){});
}

/*
 * How much happens in a trace depends on the host, so @condition chooses when it ends.
 * It may use "tracer", which is gmpctl's pid.
 */
#define trace_until(arguments, condition)                                                       \
	({                                                                                      \
		FILE *run_ = popen("echo $$; exec gmpctl trace -d 1m -o " FILE_AT " " arguments \
				   " 2>&1",                                                     \
				   "r");                                                        \
		char line_[128];                                                                \
		pid_t tracer = (pid_t)atol(fgets(line_, sizeof(line_), run_) ?: "");            \
		ASSERT_NE(NULL, strstr(fgets(line_, sizeof(line_), run_) ?: "", "recording"))   \
		TH_LOG("%s", line_);                                                            \
		condition;                                                                      \
		kill(tracer, SIGINT);                                                           \
		while (fgetc(run_) != EOF)                                                      \
			;                                                                       \
		ASSERT_EQ(0, pclose(run_));                                                     \
		ASSERT_FALSE(has_instance());                                                   \
		load_trace();                                                                   \
	})

static bool await_more(pid_t pid, const char *kind, const char *field, long long more)
{
	long long goal = t_stat_of(pid, kind, field) + more;

	return t_eventually(t_stat_of(pid, kind, field) >= goal);
}

static bool await_a_bit_of_everything(pid_t tracer)
{
	pid_t pid = subject_start("busy", 0);
	bool seen = pid > 0 && await_more(pid, "go", "handoffs", 5) &&
		    await_more(pid, "go", "preempts", 5);

	/* gmpctl must read the program's mappings while it lives, and sleeps only after that. */
	seen = seen && t_eventually(t_task_state(tracer) == 'S');
	subject_stop(pid);
	return seen;
}

TEST(goroutines_are_on_their_ps_by_name_though_the_program_has_exited)
{
	json_t *trace = trace_until("", EXPECT_TRUE(await_a_bit_of_everything(tracer)));
	json_t *events = get(trace, "traceEvents");

	ASSERT_TRUE(is_well_formed(events));
	EXPECT_EQ(0, num(get(trace, "otherData"), "lost_events"));
	EXPECT_STREQ("goroutine", str(find(events, "name", "brief"), "cat"));
	EXPECT_NE(NULL, find(events, "name", "hog"));
	EXPECT_NE(NULL, find(events, "name", "a\"b\\?[2J??\xef\xbf\xbd文"));
	EXPECT_STREQ("sleeper",
		     str(get(find(events, "name", "syscall clock_nanosleep"), "args"), "in"));
	EXPECT_NE(NULL, find(events, "name", "handoff"));
	EXPECT_NE(NULL, find(events, "name", "preempt"));
}

static void do_nothing(void *arg)
{
}

static void hoard(void *stolen)
{
	gmp_go(do_nothing, NULL);
	gmp_go(do_nothing, NULL);
	for (int64_t end = t_deadline(); t_stat("go", "steals") < 1 && t_now() < end;)
		gmp_go(do_nothing, NULL);
	*(bool *)stolen = t_stat("go", "steals") > 0;
}

static void fault(void *page)
{
	gmp_set_name("faulter");
	gmp_yield();
	(void)*(volatile char *)page;
}

static bool fault_until_it_sleeps(void)
{
	char *page = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct uffdio_register range = { { (uintptr_t)page, 4096 },
					 UFFDIO_REGISTER_MODE_MISSING,
					 0 };
	int trap = (int)syscall(SYS_userfaultfd, 0);
	struct gmp_p_stats p = { .status = "" };
	struct uffd_msg message;

	/* Until the message comes, the goroutine may be blocked in something else. */
	return !ioctl(trap, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }) &&
	       !ioctl(trap, UFFDIO_REGISTER, &range) &&
	       !gmp_start(&(struct gmp_opts){ .procs = 1 }) && !gmp_go(fault, page) &&
	       read(trap, &message, sizeof(message)) > 0 &&
	       t_eventually(!gmp_read_stats(NULL, &p, 1) && !strcmp(p.status, "syscall")) &&
	       !close(trap) && !gmp_stop(t_deadline(), stderr);
}

static bool steal_and_fault(void)
{
	bool stolen = false;

	return !gmp_run(hoard, &stolen, &(struct gmp_opts){ .procs = 2 }) && stolen &&
	       fault_until_it_sleeps();
}

TEST(steals_and_page_faults_are_there)
{
	json_t *events = get(trace_until("", EXPECT_TRUE(steal_and_fault())), "traceEvents");

	ASSERT_TRUE(is_well_formed(events));
	EXPECT_GT(num(get(find(events, "name", "steal"), "args"), "count"), 0);
	EXPECT_STREQ("block", str(find(events, "name", "page fault"), "cat"));
}

TEST(kernel_gs_the_rung_and_goroutines_that_never_switch_are_there)
{
	pid_t ring = subject_start("ring", 0), stuck = subject_start("stuck", 0);
	json_t *events, *rung = NULL;

	ASSERT_GT(ring, 0);
	ASSERT_GT(stuck, 0);
	ASSERT_EQ(0, t_insmod("gmp_test_cpufreq", NULL));
	events = get(trace_until("",
				 {
					 EXPECT_TRUE(await_more(ring, "ring", "completed", 50));
					 subject_stop(ring);
					 EXPECT_SH(0, "gmpctl pstate --cpu 0 walk P3");
				 }),
		     "traceEvents");
	EXPECT_EQ(0, t_rmmod("gmp_test_cpufreq"));

	ASSERT_TRUE(is_well_formed(events));
	EXPECT_EQ(SUBJECT_TAG, num(get(find(events, "name", "sha256"), "args"), "user_data"));
	EXPECT_STREQ("goroutine", str(find(events, "name", "hog"), "cat"));
	EXPECT_STREQ("block", str(find(events, "name", "blocked"), "cat"));
	for (size_t i = 0; i < json_array_size(events); i++)
		if (!strcmp(str(json_array_get(events, i), "name"), "CPU 0"))
			rung = get(json_array_get(events, i), "args");
	EXPECT_EQ(3, num(rung, "rung"));
}

TEST(lost_events_are_counted)
{
	pid_t pid = subject_start("storm", 0);
	long long said;

	ASSERT_GT(pid, 0);
	/* Stopped, it collects nothing until a buffer has overflowed. */
	ASSERT_SH(0,
		  "gmpctl trace --buffer 1 --sched 0 -o " FILE_AT " -- sh -c 'kill -STOP $PPID; "
		  "until grep -q \"dropped events: [1-9]\" " TRACING
		  "/instances/gmpctl-*/per_cpu/*/stats; do :; done; "
		  "kill -KILL %d; kill -CONT $PPID' && head -n 1 " FILE_AT,
		  pid);
	unlink(FILE_AT);
	ASSERT_NE(NULL, strstr(output, ".json; ")) TH_LOG("%s", output);
	said = atoll(strstr(output, ".json; ") + strlen(".json; "));
	EXPECT_GT(said, 0);
	EXPECT_EQ(said, atoll(strrchr(output, ':') + 1));
}

TEST(nothing_is_left_behind_however_it_ends)
{
	EXPECT_SH(128 + SIGKILL, "gmpctl trace -o /dev/null -- sh -c 'kill -KILL $PPID'; exit $?");
	EXPECT_TRUE(t_eventually(!has_instance()));
	EXPECT_SH(1, "gmpctl trace -o /no/such/directory");
	EXPECT_TRUE(t_eventually(!has_instance()));
	EXPECT_SH(1, AS_GMPTEST "gmpctl trace -o /dev/null");
	EXPECT_SAID("as root");

	/* As if the janitor had been killed too. */
	ASSERT_EQ(0, mkdir(TRACING "/instances/gmpctl-99999999-1", 0700));
	EXPECT_SH(0, "gmpctl trace --duration 1ms --output -");
	EXPECT_SAID("traceEvents");
	EXPECT_FALSE(has_instance());
}

TEST(ftrace_follows_a_kernel_g_through_its_states)
{
	struct gmp_ring *ring;
	struct gmp_cqe cqe;

	ASSERT_EQ(0, gmp_ring_open(&ring, 1));
	ASSERT_EQ(0, mkdir(TRACING "/instances/ctl", 0700));
	EXPECT_EQ(0, t_write("1", TRACING "/instances/ctl/events/gmpsched/enable"));
	gmp_prep_nop(gmp_ring_sqe(ring));
	EXPECT_EQ(1, gmp_ring_submit(ring));
	EXPECT_EQ(1, gmp_ring_reap(ring, &cqe, 1, 1, t_deadline()));
	gmp_ring_close(ring);
	EXPECT_SH(0, "sed -n 's/.*gmp_g_.* \\(to\\|name\\|step\\)=//p' " TRACING
		     "/instances/ctl/trace");
	EXPECT_STREQ("runnable\nrunning\nnop\nexit\ndead\nidle\n", output);
	EXPECT_EQ(0, rmdir(TRACING "/instances/ctl"));
}

TEST_HARNESS_MAIN
