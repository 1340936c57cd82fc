// SPDX-License-Identifier: MIT
/*
 * Goroutines calling a library that knows nothing of them. SQLite waits for a
 * busy database with plain sleeps, and for the disk with fsync(). Each wait gives
 * the P away, so even with only one the ticker keeps time.
 */
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <gmpuser.h>

#define WRITERS 8
#define MSEC	1000000

static char path[32] = "/tmp/blocking-XXXXXX";

static int print_row(void *unused, int columns, char **values, char **names)
{
	for (int i = 0; i < columns; i++)
		printf("%s: %s\n", names[i], values[i]);
	return 0;
}

static void execute(const char *sql)
{
	sqlite3 *db;

	if (sqlite3_open(path, &db) || sqlite3_busy_timeout(db, 60000) ||
	    sqlite3_exec(db, sql, print_row, NULL, NULL)) {
		fprintf(stderr, "%s: %s\n", path, sqlite3_errmsg(db));
		exit(1);
	}
	sqlite3_close(db);
}

static void writer(void *writers)
{
	for (int i = 0; i < 10; i++)
		execute("INSERT INTO log VALUES (randomblob(1000))");
	gmp_wg_done(writers);
}

static void ticker(void *unused)
{
	struct gmp_wg writers = {};
	int64_t began = gmp_now();
	int ticks = 0;

	gmp_wg_add(&writers, WRITERS);
	for (int i = 0; i < WRITERS; i++)
		if (gmp_go(writer, &writers))
			gmp_wg_done(&writers);
	while (gmp_wg_wait_until(&writers, gmp_now() + 10 * MSEC) == -ETIMEDOUT)
		ticks++;
	printf("%d ticks of 10 ms in %lld ms\n", ticks, (long long)(gmp_now() - began) / MSEC);
}

int main(void)
{
	int fd = mkstemp(path), err;

	if (fd < 0) {
		perror(path);
		return 1;
	}
	close(fd);
	execute("CREATE TABLE log (entry)");
	err = gmp_run(ticker, NULL, &(struct gmp_opts){ .procs = 1 });
	execute("SELECT count(*) AS rows FROM log");
	unlink(path);
	return err != 0;
}
