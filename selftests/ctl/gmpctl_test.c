// SPDX-License-Identifier: GPL-2.0
/* gmpctl's commands, but for trace, goroutines, policy and replay. */
#include <kselftest_harness.h>

#include "ctltest.h"

static long long sum(const json_t *array, const char *key)
{
	long long total = 0;

	for (size_t i = 0; i < json_array_size(array); i++) {
		const json_t *item = json_array_get(array, i);

		total += key ? num(item, key) : json_integer_value(item);
	}
	return total;
}

TEST(a_wrong_command_line_names_the_right_ones)
{
	EXPECT_SH(2, "gmpctl stats");
	EXPECT_SAID("choose from: stat, top, goroutines");
	EXPECT_SH(2, "gmpctl stat --jason");
	EXPECT_SAID("--json, --threads");
	EXPECT_SH(2, "gmpctl pstate jump 1");
	EXPECT_SAID("release, step, walk, pin");
	EXPECT_SH(2, "gmpctl trace --duration soon");
	EXPECT_SAID("from 1ms to 1d");
	EXPECT_SH(2, "gmpctl procs --sched 0 1x");
	EXPECT_SAID("from 1 to 1024");
	EXPECT_SH(1, "gmpctl stat --pid 1");
	EXPECT_SAID("no scheduler");
	EXPECT_SH(1, "gmpctl --help >/dev/full");
}

TEST(bash_completes_commands_and_options)
{
	ASSERT_SH(0, "bash -c '. $GMP_TOP/tools/gmpctl/gmpctl.bash; "
		     "COMP_WORDS=(gmpctl t) COMP_CWORD=1; _gmpctl gmpctl t gmpctl; "
		     "echo ${COMPREPLY[*]}; "
		     "COMP_WORDS=(gmpctl trace --d) COMP_CWORD=2; _gmpctl gmpctl --d trace; "
		     "echo ${COMPREPLY[*]}'");
	EXPECT_STREQ("top trace\n--duration\n", output);
}

TEST(stat_has_counters_times_and_latency_for_both_kinds_of_g)
{
	static const char *const names[] = { "busy", "ring" }, *const kinds[] = { "go", "ring" };

	for (int i = 0; i < 2; i++) {
		pid_t pid = subject_start(names[i], 0);
		long long least = t_stat_of(pid, kinds[i], "completed");
		json_t *scheds, *sched, *ps;

		ASSERT_GT(least, 0);
		ASSERT_SH(0, "gmpctl stat --json --threads --pid %d", pid);
		scheds = get(json_loads(output, 0, NULL), "schedulers");
		ASSERT_EQ(1, json_array_size(scheds));
		sched = find(scheds, "kind", kinds[i]);
		ps = get(sched, "ps");
		ASSERT_EQ(t_stat_of(pid, kinds[i], "procs"), json_array_size(ps));
		EXPECT_GE(sum(ps, "completed"), least);
		EXPECT_LE(sum(ps, "completed"), t_stat_of(pid, kinds[i], "completed"));
		EXPECT_GT(sum(ps, "busy_ns"), 0);
		EXPECT_GE(sum(ps, "busy_ns") + sum(ps, "idle_ns"),
			  num(sched, "age_ns") * num(sched, "procs"));
		EXPECT_GT(json_array_size(get(sched, "ms")), 0);
		EXPECT_GT(sum(get(sched, "latency"), NULL), 0);
		EXPECT_LT(sum(get(sched, "latency"), NULL), sum(ps, "switches") / 10);
		EXPECT_LE(num(sched, "latency_p50_ns"), num(sched, "latency_p99_ns"));
		subject_stop(pid);
	}
}

TEST(names_stay_text_and_promtool_accepts_the_metrics)
{
	pid_t pid = subject_start("stuck", 0);

	ASSERT_GT(pid, 0);
	ASSERT_SH(0, "gmpctl stat -j -p %d", pid);
	EXPECT_NE(NULL, find(get(json_loads(output, 0, NULL), "schedulers"), "comm",
			     "x \"y\"\\\n\xef\xbf\xbd"));
	ASSERT_SH(0, "gmpctl stat -p %d", pid);
	EXPECT_SAID("comm=\"x \\\"y\\\"\\\\\\n\xef\xbf\xbd\" procs=3 ");

	ASSERT_EQ(0, t_insmod("gmp_test_cpufreq", NULL));
	EXPECT_SH(0, "gmpctl metrics | tee metrics");
	EXPECT_EQ(0, t_rmmod("gmp_test_cpufreq"));
	subject_stop(pid);
	EXPECT_SAID("\\\"y\\\"\\\\?\xef\xbf\xbd\"} 3\n");
	EXPECT_SAID("# TYPE gmpsched_latency_seconds histogram");
	EXPECT_SAID("gmpsched_pstate_rung_hertz{cpus=\"0\",rung=\"0\"} 3600000000\n");
	EXPECT_SH(0, "promtool check metrics <metrics");
	unlink("metrics");
}

TEST(procs_changes_a_running_program)
{
	pid_t pid = subject_start("stuck", AS_USER);

	ASSERT_GT(pid, 0);
	EXPECT_SH(1, AS_GMPTEST "gmpctl procs --pid %d 1", pid);
	EXPECT_SAID("run this as root");
	EXPECT_SH(0, "gmpctl procs --pid %d 1", pid);
	EXPECT_EQ(1, t_stat_of(pid, "go", "procs"));
	EXPECT_SH(1, "gmpctl procs --pid %d 1000", pid);
	EXPECT_SH(0, "gmpctl procs ' Default' -p %d", pid);
	EXPECT_EQ(SUBJECT_PS, t_stat_of(pid, "go", "procs"));
}

TEST(pstate_requests_outlive_the_command_and_are_events)
{
	char line[2048];
	FILE *events;

	/* The end of an earlier test's program would be an event too. */
	ASSERT_TRUE(t_eventually(t_count_scheds("go") + t_count_scheds("ring") == 0));
	events = popen("exec gmpctl events --json --count 3 2>&1", "r");
	ASSERT_NE(NULL, fgets(line, sizeof(line), events)); /* it is watching */
	ASSERT_EQ(0, t_insmod("gmp_test_cpufreq", NULL));
	EXPECT_SH(1, "gmpctl pstate --cpu 0 step P2");
	EXPECT_SAID("cannot skip a rung");
	EXPECT_SH(1, "gmpctl pstate walk 8");
	EXPECT_SAID("P0 to P7");
	EXPECT_SH(0, "gmpctl pstate --cpu 0 pin p4-P1");
	EXPECT_SAID("request P1-P4");
	EXPECT_SH(0, "grep -q 'cpus=0 .* rung=P4 .* request=P1-P4' /proc/gmpsched/pstate");
	EXPECT_SH(0, "gmpctl pstate release");
	EXPECT_SAID("CPU 0: floor at P7");
	EXPECT_EQ(0, t_rmmod("gmp_test_cpufreq"));

	for (int rung = 6; rung >= 4; rung--) {
		json_t *event = json_loads(fgets(line, sizeof(line), events) ?: "", 0, NULL);

		EXPECT_STREQ("step", str(event, "event"));
		EXPECT_EQ(rung, num(event, "rung"));
	}
	EXPECT_EQ(0, pclose(events));
}

#define TMUX "tmux -S /tmp/ctl-tmux "

TEST(top_draws_in_a_terminal_and_quits)
{
	pid_t pid = subject_start("stuck", 0);

	ASSERT_GT(pid, 0);
	ASSERT_SH(0, "gmpctl top --count 1 --interval 50ms --pid %d", pid);
	EXPECT_SAID("running [||||||||||] 100%");
	EXPECT_SAID(" [          ]   0%");

	ASSERT_SH(0,
		  "LC_ALL=C.UTF-8 " TMUX "new -d -x 80 -y 12 'gmpctl top; echo $? >/tmp/ctl-top'");
	EXPECT_TRUE(t_eventually(!sh(TMUX "capture-pane -p") && strstr(output, "100%") &&
				 strstr(output, "q quit")));
	EXPECT_SAID("HANDOFF PREEMPT\ngo ");
	EXPECT_SH(0, TMUX "send-keys q");
	EXPECT_TRUE(t_eventually(t_read_num("/tmp/ctl-top") == 0));
	unlink("/tmp/ctl-top");
	unlink("/tmp/ctl-tmux");
}

TEST(doctor_says_what_is_wrong_and_how_to_fix_it)
{
	FILE *events;

	EXPECT_SH(0, "gmpctl doctor");
	EXPECT_EQ(NULL, strstr(output, "WARN"));
	EXPECT_SH(1, "ulimit -v 4000000; " AS_GMPTEST "gmpctl doctor");
	EXPECT_SAID("fix: sudo usermod -aG gmpsched gmptest");
	EXPECT_SAID("fix: ulimit -v unlimited");

	events = popen("exec gmpctl events 2>&1", "r");
	ASSERT_NE(EOF, fgetc(events));
	ASSERT_TRUE(t_eventually(!t_rmmod("gmpsched")));
	while (fgetc(events) != EOF)
		;
	EXPECT_EQ(1 << 8, pclose(events));
	EXPECT_SH(1, "gmpctl doctor");
	EXPECT_SAID("fix: sudo modprobe gmpsched");
	EXPECT_SH(1, "gmpctl stat");
	EXPECT_SAID("not loaded");
	ASSERT_EQ(0, t_insmod("gmpsched", NULL));
}

TEST_HARNESS_MAIN
