// SPDX-License-Identifier: MIT
/*
 * kv, connections: the example's commands behind libuv. The loop does the I/O and
 * the pool runs SQLite. A connection stays registered while its job runs, unless
 * it sends more meanwhile, so a request costs no epoll_ctl().
 */
#include <signal.h>
#include <uv.h>

#include "bench.h"
#include "kv_sources.h"

struct client {
	uv_tcp_t tcp;
	union {
		uv_work_t work;
		uv_write_t write;
	};
	struct session session;
	enum next_step step;
	bool busy, paused;
};

static void proceed(struct client *c);

static void closed(uv_handle_t *handle)
{
	session_free(&((struct client *)handle)->session);
	free(handle);
}

static void work(uv_work_t *job)
{
	struct client *c = job->data;

	c->step = session_run(&c->session);
}

static void worked(uv_work_t *job, int status)
{
	proceed(job->data);
}

static void run_in_pool(struct client *c)
{
	c->busy = true;
	c->work.data = c;
	bench_check(!uv_queue_work(c->tcp.loop, &c->work, work, worked));
}

static void sent(struct client *c, int status)
{
	buffer_clear(&c->session.out);
	if (status < 0 || c->step == SEND_AND_CLOSE) {
		uv_close((uv_handle_t *)&c->tcp, closed);
	} else if (c->session.done < c->session.in.len) {
		run_in_pool(c);
	} else {
		c->step = session_run(&c->session); /* there is nothing to run */
		proceed(c);
	}
}

static void written(uv_write_t *write, int status)
{
	sent(write->data, status);
}

static void offer_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buf)
{
	struct client *c = (struct client *)handle;
	struct buffer *in = &c->session.in;

	*buf = c->busy ? uv_buf_init(NULL, 0) : uv_buf_init(in->data + in->len, in->size - in->len);
}

static void received(uv_stream_t *stream, ssize_t n, const uv_buf_t *buf)
{
	struct client *c = (struct client *)stream;

	if (c->busy) {
		c->paused = true;
		uv_read_stop(stream);
	} else if (n < 0) {
		uv_close((uv_handle_t *)stream, closed);
	} else if (n) {
		c->session.in.len += n;
		run_in_pool(c);
	}
}

static void proceed(struct client *c)
{
	uv_stream_t *stream = (uv_stream_t *)&c->tcp;
	uv_buf_t buf = uv_buf_init(c->session.out.data, c->session.out.len);
	int n;

	if (c->step == RECEIVE) {
		if (c->paused)
			uv_read_start(stream, offer_buffer, received);
		c->busy = false;
		c->paused = false;
		return;
	}
	n = uv_try_write(stream, &buf, 1);
	if (n == UV_EAGAIN)
		n = 0;
	if (n < 0 || (size_t)n == buf.len) {
		sent(c, n);
		return;
	}
	buf = uv_buf_init(buf.base + n, buf.len - n);
	c->write.data = c;
	bench_check(!uv_write(&c->write, stream, &buf, 1, written));
}

static void connected(uv_stream_t *listener, int status)
{
	struct client *c = calloc(1, sizeof(*c));

	bench_check(c && !status && !uv_tcp_init(listener->loop, &c->tcp));
	bench_check(!uv_accept(listener, (uv_stream_t *)&c->tcp) && !uv_tcp_nodelay(&c->tcp, 1));
	c->paused = true;
	c->step = session_run(&c->session);
	proceed(c);
}

int main(int argc, char **argv)
{
	struct sockaddr_in addr;
	int len = sizeof(addr);
	uv_tcp_t listener;

	bench_check(argc == 3 && signal(SIGPIPE, SIG_IGN) != SIG_ERR);
	store_open(argv[1]);
	bench_check(!uv_ip4_addr("127.0.0.1", atoi(argv[2]), &addr));
	bench_check(!uv_tcp_init(uv_default_loop(), &listener));
	bench_check(!uv_tcp_bind(&listener, (struct sockaddr *)&addr, 0));
	bench_check(!uv_listen((uv_stream_t *)&listener, SOMAXCONN, connected));
	bench_check(!uv_tcp_getsockname(&listener, (struct sockaddr *)&addr, &len));
	printf("listening on 127.0.0.1:%d\n", ntohs(addr.sin_port));
	fflush(stdout);
	return uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}
