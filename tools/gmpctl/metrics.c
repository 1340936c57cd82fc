// SPDX-License-Identifier: MIT
/* gmpctl metrics: one reading in Prometheus's text format. fields.c names most of the metrics. */
#include "gmpctl.h"

static struct selection selection;

static void print_help(const char *name, const char *type, const char *help)
{
	printf("# HELP gmpsched_%s %s\n# TYPE gmpsched_%s %s\n", name, help, name,
	       type			      ?:
		       strstr(name, "_total") ? "counter" :
						"gauge");
}

/* Ends a sample's labels, and the sample. */
static void print_value(const char *name, json_int_t value)
{
	if (strstr(name, "_seconds"))
		printf("} %lld.%09lld\n", value / SEC, value % SEC);
	else
		printf("} %lld\n", value);
}

/* Leaves the labels open. */
static void begin_sample(const char *name, const char *suffix, const json_t *sched)
{
	char *comm;
	size_t size;
	FILE *tame = must(open_memstream(&comm, &size));

	print_tame(tame, str(sched, "comm"));
	fclose(tame);
	printf("gmpsched_%s%s{sched=\"%lld\",kind=\"%s\",pid=\"%lld\",comm=\"", name, suffix,
	       num(sched, "id"), str(sched, "kind"), num(sched, "pid"));
	for (const char *c = must(comm); *c; c++)
		printf("%s%c", *c == '"' || *c == '\\' ? "\\" : "", *c);
	putchar('"');
	free(comm);
}

static void print_histogram(const struct field *field, const json_t *sched)
{
	const json_t *buckets = json_object_get(sched, field->key);
	size_t n = json_array_size(buckets);
	double seen = 0;

	for (size_t i = 0; i < n; i++) {
		seen += (double)json_integer_value(json_array_get(buckets, i));
		begin_sample(field->metric, "_bucket", sched);
		if (i + 1 < n)
			printf(",le=\"%.10g\"} %.0f\n", (double)histogram_bound(i) / SEC, seen);
		else
			printf(",le=\"+Inf\"} %.0f\n", seen);
	}
	begin_sample(field->metric, "_sum", sched);
	print_value(field->metric, num(sched, "latency_sum_ns"));
	begin_sample(field->metric, "_count", sched);
	printf("} %.0f\n", seen);
}

static void print_samples(const struct field *field, const json_t *sched)
{
	const json_t *p;

	if (field->type == FIELD_HISTOGRAM) {
		print_histogram(field, sched);
	} else if (json_object_get(sched, field->key)) {
		begin_sample(field->metric, "", sched);
		print_value(field->metric, num(sched, field->key));
	}
	for_each_item(p, json_object_get(sched, "ps")) {
		if (!json_object_get(p, field->key))
			break;
		begin_sample(field->metric, "", sched);
		printf(",p=\"%lld\"", num(p, "p"));
		print_value(field->metric, num(p, field->key));
	}
}

static void begin_ladder_sample(const char *name, const json_t *ladder)
{
	printf("gmpsched_%s{cpus=\"%s\"", name, str(ladder, "cpus"));
}

static void print_per_rung(const json_t *ladders, const char *name, const char *key, int scale,
			   const char *help)
{
	const json_t *ladder, *rung;

	print_help(name, NULL, help);
	for_each_item(ladder, ladders) {
		int i = 0;

		for_each_item(rung, json_object_get(ladder, "rungs")) {
			begin_ladder_sample(name, ladder);
			printf(",rung=\"%d\"", i++);
			print_value(name, num(rung, key) * scale);
		}
	}
}

static void print_ladders(const json_t *ladders)
{
	json_t *ladder, *count;
	const char *result;

	print_help("pstate_rung", NULL, "Where the ladder is; 0 is the fastest.");
	for_each_item(ladder, ladders) {
		begin_ladder_sample("pstate_rung", ladder);
		print_value("", num(ladder, "rung"));
	}
	print_help("pstate_steps_total", NULL, "Steps, by direction or by why they were not made.");
	for_each_item(ladder, ladders) {
		json_object_foreach(json_object_get(ladder, "steps"), result, count) {
			begin_ladder_sample("pstate_steps_total", ladder);
			printf(",result=\"%s\"", result);
			print_value("", json_integer_value(count));
		}
	}
	print_per_rung(ladders, "pstate_rung_hertz", "khz", 1000, "The rung's frequency.");
	print_per_rung(ladders, "pstate_rung_seconds_total", "time_ns", 1, "Time on the rung.");
}

static int run(int argc, char **argv)
{
	json_t *scheds = read_scheds(&selection, WITH_PS), *sched;
	json_t *ladders = read_objects(GMP_CMD_GET_LADDER);

	for (const struct field *field = fields; field < fields + GMP_NR_ATTRS; field++) {
		if (!field->metric)
			continue;
		print_help(field->metric, field->type == FIELD_HISTOGRAM ? "histogram" : NULL,
			   field->help);
		for_each_item(sched, scheds)
			print_samples(field, sched);
	}
	if (json_array_size(ladders))
		print_ladders(ladders);
	return EXIT_SUCCESS;
}

const struct command metrics_command = {
	.name = "metrics",
	.summary = "print the counters for Prometheus",
	.details = "For node_exporter's textfile collector:\n"
		   "  gmpctl metrics >gmpsched.new && mv gmpsched.new gmpsched.prom\n",
	.flags = { SELECTION_FLAGS(selection) },
	.run = run,
};
