// SPDX-License-Identifier: MIT
/* The back ends that take a line for each record: log, syslog and marker. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/un.h>
#include <syslog.h>
#include <unistd.h>

#include "backend_fd.h"
#include "common/host.h"
#include "write/control.h"
#include "write/thread.h"

/* A prefix and a line, on a stack that may be a signal handler's. */
#define LINE_BYTES (KTRACE_MAX_TEXT + 128)
#define MAX_IDENT 48
#define SYSLOG_PATIENCE_US 200000

struct sink {
	struct ktrace_backend_fd output;
	struct ktrace_line_style style;
	bool has_path;
	__u64 lost; /* lines that could not be written, and have not been owned up to */
};

/* Never changed or freed once it is published: a site may be using it. */
struct logger {
	ktrace_logger_fn *log;
	void *context;
	const struct logger *older;
};

unsigned int ktrace_line_backends;

static struct sink sinks[KTRACE_LINE_BACKENDS] = {
	[0 ... KTRACE_LINE_BACKENDS - 1] = { .output.fd = -1 },
};
static const struct ktrace_backend_fd standard_error = { .fd = STDERR_FILENO, .borrowed = true };
static struct sockaddr_un syslog_address = { .sun_family = AF_UNIX };
static const struct logger *logger;
static __thread bool in_logger __attribute__((tls_model("initial-exec")));

/* A FIFO with no reader is an error, not a wait. */
static int open_file(const char *path, int flags)
{
	int fd = open(path, flags | O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0600);

	if (fd < 0)
		return -errno;
	fcntl(fd, F_SETFL, flags);
	return fd;
}

static int open_marker(const char *path)
{
	int fd = open_file(path ? path : "/sys/kernel/tracing/trace_marker", 0);

	if (fd == -ENOENT && !path)
		fd = open_file("/sys/kernel/debug/tracing/trace_marker", 0);
	return fd;
}

/* syslog() is not async-signal-safe, and openlog() would change the program's own messages. */
static int open_syslog(const char *path)
{
	const struct timeval patience = { .tv_usec = SYSLOG_PATIENCE_US };
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd, err;

	if (strlen(path) >= sizeof(address.sun_path))
		return -ENAMETOOLONG;
	memcpy(address.sun_path, path, strlen(path));
	fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (fd < 0)
		return -errno;
	if (setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) ||
	    connect(fd, (struct sockaddr *)&address, sizeof(address))) {
		err = -errno;
		close(fd);
		return err;
	}
	syslog_address = address;
	return fd;
}

int ktrace_lines_open(int backend, const char *path, const struct ktrace_line_style *style)
{
	struct sink *sink = &sinks[backend];
	int result = 0;

	if (path || backend != KTRACE_BACKEND_LOG) {
		if (backend == KTRACE_BACKEND_LOG)
			result = open_file(path, O_CREAT | O_APPEND);
		else if (backend == KTRACE_BACKEND_SYSLOG)
			result = open_syslog(path ? path : "/dev/log");
		else
			result = open_marker(path);
		if (result >= 0)
			result = ktrace_backend_fd_adopt(&sink->output, result);
	}
	if (result)
		return result;
	ktrace_store(&sink->style.format, style->format);
	ktrace_store(&sink->style.timed, style->timed);
	ktrace_store(&sink->has_path, path != NULL);

	/* Pairs with the load in ktrace_lines_write(). */
	__atomic_fetch_or(&ktrace_line_backends, 1U << backend, __ATOMIC_RELEASE);
	return 0;
}

/* The descriptor stays open: another thread may be about to write to its number. */
void ktrace_lines_close(int backend)
{
	__atomic_fetch_and(&ktrace_line_backends, ~(1U << backend), __ATOMIC_RELAXED);
}

int ktrace_lines_fd(int backend)
{
	if (!(ktrace_line_backends & 1U << backend))
		return -1;
	if (backend == KTRACE_BACKEND_LOG && !sinks[backend].has_path)
		return logger && logger->log ? -1 : STDERR_FILENO;
	return sinks[backend].output.fd;
}

int ktrace_set_logger(ktrace_logger_fn *log, void *context)
{
	struct ktrace_locked locked = ktrace_lock();
	struct logger *fresh = ktrace_is_sealed() ? NULL : malloc(sizeof(*fresh));

	if (fresh) {
		*fresh = (struct logger){ log, context, logger };
		/* Pairs with the load in to_logger(). */
		__atomic_store_n(&logger, fresh, __ATOMIC_RELEASE);
	}
	ktrace_unlock(locked);
	if (fresh)
		return 0;
	return ktrace_is_sealed() ? -EPERM : -ENOMEM;
}

/* As QEMU's -msg timestamp=on: TID@SECONDS.MICROSECONDS: */
static void add_time(struct ktrace_text *text)
{
	__u64 now = ktrace_host_time(ktrace_is_sealed() ? CLOCK_REALTIME_COARSE : CLOCK_REALTIME);

	ktrace_text_unsigned(text, KTRACE_RECORD_TID(ktrace_thread_identity()));
	ktrace_text_char(text, '@');
	ktrace_text_unsigned(text, now / 1000000000);
	ktrace_text_char(text, '.');
	ktrace_text_padded(text, now / 1000 % 1000000, 6, '0');
	ktrace_text_char(text, ':');
}

/* The daemon supplies the time. */
static void add_syslog_header(struct ktrace_text *text)
{
	const char *ident = program_invocation_short_name;

	ktrace_text_char(text, '<');
	ktrace_text_unsigned(text, LOG_DAEMON | LOG_INFO);
	ktrace_text_char(text, '>');
	ktrace_text_escaped(text, ident, strnlen(ident, MAX_IDENT));
	ktrace_text_char(text, '[');
	ktrace_text_unsigned(text, ktrace_load(&ktrace_fork_page->pid));
	ktrace_text_string(text, "]: ");
}

/* The text has room for one byte more than it says. */
static void compose(struct ktrace_text *text, int backend,
		    const struct ktrace_occurrence *occurrence)
{
	const struct sink *sink = &sinks[backend];

	text->length = 0;
	text->cut = false;
	text->room = backend == KTRACE_BACKEND_MARKER ? KTRACE_MAX_TEXT - 1 : LINE_BYTES - 1;
	if (backend == KTRACE_BACKEND_SYSLOG)
		add_syslog_header(text);
	if (ktrace_load(&sink->style.timed))
		add_time(text);
	ktrace_load (&sink->style.format)(text, occurrence);
	ktrace_mark_cut_line(text);
}

/* A daemon that has stalled is waited for once; one that has restarted is found again. */
static int to_syslog(const struct sink *sink, const struct ktrace_text *text, bool stalled)
{
	long fd = sink->output.fd, flags = MSG_NOSIGNAL | (stalled ? MSG_DONTWAIT : 0);

	if (ktrace_load(&ktrace_quiet) & (KTRACE_QUIET_JAIL | KTRACE_QUIET_SEALED))
		return ktrace_backend_fd_write(&sink->output, text->data, text->length);
	if (!ktrace_backend_fd_is_intact(&sink->output))
		return -EBADF;
	while (syscall(SYS_sendto, fd, text->data, text->length, flags, NULL, 0) < 0) {
		if (errno == EINTR)
			continue;
		if ((errno != ECONNREFUSED && errno != ENOTCONN) ||
		    syscall(SYS_connect, fd, &syslog_address, sizeof(syslog_address)))
			return -errno;
	}
	return 0;
}

static int deliver(struct ktrace_text *text, int backend,
		   const struct ktrace_occurrence *occurrence, bool stalled)
{
	const struct sink *sink = &sinks[backend];
	bool to_stderr = backend == KTRACE_BACKEND_LOG && !ktrace_load(&sink->has_path);

	compose(text, backend, occurrence);
	if (backend == KTRACE_BACKEND_SYSLOG)
		return to_syslog(sink, text, stalled);
	text->data[text->length++] = '\n';
	return ktrace_backend_fd_write(to_stderr ? &standard_error : &sink->output, text->data,
				       text->length);
}

/* Lines that were lost are owned up to in the first one that gets through. */
static void deliver_or_count(struct ktrace_text *text, int backend,
			     const struct ktrace_occurrence *occurrence)
{
	static const struct ktrace_desc loss = {
		.category = "ktrace",
		.name = "ktrace_lost",
		.file = "",
		.format = "",
		.fields = { "count" },
		.types = { KTRACE_TYPE_UNSIGNED },
		.nr_fields = 1,
		.kind = KTRACE_KIND_INSTANT,
	};
	__u64 *lost = &sinks[backend].lost;
	struct ktrace_datum count = { 0 };

	if (ktrace_load(lost))
		count.word = __atomic_exchange_n(lost, 0, __ATOMIC_RELAXED);
	if (count.word &&
	    deliver(text, backend, &(struct ktrace_occurrence){ &loss, &count, 0 }, true))
		__atomic_fetch_add(lost, count.word + 1, __ATOMIC_RELAXED);
	else if (deliver(text, backend, occurrence, false))
		__atomic_fetch_add(lost, 1, __ATOMIC_RELAXED);
}

static bool to_logger(struct ktrace_text *text, const struct ktrace_occurrence *occurrence)
{
	const struct logger *current = __atomic_load_n(&logger, __ATOMIC_ACQUIRE);
	struct ktrace_event_info info;

	if (!current || !current->log || ktrace_load(&sinks[KTRACE_BACKEND_LOG].has_path))
		return false;
	if (in_logger)
		return true;
	compose(text, KTRACE_BACKEND_LOG, occurrence);
	text->data[text->length] = '\0';
	ktrace_fill_event_info(&info, occurrence->desc, true);
	in_logger = true;
	current->log(current->context, &info, text->data);
	in_logger = false;
	return true;
}

/* While the module prints into the top instance, a marker there would be a second copy. */
static bool marker_is_needed(void)
{
	return ktrace_load(&sinks[KTRACE_BACKEND_MARKER].has_path) ||
	       !(ktrace_tracefs_listeners() & KTRACE_LISTEN_PRINT);
}

void ktrace_lines_write(const struct ktrace_occurrence *occurrence)
{
	unsigned int chosen = __atomic_load_n(&ktrace_line_backends, __ATOMIC_ACQUIRE);
	char line[LINE_BYTES];
	struct ktrace_text text = { .data = line };

	/* The marker refuses writes while tracing is off, and that is no loss. */
	if (chosen & 1U << KTRACE_BACKEND_MARKER && marker_is_needed())
		deliver(&text, KTRACE_BACKEND_MARKER, occurrence, false);
	if (chosen & 1U << KTRACE_BACKEND_SYSLOG)
		deliver_or_count(&text, KTRACE_BACKEND_SYSLOG, occurrence);
	if (chosen & 1U << KTRACE_BACKEND_LOG && !to_logger(&text, occurrence))
		deliver_or_count(&text, KTRACE_BACKEND_LOG, occurrence);
}
