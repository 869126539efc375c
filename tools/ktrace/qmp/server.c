// SPDX-License-Identifier: MIT
/*
 * The socket. Nothing here waits for a client: each gets one request a turn, and is not read from
 * while it has a reply to take, so it costs one request and one reply of memory at most.
 */
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "qmp.h"

#define MAX_CLIENTS 256
#define FULL_RETRY_MS 100
#define RECORDING_STEP_MS 5

enum {
	POLL_SIGNALS,
	POLL_LISTENER,
	POLL_CLIENTS
};

struct client {
	int fd;
	bool negotiated;
	bool closing; /* once the reply has gone */
	__u64 last_turn;
	char *reply;
	size_t sent;
	const char *unread, *unread_end;
	char input[4096];
	struct qmp_framer framer;
};

struct server {
	struct qmp_target *target;
	int signals;
	int listener;
	bool out_of_descriptors;
	__u64 turn;
	size_t count;
	struct client *clients[MAX_CLIENTS];
};

static void queue_reply(struct client *client, json_t *reply)
{
	char *text = cli_need(json_dumps(reply, JSON_ENSURE_ASCII));

	if (asprintf(&client->reply, "%s\r\n", text) < 0)
		cli_need(NULL);
	client->sent = 0;
	free(text);
	json_decref(reply);
}

/* These return false once the client is done with. */
static bool send_reply(struct client *client)
{
	const char *rest = client->reply + client->sent;
	ssize_t n = send(client->fd, rest, strlen(rest), MSG_NOSIGNAL);

	if (n < 0 && errno == EAGAIN)
		return true;

	/* One that sent its requests and left without reading still has them carried out. */
	client->sent += n < 0 ? strlen(rest) : (size_t)n;
	if (client->reply[client->sent])
		return true;
	free(client->reply);
	client->reply = NULL;
	return !client->closing;
}

static bool receive(struct client *client)
{
	ssize_t n = recv(client->fd, client->input, sizeof(client->input), 0);

	client->unread = client->input;
	client->unread_end = client->input + (n > 0 ? n : 0);
	return n > 0 || (n < 0 && errno == EAGAIN);
}

static void take_request(struct server *server, struct client *client)
{
	struct qmp_framer *framer = &client->framer;

	switch (qmp_framer_feed(framer, &client->unread, client->unread_end)) {
	case QMP_FRAME_MORE:
		return;
	case QMP_FRAME_WHOLE:
		queue_reply(client, qmp_answer(server->target, &client->negotiated, framer->text,
					       framer->length));
		break;
	case QMP_FRAME_BROKEN:
		queue_reply(client, qmp_error(NULL, "JSON parse error, stray control character"));
		break;
	case QMP_FRAME_TOO_LONG:
		queue_reply(client, qmp_error(NULL, "the request is longer than 64 KiB"));
		client->closing = true;
		break;
	}
	qmp_framer_reset(framer);
}

static bool has_work(const struct client *client)
{
	return !client->reply && client->unread != client->unread_end;
}

static bool take_turn(struct server *server, struct client *client)
{
	client->last_turn = ++server->turn;
	if (!client->reply) {
		if (!has_work(client) && !receive(client))
			return false;
		take_request(server, client);
	}
	return !client->reply || send_reply(client);
}

static void drop_client(struct server *server, size_t index)
{
	struct client *client = server->clients[index];

	close(client->fd);
	free(client->reply);
	free(client);
	server->clients[index] = server->clients[--server->count];
}

/* Connections that never spoke go first, so that leaking them cannot shut anybody out. */
static void make_room(struct server *server)
{
	size_t victim = 0, i;

	for (i = 1; i < server->count; i++) {
		const struct client *a = server->clients[i], *b = server->clients[victim];

		if (a->negotiated == b->negotiated ? a->last_turn < b->last_turn : b->negotiated)
			victim = i;
	}
	drop_client(server, victim);
}

static void accept_client(struct server *server)
{
	int fd = accept4(server->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	struct client *client;

	server->out_of_descriptors = fd < 0 && (errno == EMFILE || errno == ENFILE);
	if (fd < 0)
		return;
	if (server->count == MAX_CLIENTS)
		make_room(server);
	client = cli_need(calloc(1, sizeof(*client)));
	client->fd = fd;
	client->last_turn = ++server->turn;
	queue_reply(client, qmp_greeting());
	server->clients[server->count++] = client;
}

/* Returns the timeout. */
static int prepare_poll(const struct server *server, struct pollfd *fds)
{
	int timeout = server->out_of_descriptors ? FULL_RETRY_MS : -1;
	size_t i;

	if (server->target->recording.recorder)
		timeout = RECORDING_STEP_MS;
	fds[POLL_SIGNALS] = (struct pollfd){ server->signals, POLLIN, 0 };
	fds[POLL_LISTENER] = (struct pollfd){ server->listener,
					      server->out_of_descriptors ? 0 : POLLIN, 0 };
	for (i = 0; i < server->count; i++) {
		const struct client *client = server->clients[i];

		fds[POLL_CLIENTS + i] = (struct pollfd){ client->fd,
							 client->reply ? POLLOUT : POLLIN, 0 };
		if (has_work(client))
			timeout = 0;
	}
	return timeout;
}

static int serve(struct server *server)
{
	struct pollfd fds[POLL_CLIENTS + MAX_CLIENTS];

	for (;;) {
		int timeout = prepare_poll(server, fds);
		size_t i;

		if (poll(fds, POLL_CLIENTS + server->count, timeout) < 0 && errno != EINTR)
			return cli_error("cannot wait for clients: %s", strerror(errno));
		if (fds[POLL_SIGNALS].revents)
			return 0;
		qmp_recording_step(&server->target->recording);

		/* Backwards, because the last client takes the place of one that is dropped. */
		for (i = server->count; i--;) {
			if ((fds[POLL_CLIENTS + i].revents || has_work(server->clients[i])) &&
			    !take_turn(server, server->clients[i]))
				drop_client(server, i);
		}
		if (fds[POLL_LISTENER].revents || server->out_of_descriptors)
			accept_client(server);
	}
}

/* Removes only a socket that nobody listens on. */
static int clear_path(const struct sockaddr_un *address)
{
	const char *path = address->sun_path;
	struct stat st;
	bool stale;
	int probe;

	if (lstat(path, &st))
		return 0;
	if (!S_ISSOCK(st.st_mode))
		return cli_error("%s exists, and is not a socket", path);
	probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	if (probe < 0)
		return cli_error("cannot make a socket: %s", strerror(errno));
	stale = connect(probe, (const struct sockaddr *)address, sizeof(*address)) &&
		errno == ECONNREFUSED;
	close(probe);
	if (!stale)
		return cli_error("%s is in use", path);
	return unlink(path) ? cli_error("cannot replace %s: %s", path, strerror(errno)) : 0;
}

static int listen_on(struct server *server, const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	mode_t mask;
	int err;

	if (!*path || strlen(path) >= sizeof(address.sun_path))
		cli_usage_error("a socket's path takes 1 to %zu bytes",
				sizeof(address.sun_path) - 1);
	memcpy(address.sun_path, path, strlen(path));
	if (clear_path(&address))
		return EXIT_FAILURE;
	server->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	/* A client acts with our rights. */
	mask = umask(0177);
	err = server->listener < 0 ||
	      bind(server->listener, (struct sockaddr *)&address, sizeof(address)) ||
	      listen(server->listener, SOMAXCONN);
	umask(mask);
	return err ? cli_error("cannot listen on %s: %s", path, strerror(errno)) : 0;
}

static int catch_signals(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	if (signal(SIGHUP, SIG_IGN) != SIG_IGN) {
		signal(SIGHUP, SIG_DFL);
		sigaddset(&set, SIGHUP);
	}
	sigprocmask(SIG_BLOCK, &set, NULL);
	return signalfd(-1, &set, SFD_CLOEXEC);
}

int qmp_serve(struct qmp_target *target, const char *path)
{
	struct server server = { .target = target, .signals = catch_signals(), .listener = -1 };
	struct stat ours = { 0 }, now;
	int status;

	if (server.signals < 0)
		return cli_error("cannot catch signals: %s", strerror(errno));
	status = listen_on(&server, path);
	if (!status) {
		lstat(path, &ours);
		cli_note("listening on %s", path);
		status = serve(&server);
		if (!lstat(path, &now) && now.st_dev == ours.st_dev && now.st_ino == ours.st_ino)
			unlink(path);
	}
	while (server.count)
		drop_client(&server, 0);
	if (server.listener >= 0)
		close(server.listener);
	close(server.signals);
	return status;
}
