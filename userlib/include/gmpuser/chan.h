/* SPDX-License-Identifier: MIT */
/* Channels, select and timers. Include <gmpuser.h>; docs/channels.md is the manual. */
#ifndef GMPUSER_CHAN_H
#define GMPUSER_CHAN_H

#include <sys/types.h>

#include <gmpuser/go.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A deadline that has always passed, and costs no look at the clock: the call is a try. */
#define GMP_NOWAIT INT64_C(0)

struct gmp_chan;

/* Elements are copied bytewise. A @capacity of 0 is unbuffered. NULL on failure. */
struct gmp_chan *gmp_chan_new(size_t elem_size, size_t capacity);

/* Once no other call on it is waiting or yet to start. It need not be closed. */
void gmp_chan_free(struct gmp_chan *chan);

/*
 * -EPIPE once the channel is closed, and for a receive also drained; -ETIMEDOUT;
 * -ECANCELED. A call that fails has moved nothing. A receive into NULL discards.
 */
int gmp_chan_send(struct gmp_chan *chan, const void *elem);
int gmp_chan_recv(struct gmp_chan *chan, void *elem);
int gmp_chan_send_until(struct gmp_chan *chan, const void *elem, int64_t deadline);
int gmp_chan_recv_until(struct gmp_chan *chan, void *elem, int64_t deadline);

/* Those waiting get -EPIPE, as does a second close. */
int gmp_chan_close(struct gmp_chan *chan);

/* How many elements the buffer holds, and can hold. 0 for NULL. */
size_t gmp_chan_len(const struct gmp_chan *chan);
size_t gmp_chan_cap(const struct gmp_chan *chan);

#ifdef __cplusplus
}
#endif

#endif
