// SPDX-License-Identifier: MIT
/*
 * The commands. SQLite is called as any program would call it, and blocks when it
 * likes. A write is acknowledged only after its commit has been synced.
 *
 * An SQLite handle serves one caller at a time. There is one for writing, as SQLite
 * allows, and a few for reading, which its write-ahead log lets run alongside. Their
 * locks are gmp_mutexes, so a queue of a thousand writers holds no thread.
 */
#include <err.h>
#include <gmpuser.h>
#include <limits.h>
#include <sqlite3.h>
#include <stdckdint.h>
#include <string.h>

#include "kv.h"

#define READERS 4

enum statement {
	BEGIN_READ,
	BEGIN_WRITE,
	COMMIT,
	ROLLBACK,
	SELECT,
	REPLACE,
	REMOVE,
	COUNT,
	STATEMENTS
};

static const char *const sql[STATEMENTS] = {
	[BEGIN_READ] = "BEGIN",
	[BEGIN_WRITE] = "BEGIN IMMEDIATE",
	[COMMIT] = "COMMIT",
	[ROLLBACK] = "ROLLBACK",
	[SELECT] = "SELECT value FROM kv WHERE key = ?",
	[REPLACE] = "REPLACE INTO kv VALUES (?, ?)",
	[REMOVE] = "DELETE FROM kv WHERE key = ?",
	[COUNT] = "SELECT count(*) FROM kv",
};

static const char setup[] =
	"PRAGMA busy_timeout = 5000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
	"CREATE TABLE IF NOT EXISTS kv (key BLOB PRIMARY KEY, value BLOB) WITHOUT ROWID";

static struct db {
	struct gmp_mutex lock;
	sqlite3 *handle;
	sqlite3_stmt *statements[STATEMENTS];
	sqlite3_stmt *row; /* the last one run, which may still be on its row */
	const char *error; /* the first, in this command */
} writer, readers[READERS];

static void db_open(struct db *db, const char *path)
{
	int ret = sqlite3_open(path, &db->handle);

	if (!ret)
		ret = sqlite3_exec(db->handle, setup, NULL, NULL, NULL);
	for (int i = 0; i < STATEMENTS && !ret; i++)
		ret = sqlite3_prepare_v2(db->handle, sql[i], -1, &db->statements[i], NULL);
	if (ret)
		errx(1, "%s: %s", path, sqlite3_errmsg(db->handle));
	if (!*sqlite3_db_filename(db->handle, "main"))
		errx(1, "'%s' names no file, so each handle would have a database of its own",
		     path);
}

void store_open(const char *path)
{
	db_open(&writer, path);
	for (int i = 0; i < READERS; i++)
		db_open(&readers[i], path);
}

static struct db *lock_db(bool writes)
{
	struct db *db = writes ? &writer : &readers[gmp_id() % READERS];

	for (int i = 0; !writes && i < READERS; i++)
		if (!gmp_mutex_trylock(&readers[i].lock))
			return &readers[i];
	gmp_mutex_lock(&db->lock);
	return db;
}

/* Returns whether there is a row. Does nothing once the command has failed. */
static bool query(struct db *db, enum statement which, const struct word *args)
{
	int ret;

	sqlite3_reset(db->row);
	if (db->error)
		return false;
	db->row = db->statements[which];
	for (int i = 0; args && i < sqlite3_bind_parameter_count(db->row); i++)
		sqlite3_bind_blob(db->row, i + 1, args[i].text, (int)args[i].len, SQLITE_STATIC);
	ret = sqlite3_step(db->row);
	if (ret != SQLITE_ROW && ret != SQLITE_DONE)
		db->error = sqlite3_errstr(ret);
	return ret == SQLITE_ROW;
}

static struct word row_value(const struct db *db)
{
	const char *text = sqlite3_column_blob(db->row, 0);

	return (struct word){ text, (size_t)sqlite3_column_bytes(db->row, 0) };
}

static void get(struct db *db, struct request *req, struct buffer *out)
{
	while (req->words && !out->failed) {
		struct word key = next_word(req);

		if (query(db, SELECT, &key))
			reply_word(out, row_value(db));
		else
			reply_number(out, '$', -1);
	}
}

static void mget(struct db *db, struct request *req, struct buffer *out)
{
	reply_number(out, '*', req->words);
	get(db, req, out);
}

static void set(struct db *db, struct request *req, struct buffer *out)
{
	if (req->words % 2)
		db->error = "wrong number of arguments";
	while (req->words > 1) {
		struct word pair[2];

		pair[0] = next_word(req);
		pair[1] = next_word(req);
		query(db, REPLACE, pair);
	}
	reply_line(out, '+', "OK");
}

static void incr(struct db *db, struct request *req, struct buffer *out)
{
	struct word pair[2] = { next_word(req) };
	long long number = 0;
	char digits[24];

	if (query(db, SELECT, pair) && !word_to_number(row_value(db), &number))
		db->error = "value is not an integer or out of range";
	else if (ckd_add(&number, number, 1))
		db->error = "increment would overflow";
	pair[1] = (struct word){ digits, (size_t)snprintf(digits, sizeof(digits), "%lld", number) };
	query(db, REPLACE, pair);
	reply_number(out, ':', number);
}

/* EXISTS; and DEL, which also removes those that it counts. */
static void count_keys(struct db *db, struct request *req, struct buffer *out)
{
	long long found = 0;

	while (req->words) {
		struct word key = next_word(req);

		found += query(db, SELECT, &key);
		if (db == &writer)
			query(db, REMOVE, &key);
	}
	reply_number(out, ':', found);
}

static void dbsize(struct db *db, struct request *req, struct buffer *out)
{
	if (query(db, COUNT, NULL))
		reply_number(out, ':', sqlite3_column_int64(db->row, 0));
}

static void ping(struct db *db, struct request *req, struct buffer *out)
{
	if (req->words)
		reply_word(out, next_word(req));
	else
		reply_line(out, '+', "PONG");
}

static void quit(struct db *db, struct request *req, struct buffer *out)
{
	reply_line(out, '+', "OK");
}

/* redis-benchmark asks for settings. We have none, so each is empty. */
static void config(struct db *db, struct request *req, struct buffer *out)
{
	if (!word_is(next_word(req), "GET")) {
		reply_line(out, '-', "ERR there are no settings");
		return;
	}
	reply_number(out, '*', 2);
	reply_word(out, next_word(req));
	reply_word(out, (struct word){ "", 0 });
}

static const struct command {
	const char *name;
	void (*run)(struct db *db, struct request *req, struct buffer *out);
	int min_args, max_args;
	enum {
		NO_DB,
		READS,
		WRITES
	} access;
} commands[] = {
	{ "GET", get, 1, 1, READS },
	{ "MGET", mget, 1, INT_MAX, READS },
	{ "EXISTS", count_keys, 1, INT_MAX, READS },
	{ "DBSIZE", dbsize, 0, 0, READS },
	{ "SET", set, 2, 2, WRITES },
	{ "MSET", set, 2, INT_MAX, WRITES },
	{ "INCR", incr, 1, 1, WRITES },
	{ "DEL", count_keys, 1, INT_MAX, WRITES },
	{ "PING", ping, 0, 1, NO_DB },
	{ "ECHO", ping, 1, 1, NO_DB },
	{ "CONFIG", config, 2, 2, NO_DB },
	{ "QUIT", quit, 0, 0, NO_DB },
	{ NULL, NULL, 0, 0, NO_DB },
};

/* All of it or none: on failure its reply is taken back too. */
static void run_in_transaction(const struct command *command, struct request *req,
			       struct buffer *out)
{
	bool writes = command->access == WRITES, several = writes || req->words > 1;
	struct db *db = lock_db(writes);
	size_t before = out->len;
	const char *error;

	if (several)
		query(db, writes ? BEGIN_WRITE : BEGIN_READ, NULL);
	command->run(db, req, out);
	if (out->failed)
		db->error = "reply over 64 MiB, or out of memory";
	if (several)
		query(db, COMMIT, NULL);
	error = db->error;
	db->error = NULL;
	if (error)
		query(db, ROLLBACK, NULL);
	db->error = NULL;
	sqlite3_reset(db->row);
	gmp_mutex_unlock(&db->lock);

	if (error) {
		char line[128];

		out->len = before;
		out->failed = false;
		(void)snprintf(line, sizeof(line), "ERR %s", error);
		reply_line(out, '-', line);
	}
}

bool store_run(struct request *req, struct buffer *out)
{
	const struct command *command = commands;
	struct word name = next_word(req);

	while (command->name && !word_is(name, command->name))
		command++;
	if (!command->name)
		reply_line(out, '-', "ERR unknown command");
	else if (req->words < command->min_args || req->words > command->max_args)
		reply_line(out, '-', "ERR wrong number of arguments");
	else if (command->access == NO_DB)
		command->run(NULL, req, out);
	else
		run_in_transaction(command, req, out);
	return command->run != quit;
}
