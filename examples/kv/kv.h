/* SPDX-License-Identifier: MIT */
/*
 * kv: a Redis-protocol server on SQLite. Start with server.c.
 *
 *	server.c	a goroutine for each connection
 *	resp.c		the protocol: bytes to requests, and replies to bytes
 *	store.c		the commands, as SQL
 */
#ifndef KV_H
#define KV_H

#include <stddef.h>

#define MAX_REQUEST (16 << 20)
#define MAX_REPLY   (64 << 20)
#define MAX_WORDS   4096
#define MAX_LINE    65536

/* Replies to a pipeline are sent when they reach this size. */
#define FLUSH_SIZE 65536

struct buffer {
	char *data;
	size_t len, size;
	bool failed; /* something did not fit, and was left out */
};

struct word {
	const char *text; /* not terminated */
	size_t len;
};

/* The words of a request that have yet to be taken. */
struct request {
	const char *at, *end;
	int words;
	bool typed; /* a line of words, as a person would send */
};

/* What a connection has received and not yet run, and what it has yet to send. */
struct session {
	struct buffer in, out;
	size_t done; /* how much of @in has been run */
};

enum next_step {
	RECEIVE,
	SEND,
	SEND_AND_CLOSE
};

/* resp.c. Runs requests until the connection has something to do. */
enum next_step session_run(struct session *session);
void session_free(struct session *session);
void buffer_clear(struct buffer *buf);

struct word next_word(struct request *req);
bool word_is(struct word word, const char *name);
bool word_to_number(struct word word, long long *number);

void reply_line(struct buffer *out, char type, const char *text);
void reply_number(struct buffer *out, char type, long long number);
void reply_word(struct buffer *out, struct word word);

/* store.c. store_open() exits if it fails; store_run() returns false for QUIT. */
void store_open(const char *path);
bool store_run(struct request *req, struct buffer *out);

#endif
