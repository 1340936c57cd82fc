/* SPDX-License-Identifier: MIT */
/* Names for the addresses of another process. They stay good after it has exited. */
#ifndef GMPCTL_SYMBOLS_H
#define GMPCTL_SYMBOLS_H

#include <elfutils/libdwfl.h>

#include "gmpctl.h"

struct symbols {
	Dwfl *dwfl;
	pid_t pid;
	int root;     /* the process's own, which may be a container's */
	void *places; /* a tree of what has been looked up */
};

/* Returns NULL and sets errno if the process is gone, or not ours to look at. */
struct symbols *symbols_open(pid_t pid);

/* An object with "address", and what is known of "function", "file", "line" and "object". */
json_t *symbols_find(struct symbols *symbols, uint64_t address);

/* The function, or else the object and offset, as addr2line takes them. */
const char *place_name(const json_t *place);

#endif
