// SPDX-License-Identifier: MIT
/*
 * Policies, and the records that decisions were made from. One table for each kind
 * of record gives both its JSON and the way back, so replay reads what events wrote.
 */
#include "gmpctl.h"

struct input {
	const char *key;
	size_t offset; /* of 32 bits */
};

#define PROCS(key, member)  { key, offsetof(struct gmp_procs_record, sample.member) }
#define PSTATE(key, member) { key, offsetof(struct gmp_pstate_record, member) }

static const struct input procs_inputs[] = {
	PROCS("usable", usable),
	PROCS("requested", requested),
	PROCS("imposed", imposed),
	{ 0 },
};

static const struct input pstate_inputs[] = {
	PSTATE("hook", sample.hook),
	PSTATE("rung", sample.rung),
	PSTATE("elapsed_us", sample.elapsed_us),
	PSTATE("util", sample.util),
	PSTATE("backlog", sample.backlog),
	PSTATE("temp_elapsed_us", sample.temp_elapsed_us),
	PSTATE("temp", sample.temp),
	PSTATE("request_fastest", sample.request.fastest),
	PSTATE("request_slowest", sample.request.slowest),
	PSTATE("limit_fastest", sample.limits.fastest),
	PSTATE("limit_slowest", sample.limits.slowest),
	PSTATE("want", before.want),
	PSTATE("want_reason", before.want_reason),
	PSTATE("heat_cap", before.heat_cap),
	PSTATE("sprinted_us", before.sprint_us),
	PSTATE("windowed_us", before.window_us),
	PSTATE("busy_us", before.busy_us),
	PSTATE("settled", settled),
	{ 0 },
};

json_t *policy_json(const struct gmp_policy *policy)
{
	json_t *knobs = json_object();

	for (int i = 0; i < GMP_NR_KNOBS; i++)
		json_object_set_new(knobs, gmp_knobs[i].name, json_integer(policy->knob[i]));
	return json_pack("{sI so}", "snapshot", (json_int_t)policy->number, "policy", knobs);
}

static json_t *record_json(const void *record, const struct gmp_policy *policy,
			   const struct input *in)
{
	json_t *object = policy_json(policy), *inputs = json_object();

	for (; in->key; in++)
		json_object_set_new(inputs, in->key,
				    json_integer(*(const int32_t *)((const char *)record +
								    in->offset)));
	json_object_set_new(object, "inputs", inputs);
	return object;
}

json_t *procs_record_json(const struct gmp_procs_record *record)
{
	return record_json(record, &record->policy, procs_inputs);
}

json_t *pstate_record_json(const struct gmp_pstate_record *record)
{
	json_t *object = record_json(record, &record->policy, pstate_inputs), *khz = json_array();

	for (size_t i = 0; i < record->nr_rungs && i < ARRAY_SIZE(record->khz); i++)
		json_array_append_new(khz, json_integer(record->khz[i]));
	json_object_set_new(json_object_get(object, "inputs"), "khz", khz);
	return object;
}

static bool is_within(const json_t *value, json_int_t min, json_int_t max)
{
	return json_is_integer(value) && json_integer_value(value) >= min &&
	       json_integer_value(value) <= max;
}

/* These return NULL, or the key that is missing or wrong. */
static const char *record_parse(const json_t *event, void *record, struct gmp_policy *policy,
				const struct input *in)
{
	const json_t *knobs = json_object_get(event, "policy");
	const json_t *inputs = json_object_get(event, "inputs");

	policy->number = num(event, "snapshot");
	for (const struct gmp_knob *k = gmp_knobs; k < gmp_knobs + GMP_NR_KNOBS; k++) {
		if (!is_within(json_object_get(knobs, k->name), k->min, k->max))
			return k->name;
		policy->knob[k - gmp_knobs] = num(knobs, k->name);
	}
	for (; in->key; in++) {
		if (!is_within(json_object_get(inputs, in->key), INT32_MIN, INT32_MAX))
			return in->key;
		*(int32_t *)((char *)record + in->offset) = (int32_t)num(inputs, in->key);
	}
	return NULL;
}

const char *procs_record_parse(const json_t *event, struct gmp_procs_record *record)
{
	*record = (struct gmp_procs_record){};
	return record_parse(event, record, &record->policy, procs_inputs);
}

const char *pstate_record_parse(const json_t *event, struct gmp_pstate_record *record)
{
	const json_t *rungs = json_object_get(json_object_get(event, "inputs"), "khz"), *khz;

	*record = (struct gmp_pstate_record){};
	for_each_item(khz, rungs) {
		if (record->nr_rungs == GMP_PSTATE_MAX_RUNGS || !is_within(khz, 0, UINT32_MAX))
			return "khz";
		record->khz[record->nr_rungs++] = json_integer_value(khz);
	}
	return record_parse(event, record, &record->policy, pstate_inputs) ?:
		       record->sample.rung < record->nr_rungs		   ? NULL :
									     "khz";
}
