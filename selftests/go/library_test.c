// SPDX-License-Identifier: GPL-2.0
/* Libraries that have never heard of goroutines, as Debian builds them, on the default stack. */
#include <gmp.h>
#include <lmdb.h>
#include <netdb.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <pthread.h>
#include <sqlite3.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#include "gotest.h"

static atomic_long ran;

#define RIVALS 4

/* Leaves an error in the thread's queue all the while, and expects to find it there. */
static uint64_t in_openssl(void)
{
	static const unsigned char data[8 * KIB];
	uint64_t digest[EVP_MAX_MD_SIZE / sizeof(uint64_t)];
	int reason = (int)(gmp_id() % 1000) + 1;

	ERR_raise(ERR_LIB_USER, reason);
	EXPECT_EQ(1, EVP_Digest(data, sizeof(data), (void *)digest, NULL, EVP_sha512(), NULL));
	EXPECT_EQ(reason, ERR_GET_REASON(ERR_get_error()));
	return digest[0];
}

static uint64_t in_malloc(void)
{
	uint64_t *blocks[64], sum = 0;

	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++) {
		blocks[i] = malloc(8 + i * 97);
		*(volatile uint64_t *)blocks[i] = gmp_id() + i;
	}
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++) {
		sum += *(volatile uint64_t *)blocks[i] - gmp_id();
		free(blocks[i]);
	}
	return sum;
}

static FILE *shared_stream;

static uint64_t in_stdio(void)
{
	long before, written;

	flockfile(shared_stream);
	before = ftell(shared_stream);
	for (int i = 0; i < 20; i++)
		fprintf(shared_stream, "%d %g\n", i, i / 7.0);
	written = ftell(shared_stream) - before;
	funlockfile(shared_stream);
	return written;
}

static uint64_t in_vector_code(void)
{
	double __attribute__((vector_size(32))) x = { 1, 2, 3, 4 };
	static volatile double rate = 0.999;
	double r = rate;

	for (int i = 0; i < 2000; i++)
		x = x * r + 1;
	return (uint64_t)((x[0] + 2 * x[1] + 3 * x[2] + 4 * x[3]) * 1e12);
}

static uint64_t in_gnu_mp(void)
{
	uint64_t remainder;
	mpz_t n;

	mpz_init(n);
	mpz_fac_ui(n, 2000);
	remainder = mpz_fdiv_ui(n, 1000000007);
	mpz_clear(n);
	return remainder;
}

static uint64_t in_a_mutex(void)
{
	static pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
	int err = pthread_mutex_lock(&mutex);

	compute(200 * T_USEC);
	return err | pthread_mutex_unlock(&mutex);
}

static uint64_t (*work)(void);
static uint64_t right_answer;
static atomic_long last_rival, interleavings;

/* It never waits, so another rival gets in only where this one is preempted or blocks. */
static void *rival(void *me)
{
	while (interleavings < 2 * RIVALS) {
		EXPECT_EQ(right_answer, work());
		interleavings += atomic_exchange(&last_rival, (long)me) != (long)me;
	}
	return NULL;
}

TEST(preemption_inside_libraries_harms_nothing)
{
	uint64_t (*const works[])(void) = { in_openssl,	    in_malloc, in_stdio,
					    in_vector_code, in_gnu_mp, in_a_mutex };
	struct gmp_task *tasks[RIVALS];
	struct gmp_stats stats;

	shared_stream = tmpfile();
	for (size_t i = 0; i < ARRAY_SIZE(works); i++) {
		/* A new runtime, as the last rivals' threads may not have become spares yet. */
		START(.procs = 1, .slice_ns = 500 * T_USEC);
		work = works[i];
		right_answer = work();
		interleavings = 0;
		for (long j = 0; j < RIVALS; j++)
			tasks[j] = spawn(rival, (void *)j, NULL);
		for (long j = 0; j < RIVALS; j++)
			finish(tasks[j]);
		ASSERT_EQ(0, gmp_read_stats(&stats, NULL, 0));
		EXPECT_LE(stats.threads, RIVALS + 2); /* one for the P, and a spare */
		STOP();
	}
}

GO_TEST(getaddrinfo_fits)
{
	const struct addrinfo hints = { .ai_family = AF_INET, .ai_socktype = SOCK_STREAM };
	struct addrinfo *found = NULL;

	EXPECT_EQ(0, getaddrinfo("localhost", "80", &hints, &found));
	EXPECT_TRUE(found && ((struct sockaddr_in *)found->ai_addr)->sin_addr.s_addr ==
				     htonl(INADDR_LOOPBACK));
	freeaddrinfo(found);
}

static void use_own_certificate(SSL *ssl)
{
	EVP_PKEY *key = EVP_EC_gen("P-256");
	X509 *cert = X509_new();

	X509_gmtime_adj(X509_getm_notBefore(cert), 0);
	X509_gmtime_adj(X509_getm_notAfter(cert), 3600);
	X509_set_pubkey(cert, key);
	X509_sign(cert, key, EVP_sha256());
	EXPECT_EQ(1, SSL_use_cert_and_key(ssl, cert, key, NULL, 1));
}

static void serve_tls(void *ssl)
{
	use_own_certificate(ssl);
	EXPECT_EQ(1, SSL_accept(ssl));
	EXPECT_EQ(6, SSL_write(ssl, "hello", 6));
}

/* Both ends block in read(), on the same P. */
GO_TEST(a_tls_handshake_fits, .procs = 1)
{
	SSL_CTX *context = SSL_CTX_new(TLS_method());
	SSL *client = SSL_new(context), *server = SSL_new(context);
	char text[8] = "";
	int fds[2];

	EXPECT_EQ(0, socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
	SSL_set_fd(client, fds[0]);
	SSL_set_fd(server, fds[1]);
	gmp_go(serve_tls, server);
	EXPECT_EQ(1, SSL_connect(client));
	EXPECT_EQ(6, SSL_read(client, text, sizeof(text)));
	EXPECT_STREQ("hello", text);
}

static sqlite3 *db;

/* The last row's first column. */
static long query(const char *sql)
{
	sqlite3_stmt *statement;
	long value = -1;

	EXPECT_EQ(SQLITE_OK, sqlite3_prepare_v2(db, sql, -1, &statement, NULL))
	TH_LOG("%s", sqlite3_errmsg(db));
	while (sqlite3_step(statement) == SQLITE_ROW)
		value = sqlite3_column_int64(statement, 0);
	EXPECT_EQ(SQLITE_OK, sqlite3_finalize(statement));
	return value;
}

/* @first, then @more until there are @terms, then @last. SQLite recurses for each. */
static long query_chain(const char *first, const char *more, int terms, const char *last)
{
	sqlite3_str *sql = sqlite3_str_new(NULL);

	sqlite3_str_appendall(sql, first);
	while (--terms)
		sqlite3_str_appendall(sql, more);
	sqlite3_str_appendall(sql, last);
	return query(sqlite3_str_value(sql));
}

GO_TEST(deep_sql_fits)
{
	EXPECT_EQ(SQLITE_OK, sqlite3_open(":memory:", &db));
	EXPECT_EQ(1000, query_chain("SELECT x", " + x", 500, " FROM (SELECT 2 AS x)"));
	EXPECT_EQ(3, query_chain("SELECT 1", " UNION SELECT 3", 400, ""));
}

GO_TEST(the_deepest_sql_that_sqlite_allows_fits_in_512_kib, .stack_size = 512 * KIB)
{
	EXPECT_EQ(SQLITE_OK, sqlite3_open(":memory:", &db));
	EXPECT_EQ(1996, query_chain("SELECT x", " + x", 998, " FROM (SELECT 2 AS x)"));
	EXPECT_EQ(3, query_chain("SELECT 1", " UNION SELECT 3", 500, ""));
}

static atomic_int waiter_tids[16];

static void wait_for_database(void *unused)
{
	waiter_tids[ran++] = gettid();
	EXPECT_EQ(1, query("SELECT 1"));
}

/* Its speed is a plain thread's if it is never made to sleep. */
GO_TEST(a_scan_is_undisturbed_by_those_waiting_for_its_lock, .procs = 1)
{
	long sleeps;

	EXPECT_EQ(SQLITE_OK, sqlite3_open(":memory:", &db));
	query("CREATE TABLE t AS WITH RECURSIVE n(i) AS "
	      "(SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000) SELECT i FROM n");
	query("SELECT a.i FROM t a, t b LIMIT 2000"); /* takes the scan's page faults */

	gmp_lock_thread();
	sqlite3_mutex_enter(sqlite3_db_mutex(db));
	go_many(ARRAY_SIZE(waiter_tids), wait_for_database, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(waiter_tids); i++)
		while (t_read_num("/proc/self/task/%d/syscall", waiter_tids[i]) != SYS_futex)
			gmp_sleep(T_MSEC);
	sleeps = count_sleeps(RUSAGE_THREAD);
	for (int64_t end = t_now() + 50 * T_MSEC; t_now() < end;)
		EXPECT_EQ(2, query("SELECT a.i FROM t a, t b LIMIT 2000"));
	/* It may have had to wait for its P, or for the next spare to be made. */
	EXPECT_LE(count_sleeps(RUSAGE_THREAD) - sleeps, 5);
	sqlite3_mutex_leave(sqlite3_db_mutex(db));
	gmp_unlock_thread();
}

static MDB_env *env;

/* LMDB's write lock is a robust mutex, which only the thread that took it can release. */
static void *write_what_is_received(void *chan)
{
	MDB_txn *txn;
	MDB_dbi dbi;
	pid_t tid;
	int n;

	gmp_lock_thread();
	tid = gettid();
	EXPECT_EQ(0, mdb_txn_begin(env, NULL, 0, &txn));
	EXPECT_EQ(0, mdb_dbi_open(txn, NULL, 0, &dbi));
	for (int i = 0; i < 10; i++) {
		MDB_val value = { sizeof(n), &n };

		EXPECT_EQ(0, gmp_chan_recv(chan, &n));
		EXPECT_EQ(tid, gettid());
		EXPECT_EQ(0, mdb_put(txn, dbi, &value, &value, MDB_NOOVERWRITE));
	}
	EXPECT_EQ(0, mdb_txn_commit(txn));
	gmp_unlock_thread();
	return NULL;
}

GO_TEST(an_lmdb_transaction_spans_channel_waits, .procs = 2)
{
	struct gmp_chan *chan = gmp_chan_new(sizeof(int), 0);
	struct gmp_task *writers[RIVALS];
	char path[] = "/tmp/lmdb-XXXXXX", lock_path[32];
	MDB_stat stat;

	close(mkstemp(path));
	snprintf(lock_path, sizeof(lock_path), "%s-lock", path);
	EXPECT_EQ(0, mdb_env_create(&env));
	EXPECT_EQ(0, mdb_env_open(env, path, MDB_NOSUBDIR | MDB_NOSYNC, 0600));
	unlink(path);
	unlink(lock_path);

	for (int i = 0; i < RIVALS; i++)
		writers[i] = spawn(write_what_is_received, chan, NULL);
	for (int n = 0; n < 10 * RIVALS; n++) {
		gmp_sleep(50 * T_USEC);
		gmp_chan_send(chan, &n);
	}
	for (int i = 0; i < RIVALS; i++)
		finish(writers[i]);
	EXPECT_EQ(0, mdb_env_stat(env, &stat));
	EXPECT_EQ(10 * RIVALS, stat.ms_entries);
}

TEST_HARNESS_MAIN
