// SPDX-License-Identifier: MIT
#include <gelf.h>
#include <sys/uio.h>

#include <gmpsched/go.h>
#include <gmpsched/state.h>

#include "target.h"

#define MAX_G_SIZE 256
#define MAX_CHUNKS 4096 /* each is at least twice the last, until they are 64 GiB */
#define G_BATCH	   256

struct search {
	uint64_t address;
	bool other_version;
};

bool target_read(const struct target *t, uint64_t address, void *to, size_t len)
{
	struct iovec local = { to, len }, remote = { (void *)address, len };

	return process_vm_readv(t->pid, &local, 1, &remote, 1, 0) == (ssize_t)len;
}

/* 0 if it cannot be read, which ends any list. */
static uint64_t read_word(const struct target *t, uint64_t address)
{
	uint64_t word;

	return target_read(t, address, &word, sizeof(word)) ? word : 0;
}

static void search_notes(struct search *search, Elf *elf, const GElf_Phdr *segment, uint64_t bias)
{
	Elf_Data *data = elf_getdata_rawchunk(elf, (int64_t)segment->p_offset, segment->p_filesz,
					      segment->p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
	size_t at = 0, name, contents;
	int32_t distance;
	GElf_Nhdr note;

	while (data && (at = gelf_getnote(data, at, &note, &name, &contents))) {
		if (note.n_namesz != sizeof(GMP_DEBUGGER_NOTE) ||
		    note.n_descsz < sizeof(distance) ||
		    memcmp((char *)data->d_buf + name, GMP_DEBUGGER_NOTE, note.n_namesz))
			continue;
		memcpy(&distance, (char *)data->d_buf + contents, sizeof(distance));
		if (note.n_type == GMP_DEBUGGER_VERSION)
			search->address = bias + segment->p_vaddr + contents + distance;
		else
			search->other_version = true;
	}
}

static int search_module(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
			 void *arg)
{
	struct search *search = arg;
	GElf_Phdr segment;
	Dwarf_Addr bias;
	Elf *elf = dwfl_module_getelf(module, &bias);

	for (int i = 0; elf && gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_NOTE)
			search_notes(search, elf, &segment, bias);
	return search->address ? DWARF_CB_ABORT : DWARF_CB_OK;
}

static const char *why_unreadable(int error)
{
	if (error == ENOENT || error == ESRCH)
		return "there is no such process";
	if (error == EACCES || error == EPERM)
		return "permission denied; this needs the same rights as 'gdb -p', so try as root";
	return strerror(error);
}

static bool fits_in_g(const struct target *t, uint32_t offset, size_t size)
{
	return offset + size <= t->at.g_size;
}

static bool layout_is_sane(const struct target *t)
{
	const struct gmp_debugger *at = &t->at;

	return at->g_size <= MAX_G_SIZE && t->pool.nr_pools <= 64 && fits_in_g(t, at->g_id, 8) &&
	       fits_in_g(t, at->g_status, 4) && fits_in_g(t, at->g_reason, 1) &&
	       fits_in_g(t, at->g_fn, 8) && fits_in_g(t, at->g_task, 8) &&
	       fits_in_g(t, at->g_flags, 1) && fits_in_g(t, at->g_origin, 8) &&
	       fits_in_g(t, at->g_sp, 8) && fits_in_g(t, at->g_stack, 8);
}

const char *target_open(struct target *t, struct symbols *symbols)
{
	struct search search = {};

	if (!symbols)
		return why_unreadable(errno);
	*t = (struct target){ .pid = symbols->pid, .symbols = symbols };
	unwind_init(t); /* also lets libdw read deleted files from memory */
	dwfl_getmodules(t->symbols->dwfl, search_module, &search, 0);
	if (!search.address)
		return search.other_version ? "its libgmpuser needs another version of gmpctl" :
					      "it does not use libgmpuser's goroutines";
	if (!target_read(t, search.address, &t->at, sizeof(t->at)) ||
	    !target_read(t, (uintptr_t)t->at.pool, &t->pool, sizeof(t->pool)) ||
	    !target_read(t, (uintptr_t)t->at.task, &t->task, sizeof(t->task)))
		return why_unreadable(errno);
	return layout_is_sane(t) ? NULL : "its description of the runtime is damaged";
}

static int by_g(const void *a, const void *b)
{
	const struct host *x = a, *y = b;

	return (x->g > y->g) - (x->g < y->g);
}

void target_find_hosts(struct target *t)
{
	uint64_t m = read_word(t, (uintptr_t)t->at.ms);

	t->hosts = t->hosts ?: must(calloc(GMP_MAX_THREADS, sizeof(*t->hosts)));
	t->nr_hosts = 0;
	for (int i = 0; m && i < GMP_MAX_THREADS; i++, m = read_word(t, m + t->at.m_next)) {
		struct host *host = &t->hosts[t->nr_hosts];

		host->g = read_word(t, m + t->at.m_curg);
		if (host->g && target_read(t, m + t->at.m_tid, &host->tid, sizeof(host->tid)))
			t->nr_hosts++;
	}
	qsort(t->hosts, t->nr_hosts, sizeof(*t->hosts), by_g);
}

/* The thread that had @g at the last target_find_hosts(), or 0. */
pid_t target_host_of(const struct target *t, uint64_t g)
{
	const struct host *host = bsearch(&(struct host){ .g = g }, t->hosts, t->nr_hosts,
					  sizeof(*host), by_g);

	return host ? host->tid : 0;
}

static uint64_t word_at(const char *raw, uint32_t offset)
{
	uint64_t word;

	memcpy(&word, raw + offset, sizeof(word));
	return word;
}

static uint32_t status_of(const struct target *t, const char *raw)
{
	uint32_t status;

	memcpy(&status, raw + t->at.g_status, sizeof(status));
	return status;
}

static bool is_live(uint32_t status)
{
	return status != GMP_G_IDLE && status < GMP_G_DEAD;
}

/* An origin is the creator's address above 16 bits of the time in seconds. */
static void read_origin(const struct target *t, const char *raw, struct goroutine *g)
{
	uint32_t now = (uint32_t)(gmp_now() / SEC), born;
	uint64_t stack = word_at(raw, t->at.g_stack), origin = word_at(raw, t->at.g_origin);

	g->age_s = (uint16_t)(now - origin);
	if (raw[t->at.g_flags] & 1) {
		g->sp = word_at(raw, t->at.g_sp);
		origin = read_word(t, stack + t->at.stack_origin);
		if (!target_read(t, stack + t->at.stack_born, &born, sizeof(born)) || born > now)
			born = now;
		g->age_s = now - born;
	}
	g->creator = origin >> 16;
}

bool target_read_g(const struct target *t, uint64_t address, struct goroutine *g)
{
	char raw[MAX_G_SIZE];
	uint64_t task;

	if (!target_read(t, address, raw, t->at.g_size) || !is_live(status_of(t, raw)))
		return false;
	*g = (struct goroutine){
		.address = address,
		.id = word_at(raw, t->at.g_id),
		.fn = word_at(raw, t->at.g_fn),
		.status = status_of(t, raw),
		.reason = raw[t->at.g_reason],
	};
	read_origin(t, raw, g);
	task = word_at(raw, t->at.g_task);
	if (task) {
		g->fn = read_word(t, task + t->task.fn) ?: g->fn;
		target_read(t, task + t->task.name, g->name, sizeof(g->name) - 1);
	}
	return true;
}

static void each_g_in(const struct target *t, uint64_t chunk,
		      void (*visit)(uint64_t address, void *arg), void *arg)
{
	uint64_t left = read_word(t, chunk + t->pool.chunk_nr_gs), at = chunk + t->pool.chunk_gs;
	char raw[G_BATCH * MAX_G_SIZE];

	for (size_t n; (n = left < G_BATCH ? left : G_BATCH); left -= n, at += n * t->at.g_size) {
		if (!target_read(t, at, raw, n * t->at.g_size))
			return;
		for (size_t i = 0; i < n; i++)
			if (is_live(status_of(t, raw + i * t->at.g_size)))
				visit(at + i * t->at.g_size, arg);
	}
}

void target_each_g(const struct target *t, void (*visit)(uint64_t address, void *arg), void *arg)
{
	for (uint64_t i = 0; i < t->pool.nr_pools; i++) {
		uint64_t pool = (uintptr_t)t->pool.pools + i * t->pool.pool_size;
		uint64_t chunk = read_word(t, pool + t->pool.pool_newest);

		for (int n = 0; chunk && n < MAX_CHUNKS; n++) {
			each_g_in(t, chunk, visit, arg);
			chunk = read_word(t, chunk + t->pool.chunk_older);
		}
	}
}
