// SPDX-License-Identifier: MIT
/*
 * The Redis protocol, version 2, with no I/O. A request is an array of strings,
 * "*2\r\n$3\r\nGET\r\n$1\r\nk\r\n", or a typed line, "GET k\n". It is checked
 * whole before it runs, and its words are used where they lie in the buffer.
 */
#include <stdckdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kv.h"

/* All that a quiet connection keeps, of each buffer. */
#define SMALL_BUFFER 512

#define MAX_DIGITS 20

/* What parsing returns, unless it is an error message. */
#define COMPLETE NULL
static const char INCOMPLETE[] = "";

static bool buffer_reserve(struct buffer *buf, size_t more)
{
	size_t size = buf->size ?: SMALL_BUFFER;
	char *data;

	while (size < buf->len + more)
		size *= 2;
	data = size == buf->size ? buf->data : size > MAX_REPLY ? NULL : realloc(buf->data, size);
	if (!data) {
		buf->failed = true;
		return false;
	}
	buf->data = data;
	buf->size = size;
	return true;
}

void buffer_clear(struct buffer *buf)
{
	buf->len = 0;
	if (buf->size > SMALL_BUFFER) {
		free(buf->data);
		*buf = (struct buffer){};
	}
}

static void append(struct buffer *out, const char *text, size_t len)
{
	if (len && buffer_reserve(out, len)) {
		memcpy(out->data + out->len, text, len);
		out->len += len;
	}
}

void reply_line(struct buffer *out, char type, const char *text)
{
	append(out, &type, 1);
	append(out, text, strlen(text));
	append(out, "\r\n", 2);
}

void reply_number(struct buffer *out, char type, long long number)
{
	char digits[MAX_DIGITS + 1];

	(void)snprintf(digits, sizeof(digits), "%lld", number);
	reply_line(out, type, digits);
}

void reply_word(struct buffer *out, struct word word)
{
	reply_number(out, '$', (long long)word.len);
	append(out, word.text, word.len);
	append(out, "\r\n", 2);
}

bool word_is(struct word word, const char *name)
{
	return word.len == strlen(name) && !strncasecmp(word.text, name, word.len);
}

bool word_to_number(struct word word, long long *number)
{
	size_t negative = word.len && word.text[0] == '-';

	*number = 0;
	for (size_t i = negative; i < word.len; i++) {
		int digit = word.text[i] - '0';

		if (digit < 0 || digit > 9 || ckd_mul(number, *number, 10) ||
		    ckd_add(number, *number, negative ? -digit : digit))
			return false;
	}
	return word.len > negative;
}

/* Steps over a line such as "$3\r\n". */
static const char *parse_length(struct request *req, char type, long long max, long long *len)
{
	const char *start = req->at, *end = start;

	while (end < req->end && end - start <= MAX_DIGITS && *end != '\n')
		end++;
	if (start < req->end && *start != type)
		return "ERR Protocol error: expected '$'";
	if (end == req->end)
		return INCOMPLETE;
	if (*end != '\n' || end[-1] != '\r' ||
	    !word_to_number((struct word){ start + 1, (size_t)(end - start - 2) }, len) || *len < 0)
		return "ERR Protocol error: invalid length";
	req->at = end + 1;
	return *len > max ? "ERR Protocol error: request over 16 MiB or 4096 words" : COMPLETE;
}

static bool is_space(char c)
{
	return c == ' ' || c == '\t' || c == '\r' || c == '\n';
}

struct word next_word(struct request *req)
{
	struct word word;
	long long len = 0;

	if (req->typed) {
		while (req->at < req->end && is_space(*req->at))
			req->at++;
		while (req->at + len < req->end && !is_space(req->at[len]))
			len++;
	} else {
		parse_length(req, '$', MAX_REQUEST, &len);
	}
	word = (struct word){ req->at, (size_t)len };
	req->at += req->typed ? len : len + 2;
	req->words--;
	return word;
}

static const char *parse_line(struct request *req)
{
	const char *newline = memchr(req->at, '\n', (size_t)(req->end - req->at));

	if ((newline ?: req->end) - req->at > MAX_LINE)
		return "ERR Protocol error: line over 64 KiB";
	if (!newline)
		return INCOMPLETE;
	req->end = newline + 1;
	req->typed = true;
	for (struct request rest = *req;; req->words++) {
		struct word word = next_word(&rest);

		if (!word.len)
			return COMPLETE;
		if (word.text[0] == '"' || word.text[0] == '\'')
			return "ERR Protocol error: quoted words need a client, such as redis-cli";
		/* Or any web page could have a browser post commands here. */
		if (!req->words && (word_is(word, "POST") || word_is(word, "Host:")))
			return "ERR Protocol error: this is not a web server";
	}
}

/* Narrows @req, which is all that has been received, to the first request in it. */
static const char *parse(struct request *req)
{
	const char *start = req->at, *result;
	struct request rest;
	long long words, len;

	if (*start != '*')
		return parse_line(req);
	result = parse_length(req, '*', MAX_WORDS, &words);
	if (result)
		return result;
	req->words = (int)words;
	for (rest = *req; words; words--) {
		result = parse_length(&rest, '$', MAX_REQUEST - (rest.at - start), &len);
		if (result)
			return result;
		if (rest.end - rest.at < len + 2)
			return INCOMPLETE;
		if (memcmp(rest.at + len, "\r\n", 2) != 0)
			return "ERR Protocol error: a string is longer than its length";
		rest.at += len + 2;
	}
	req->end = rest.at;
	return COMPLETE;
}

enum next_step session_run(struct session *s)
{
	while (s->done < s->in.len && s->out.len < FLUSH_SIZE) {
		struct request req = { s->in.data + s->done, s->in.data + s->in.len, 0, false };
		const char *result = parse(&req);

		if (result == INCOMPLETE)
			break;
		if (result)
			reply_line(&s->out, '-', result);
		if (result || (req.words && !store_run(&req, &s->out)) || s->out.failed)
			return SEND_AND_CLOSE;
		s->done = (size_t)(req.end - s->in.data);
	}
	if (s->out.len)
		return SEND;

	/* Keep what there is of the next request, and make room for more. */
	s->in.len -= s->done;
	if (!s->in.len)
		buffer_clear(&s->in);
	else if (s->done)
		memmove(s->in.data, s->in.data + s->done, s->in.len);
	s->done = 0;
	return buffer_reserve(&s->in, 1) ? RECEIVE : SEND_AND_CLOSE;
}

void session_free(struct session *session)
{
	free(session->in.data);
	free(session->out.data);
}
