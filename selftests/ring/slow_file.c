// SPDX-License-Identifier: GPL-2.0
/*
 * The smallest FUSE server that can leave a reader stuck: one file, and every name
 * leads to it. It tells the test of each read that it holds with a byte on the
 * control socket, and a byte the other way makes it answer.
 */
#include <linux/fuse.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "helpers.h"

#define FILE_NODE 2
#define FILE_SIZE PAGE
#define MAX_HELD  512

struct read_request {
	uint64_t id;
	size_t size;
};

static struct read_request held[MAX_HELD];
static int dev, control, nr_held;
static bool released;

static void reply(uint64_t id, int error, void *data, size_t size)
{
	struct fuse_out_header header = { sizeof(header) + size, error, id };
	struct iovec parts[] = { { &header, sizeof(header) }, { data, size } };

	must(writev(dev, parts, 2) >= 0 || errno == ENOENT);
}

static struct fuse_attr attributes(uint64_t node)
{
	return (struct fuse_attr){ .ino = node,
				   .size = FILE_SIZE,
				   .mode = 0555 | (node == FILE_NODE ? S_IFREG : S_IFDIR),
				   .nlink = 1 };
}

static void answer_reads(void)
{
	static char data[FILE_SIZE];

	memset(data, 'x', sizeof(data));
	for (; nr_held; nr_held--)
		reply(held[nr_held - 1].id, 0, data, held[nr_held - 1].size);
}

static void hold_read(uint64_t id, const struct fuse_read_in *in)
{
	size_t left = in->offset < FILE_SIZE ? FILE_SIZE - in->offset : 0;

	must(nr_held < MAX_HELD);
	held[nr_held++] = (struct read_request){ id, in->size < left ? in->size : left };
	if (!released)
		must(write(control, "", 1) == 1);
}

static void handle(const struct fuse_in_header *in)
{
	struct fuse_init_out init = { .major = FUSE_KERNEL_VERSION, .minor = 31 };
	struct fuse_entry_out entry = { .nodeid = FILE_NODE, .attr = attributes(FILE_NODE) };
	struct fuse_attr_out attr = { .attr = attributes(in->nodeid) };
	struct fuse_open_out opened = { .open_flags = FOPEN_DIRECT_IO };

	switch (in->opcode) {
	case FUSE_INIT:
		reply(in->unique, 0, &init, sizeof(init));
		break;
	case FUSE_LOOKUP:
		reply(in->unique, 0, &entry, sizeof(entry));
		break;
	case FUSE_GETATTR:
		reply(in->unique, 0, &attr, sizeof(attr));
		break;
	case FUSE_OPEN:
		reply(in->unique, 0, &opened, sizeof(opened));
		break;
	case FUSE_READ:
		hold_read(in->unique, (const struct fuse_read_in *)(in + 1));
		break;
	case FUSE_INTERRUPT:
	case FUSE_FORGET:
	case FUSE_BATCH_FORGET:
		break;
	default:
		reply(in->unique, -ENOSYS, NULL, 0);
	}
}

static void serve(void *arg)
{
	static uint64_t request[FUSE_MIN_READ_BUFFER];
	struct pollfd fds[] = { { .fd = dev, .events = POLLIN },
				{ .fd = control, .events = POLLIN } };

	child_ready();
	while (poll(fds, 2, -1) > 0) {
		if (fds[1].revents)
			released = read(control, request, 1) == 1;
		if (fds[0].revents && read(dev, request, sizeof(request)) > 0)
			handle((const struct fuse_in_header *)request);
		if (released)
			answer_reads();
	}
}

struct slow_file slow_file_new(void)
{
	struct slow_file file;
	char text[128];
	const char *dir;
	int pair[2];

	if (access("/dev/fuse", F_OK))
		must(!system("modprobe fuse"));
	dev = open("/dev/fuse", O_RDWR | O_NONBLOCK);
	must(dev >= 0 && !socketpair(AF_UNIX, SOCK_STREAM, 0, pair));
	snprintf(text, sizeof(text), "fd=%d,rootmode=40000,user_id=0,group_id=0,allow_other", dev);
	dir = mount_private("slow", "fuse", text);
	control = pair[0];
	child_start(serve, NULL);
	close(dev);
	close(control);

	snprintf(text, sizeof(text), "%s/file", dir);
	file.control = pair[1];
	file.fd = open(text, O_RDONLY);
	must(file.fd >= 0);
	return file;
}

void slow_file_await_reader(const struct slow_file *file)
{
	char byte;

	must(read(file->control, &byte, 1) == 1);
}

void slow_file_release(const struct slow_file *file)
{
	must(write(file->control, "", 1) == 1);
}
