// SPDX-License-Identifier: MIT
/* From the kernel's pages to events in order of time, by the formats that the kernel gave. */
#include <event-parse.h>
#include <kbuffer.h>
#include <sys/param.h>

#include "trace.h"

#define MEMBER(name) #name, offsetof(struct event, name)

/* A tracepoint's field goes to the member of the same name. */
static const struct member {
	const char *name;
	size_t offset;
} members[] = {
	{ MEMBER(sched) }, { MEMBER(p) },  { MEMBER(m) },     { MEMBER(from) }, { MEMBER(to) },
	{ MEMBER(cause) }, { MEMBER(nr) }, { MEMBER(count) }, { MEMBER(cpu) },	{ MEMBER(error) },
};

struct format {
	int type;
	struct tep_format_field *fields[ARRAY_SIZE(members)];
	struct tep_format_field *at; /* the true time of one that is reported late */
	struct tep_format_field *records;
};

struct entry {
	int64_t ns;
	void *data;
	enum kind kind;
	uint16_t offset, size; /* of a batch's record, in data */
};

struct decoder {
	const struct recording *recording;
	struct tep_handle *tep;
	struct format formats[NR_KINDS];
	struct entry *entries;
	size_t len, size;
};

static void parse_format(struct decoder *d, enum kind kind)
{
	const char *text = d->recording->formats[kind];
	struct format *format = &d->formats[kind];
	struct tep_event *event;

	if (tep_parse_format(d->tep, &event, text, strlen(text), "gmpsched"))
		errx(EXIT_FAILURE, "cannot understand the format of %s", kind_names[kind]);
	format->type = event->id;
	format->at = tep_find_field(event, "at");
	format->records = tep_find_field(event, "records");
	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		format->fields[i] = tep_find_field(event, members[i].name);
}

static uint64_t number_in(struct tep_format_field *field, const void *data)
{
	unsigned long long value = 0;

	tep_read_number_field(field, data, &value);
	return value;
}

/* @entry has the time when it was reported, and @claimed is when it happened, or 0. */
static void add_entry(struct decoder *d, struct entry entry, int64_t claimed)
{
	/* A program's clock may be wrong, or that of another time namespace. */
	if (claimed && claimed < entry.ns && claimed > entry.ns - SEC)
		entry.ns = claimed;
	if (entry.ns < d->recording->start)
		entry.ns = d->recording->start;
	if (d->len == d->size) {
		d->size = 2 * d->size + 1024;
		d->entries = must(reallocarray(d->entries, d->size, sizeof(entry)));
	}
	d->entries[d->len++] = entry;
}

/* @where is the kernel's word for an array of any length: that length, and its offset. */
static void add_batch(struct decoder *d, struct entry entry, uint32_t where)
{
	size_t end = (uint16_t)where + (where >> 16);

	for (size_t at = (uint16_t)where; at < end; at += entry.size) {
		struct gmp_trace_record record = {};

		memcpy(&record, (char *)entry.data + at, MIN(sizeof(record) - 1, end - at));
		entry.offset = (uint16_t)at;
		entry.size = (uint16_t)gmp_trace_record_size(&record);
		add_entry(d, entry, record.at);
	}
}

static void add_event(struct decoder *d, void *data, int64_t reported)
{
	int type = tep_data_type(d->tep, &(struct tep_record){ .data = data });

	for (enum kind kind = 0; kind < NR_KINDS; kind++) {
		const struct format *format = &d->formats[kind];
		struct entry entry = { .ns = reported, .data = data, .kind = kind };

		if (format->type != type)
			continue;
		if (format->records)
			add_batch(d, entry, (uint32_t)number_in(format->records, data));
		else
			add_entry(d, entry, format->at ? (int64_t)number_in(format->at, data) : 0);
	}
}

static void add_pages(struct decoder *d, const struct pages *pages)
{
	struct kbuffer *kbuf =
		must(kbuffer_alloc(KBUFFER_LSIZE_SAME_AS_HOST, KBUFFER_ENDIAN_SAME_AS_HOST));
	unsigned long long ns;

	for (size_t at = 0; at < pages->len; at += d->recording->page_size) {
		kbuffer_load_subbuffer(kbuf, pages->data + at);
		for (void *e = kbuffer_read_event(kbuf, &ns); e; e = kbuffer_next_event(kbuf, &ns))
			add_event(d, e, (int64_t)ns);
	}
	kbuffer_free(kbuf);
}

/* Events of one CPU lie in memory in the order in which they came. */
static int by_time(const void *a, const void *b)
{
	const struct entry *x = a, *y = b;

	if (x->ns != y->ns)
		return x->ns < y->ns ? -1 : 1;
	return (x->data > y->data) - (x->data < y->data) ?: x->offset - y->offset;
}

static struct event decode(const struct decoder *d, const struct entry *entry)
{
	struct event event = { .kind = entry->kind, .ns = entry->ns };

	for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
		struct tep_format_field *field = d->formats[entry->kind].fields[i];

		if (field)
			*(uint64_t *)((char *)&event + members[i].offset) = number_in(field,
										      entry->data);
	}
	memcpy(&event.record, (char *)entry->data + entry->offset, entry->size);
	return event;
}

struct decoder *decode_open(const struct recording *r)
{
	struct decoder *d = must(calloc(1, sizeof(*d)));

	d->recording = r;
	d->tep = must(tep_alloc());
	for (int kind = 0; kind < NR_KINDS; kind++)
		parse_format(d, kind);
	for (int cpu = 0; cpu < r->nr_cpus; cpu++)
		add_pages(d, &r->cpus[cpu]);
	if (d->len)
		qsort(d->entries, d->len, sizeof(*d->entries), by_time);
	return d;
}

void decode_each(const struct decoder *d, void (*visit)(const struct event *e))
{
	for (size_t i = 0; i < d->len; i++) {
		struct event event = decode(d, &d->entries[i]);

		visit(&event);
	}
}
