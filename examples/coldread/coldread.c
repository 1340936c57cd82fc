// SPDX-License-Identifier: MIT
/*
 * Usage: coldread make FILE MEBIBYTES
 *        coldread read FILE GOROUTINES LOOKUPS
 *
 * Random lookups in an LMDB file that is not in memory. LMDB makes no system call
 * to read: it follows pointers into a mapping, and any of them may be a page fault
 * that waits for the disk. No runtime can be warned of those, but the module sees
 * the thread sleep and hands its P on. So even with GMP_MAXPROCS=1 the faults
 * overlap, and a ticker beside them keeps time.
 */
#include <err.h>
#include <gmpuser.h>
#include <lmdb.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define MSEC	    1000000LL
#define TICK	    (2 * MSEC)
#define MAX_TICKS   65536
#define MAX_READERS 4096
#define VALUE_WORDS 500 /* a value fills a page of its own */

static MDB_env *env;
static MDB_dbi table;
static size_t records;

static long readers, lookups;
static atomic_long begun;
static atomic_bool finished;
static struct gmp_wg reading;

static int64_t elapsed, lateness[MAX_TICKS];
static size_t ticks;

static void check(int ret, const char *what)
{
	if (ret)
		errx(1, "%s: %s", what, mdb_strerror(ret));
}

static MDB_txn *open_table(const char *path, unsigned int flags, size_t size)
{
	MDB_txn *txn;

	check(mdb_env_create(&env), path);
	check(mdb_env_set_maxreaders(env, MAX_READERS), path);
	if (size)
		check(mdb_env_set_mapsize(env, size), path);
	/* MDB_NOTLS, since a goroutine and its transaction may change thread. */
	check(mdb_env_open(env, path, flags | MDB_NOSUBDIR | MDB_NOTLS | MDB_NORDAHEAD, 0666),
	      path);
	check(mdb_txn_begin(env, NULL, flags, &txn), path);
	check(mdb_dbi_open(txn, NULL, MDB_INTEGERKEY, &table), path);
	return txn;
}

static size_t count_records(MDB_txn *txn)
{
	MDB_stat stat;

	check(mdb_stat(txn, table, &stat), "mdb_stat");
	return stat.ms_entries;
}

static void make(const char *path, size_t mebibytes)
{
	MDB_txn *txn = open_table(path, 0, (2 * mebibytes + 1) << 20);
	size_t words[VALUE_WORDS] = {};

	if (count_records(txn))
		errx(1, "%s has records already", path);
	for (size_t n = 0; n < mebibytes * 256; n++) {
		MDB_val key = { sizeof(n), &n }, value = { sizeof(words), words };

		words[0] = n;
		check(mdb_put(txn, table, &key, &value, MDB_APPEND), path);
	}
	check(mdb_txn_commit(txn), path);
}

/* Plain LMDB: nothing here knows that it runs in a goroutine. */
static void look_up(size_t n)
{
	MDB_val key = { sizeof(n), &n }, value;
	MDB_txn *txn;

	check(mdb_txn_begin(env, NULL, MDB_RDONLY, &txn), "mdb_txn_begin");
	check(mdb_get(txn, table, &key, &value), "mdb_get");
	if (value.mv_size < sizeof(n) || memcmp(value.mv_data, &n, sizeof(n)) != 0)
		errx(1, "record %zu has the wrong value", n);
	mdb_txn_abort(txn);
}

static void reader(void *unused)
{
	for (long i; (i = begun++) < lookups;)
		look_up(((uint64_t)i * 0x9e3779b97f4a7c15ULL >> 32) % records);
	gmp_wg_done(&reading);
}

static void ticker(void *unused)
{
	struct gmp_timer *timer = gmp_timer_new();
	int64_t due;

	check(timer ? -gmp_timer_set(timer, gmp_now() + TICK, TICK) : ENOMEM, "ticker");
	do {
		gmp_chan_recv(gmp_timer_chan(timer), &due);
		lateness[ticks++] = gmp_now() - due;
	} while (!finished && ticks < MAX_TICKS);
	gmp_timer_free(timer);
}

static void start(void *unused)
{
	int64_t began = gmp_now();

	check(-gmp_go(ticker, NULL), "gmp_go");
	gmp_wg_add(&reading, readers);
	for (long i = 0; i < readers; i++)
		check(-gmp_go(reader, NULL), "gmp_go");
	gmp_wg_wait(&reading);
	elapsed = gmp_now() - began;
	finished = true;
}

static int ascending(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) -
	       (*(const int64_t *)a < *(const int64_t *)b);
}

static double late_ms(size_t percentile)
{
	size_t rank = (ticks - 1) * percentile / 100;

	return (double)lateness[rank] / MSEC;
}

static void read_all(const char *path)
{
	MDB_txn *txn = open_table(path, MDB_RDONLY, 0);
	struct rusage usage;

	records = count_records(txn);
	if (!records)
		errx(1, "%s is empty", path);
	check(mdb_txn_commit(txn), path);
	check(-gmp_run(start, NULL, NULL), "gmp_run");

	getrusage(RUSAGE_SELF, &usage);
	qsort(lateness, ticks, sizeof(*lateness), ascending);
	printf("%ld lookups in %.0f ms, with %ld major faults\n", lookups, (double)elapsed / MSEC,
	       usage.ru_majflt);
	printf("%zu ticks, late by %.2f ms (median), %.2f ms (99th percentile)\n", ticks,
	       late_ms(50), late_ms(99));
}

static long parse_count(const char *text, long max)
{
	char *end;
	long n = strtol(text, &end, 10);

	if (*end || n < 1 || n > max)
		errx(2, "'%s' is not a number from 1 to %ld", text, max);
	return n;
}

int main(int argc, char **argv)
{
	if (argc == 4 && !strcmp(argv[1], "make")) {
		make(argv[2], (size_t)parse_count(argv[3], 1L << 20));
	} else if (argc == 5 && !strcmp(argv[1], "read")) {
		readers = parse_count(argv[3], MAX_READERS);
		lookups = parse_count(argv[4], INT32_MAX);
		read_all(argv[2]);
	} else {
		errx(2, "usage: coldread make FILE MEBIBYTES | read FILE GOROUTINES LOOKUPS");
	}
	mdb_env_close(env);
}
