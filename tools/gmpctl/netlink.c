// SPDX-License-Identifier: MIT
/* Talking to the module. Whatever it sends becomes a JSON object. */
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <netlink/netlink.h>

#include "gmpctl.h"

#define WATCH_BUFFER (4 << 20)

struct reply {
	json_t *objects;
	int error; /* the module's errno */
	char why[128];
	bool done;
};

static struct nl_sock *requests;
static int family;

static struct nl_sock *sock_open(void)
{
	struct nl_sock *sock = must(nl_socket_alloc());
	int ret = genl_connect(sock), on = 1;

	if (ret)
		errx(EXIT_FAILURE, "cannot open a netlink socket: %s", nl_geterror(ret));
	setsockopt(nl_socket_get_fd(sock), SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on));
	setsockopt(nl_socket_get_fd(sock), SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on));
	return sock;
}

/* Returns 0, or -ENOENT if the module is not there. */
int module_connect(void)
{
	if (!requests) {
		requests = sock_open();
		family = genl_ctrl_resolve(requests, GMP_GENL_NAME);
	}
	return family < 0 ? -ENOENT : 0;
}

static json_t *message_object(const struct nlmsghdr *message)
{
	json_t *object = json_object();
	struct nlattr *attr;
	int left;

	nlmsg_for_each_attr(attr, message, GENL_HDRLEN, left) {
		const struct field *field =
			&fields[nla_type(attr) < GMP_NR_ATTRS ? nla_type(attr) : 0];
		json_t *value;

		if (!field->key)
			continue;
		value = field_value(field, nla_data(attr), nla_len(attr));
		if (json_is_object(value))
			json_object_update_new(object, value);
		else
			json_object_set_new(object, field->key, value);
	}
	return object;
}

static const char *event_name(unsigned int cmd)
{
	static const char *const names[] = {
		[GMP_CMD_CREATED] = "created",
		[GMP_CMD_CLOSED] = "closed",
		[GMP_CMD_RESIZED] = "resized",
		[GMP_CMD_STEP] = "step",
	};

	return cmd < ARRAY_SIZE(names) ? names[cmd] : NULL;
}

static bool is_our_removal(struct nlmsghdr *message)
{
	struct nlattr *id = nlmsg_find_attr(message, GENL_HDRLEN, CTRL_ATTR_FAMILY_ID);

	return genlmsg_hdr(message)->cmd == CTRL_CMD_DELFAMILY && id && nla_get_u16(id) == family;
}

static int on_message(struct nl_msg *msg, void *arg)
{
	struct nlmsghdr *message = nlmsg_hdr(msg);
	const char *event = event_name(genlmsg_hdr(message)->cmd);
	struct reply *reply = arg;
	json_t *object;

	if (message->nlmsg_type != family) {
		if (is_our_removal(message))
			json_array_append_new(reply->objects,
					      json_pack("{ss}", "event", "unloaded"));
		return NL_OK;
	}
	object = json_pack("{ss*}", "event", event);
	json_object_update_new(object, message_object(message));
	json_array_append_new(reply->objects, object);
	return NL_OK;
}

static int on_done(struct nl_msg *msg, void *arg)
{
	struct reply *reply = arg;

	/* An ack begins with 0, and the end of a dump with its result. */
	reply->error = -*(int *)nlmsg_data(nlmsg_hdr(msg));
	reply->done = true;
	return NL_STOP;
}

static int on_error(struct sockaddr_nl *from, struct nlmsgerr *error, void *arg)
{
	struct nlmsghdr *message = (void *)((char *)error - NLMSG_HDRLEN);
	struct nlattr *why = nlmsg_find_attr(message, sizeof(*error), NLMSGERR_ATTR_MSG);
	struct reply *reply = arg;

	reply->error = -error->error;
	reply->done = true;
	if (why)
		nla_strlcpy(reply->why, why, sizeof(reply->why));
	return NL_SKIP;
}

static int receive(struct nl_sock *sock, struct reply *reply)
{
	nl_socket_modify_cb(sock, NL_CB_VALID, NL_CB_CUSTOM, on_message, reply);
	nl_socket_modify_cb(sock, NL_CB_FINISH, NL_CB_CUSTOM, on_done, reply);
	nl_socket_modify_cb(sock, NL_CB_ACK, NL_CB_CUSTOM, on_done, reply);
	nl_socket_modify_err_cb(sock, NL_CB_CUSTOM, on_error, reply);
	return nl_recvmsgs_default(sock);
}

/* Frees @request. The caller owns the reply's objects. */
static struct reply exchange(struct nl_sock *sock, struct nl_msg *request)
{
	struct reply reply = { .objects = json_array() };
	int ret = nl_send_auto(sock, request);

	nlmsg_free(request);
	while (ret >= 0 && !reply.done)
		ret = receive(sock, &reply);
	if (ret < 0)
		errx(EXIT_FAILURE, "netlink: %s", nl_geterror(ret));
	return reply;
}

static void check(const struct reply *reply, const char *what)
{
	const char *why = *reply->why ? reply->why : strerror(reply->error);

	if (reply->error == ENOENT)
		why = "the gmpsched module has been unloaded";
	else if (reply->error == EOPNOTSUPP && !*reply->why)
		why = "this kernel has no cpufreq";
	if (reply->error)
		errx(EXIT_FAILURE, "cannot %s: %s%s", what, why,
		     reply->error == EPERM ? "; run this as root" : "");
}

struct nl_msg *request_new(enum gmp_cmd cmd)
{
	bool dump = cmd >= GMP_CMD_GET_SCHED && cmd <= GMP_CMD_GET_LADDER;
	struct nl_msg *request = must(nlmsg_alloc());

	if (module_connect())
		errx(EXIT_FAILURE, "the gmpsched module is not loaded; try 'gmpctl doctor'");
	must(genlmsg_put(request, NL_AUTO_PORT, NL_AUTO_SEQ, family, 0, dump ? NLM_F_DUMP : 0, cmd,
			 GMP_GENL_VERSION));
	return request;
}

void request_put_number(struct nl_msg *request, enum gmp_nl_attr attr, uint64_t value)
{
	if (fields[attr].type == FIELD_U64)
		nla_put_u64(request, attr, value);
	else
		nla_put_u32(request, attr, (uint32_t)value);
}

void request_put_string(struct nl_msg *request, enum gmp_nl_attr attr, const char *value)
{
	nla_put_string(request, attr, value);
}

void request_put_knobs(struct nl_msg *request, const struct knobs *knobs)
{
	struct nlattr *nest = nla_nest_start(request, GMP_A_KNOBS | NLA_F_NESTED);

	for (int i = 0; i < GMP_NR_KNOBS; i++)
		if (knobs->set[i] || knobs->unset[i])
			nla_put(request, i + 1, knobs->set[i] ? sizeof(uint32_t) : 0,
				&knobs->value[i]);
	nla_nest_end(request, nest);
}

/* @what finishes the phrase "cannot ...". */
void request_send(struct nl_msg *request, const char *what)
{
	struct reply reply = exchange(requests, request);

	check(&reply, what);
	json_decref(reply.objects);
}

/* An array of what a GET command gives; empty if the module was built without it. */
json_t *request_read(struct nl_msg *request)
{
	struct reply reply = exchange(requests, request);

	if (reply.error != EOPNOTSUPP)
		check(&reply, "read from the module");
	return reply.objects;
}

json_t *read_objects(enum gmp_cmd cmd)
{
	return request_read(request_new(cmd));
}

struct nl_sock *watch_open(void)
{
	struct nl_msg *request = request_new(GMP_CMD_WATCH);
	struct nl_sock *watch = sock_open();
	struct reply reply;

	nl_socket_disable_seq_check(watch);
	nl_socket_set_buffer_size(watch, WATCH_BUFFER, 0);
	nl_socket_add_membership(watch, GENL_ID_CTRL); /* says when a family goes */
	reply = exchange(watch, request);
	check(&reply, "watch events");
	json_decref(reply.objects);
	return watch;
}

int watch_fd(const struct nl_sock *watch)
{
	return nl_socket_get_fd(watch);
}

/* Waits for an array of events. Beside the module's there are "lost" and "unloaded". */
json_t *watch_read(struct nl_sock *watch)
{
	struct reply reply = { .objects = json_array() };
	int ret = receive(watch, &reply);

	if (ret == -NLE_NOMEM) /* libnl's name for ENOBUFS */
		json_array_append_new(reply.objects, json_pack("{ss}", "event", "lost"));
	else if (ret < 0)
		errx(EXIT_FAILURE, "netlink: %s", nl_geterror(ret));
	return reply.objects;
}
