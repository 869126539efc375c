// SPDX-License-Identifier: MIT
/*
 * The program's own trace file: its name, its state, and when it is written. There is no thread to
 * do that, so a site that finds enough waiting in the rings empties them, unless another is doing so.
 */
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/host.h"
#include "file_writer.h"
#include "write/control.h"
#include "write/thread.h"

#define MAX_WAITING_WORDS (128 * 1024 / 8)
#define MAX_WAITING_NS 1000000000ULL

/* Whoever holds a lock for this long has died with it, or has called exit() inside it. */
#define PATIENCE_NS 10000000000ULL
#define SUFFIX_ROOM 16
#define MAX_OLD_FILES 10000

bool ktrace_file_is_on;

/* Under the library's lock. */
static char chosen_path[PATH_MAX];
static char open_path[PATH_MAX + SUFFIX_ROOM];

/* Under .busy, which holds a fork generation, so that a child never inherits it held. */
static struct {
	__u32 busy;
	struct ktrace_backend_fd output;
	struct ktrace_file_progress *progress; /* NULL while no file is open */
	size_t progress_size;
} file = { .output.fd = -1 };

static struct {
	__u64 words;
	__u64 limit;
	__u64 deadline;
} waiting;

static __u64 now(void)
{
	return ktrace_host_time(CLOCK_MONOTONIC_COARSE);
}

static bool try_process_lock(void)
{
	__u32 mine = 1U << 16 | (__u16)ktrace_thread_identity();

	return __atomic_exchange_n(&file.busy, mine, __ATOMIC_ACQUIRE) != mine;
}

static bool try_family_lock(void)
{
	__u64 since = ktrace_load(&file.progress->held_since), time = now() | 1;

	return (!since || (__s64)(time - since) > (__s64)PATIENCE_NS) &&
	       __atomic_compare_exchange_n(&file.progress->held_since, &since, time, false,
					   __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
}

static bool try_lock(void)
{
	if (!try_process_lock())
		return false;
	if (!file.progress || try_family_lock())
		return true;
	__atomic_store_n(&file.busy, 0, __ATOMIC_RELEASE);
	return false;
}

static int lock(void)
{
	__u64 deadline = now() + 2 * PATIENCE_NS;

	while (!try_lock()) {
		if (now() > deadline)
			return -EBUSY;
		if (!ktrace_load(&ktrace_quiet))
			sched_yield();
	}
	return 0;
}

/* Returns the error at which writing stopped. */
static int unlock(void)
{
	int err = file.progress ? file.progress->error : 0;

	if (file.progress)
		__atomic_store_n(&file.progress->held_since, 0, __ATOMIC_RELEASE);
	__atomic_store_n(&file.busy, 0, __ATOMIC_RELEASE);
	return err;
}

static void drain(bool complete)
{
	struct ktrace_file_progress *progress = file.progress;

	ktrace_store(&waiting.words, 0);
	ktrace_store(&waiting.deadline, now() + MAX_WAITING_NS);
	if (!ktrace_file_is_on || !progress || progress->paused || progress->error ||
	    progress->producer.id != ktrace_producer.id)
		return;
	ktrace_file_write_records(progress, &file.output);
	if (complete)
		ktrace_file_write_end(progress, &file.output);
}

void ktrace_file_pace(__u32 words)
{
	if (__atomic_add_fetch(&waiting.words, words, __ATOMIC_RELAXED) <
		    ktrace_load(&waiting.limit) &&
	    now() < ktrace_load(&waiting.deadline))
		return;
	if (try_lock()) {
		drain(false);
		unlock();
	}
}

static int flush(bool complete)
{
	int err = file.progress ? lock() : 0;

	if (err || !file.progress)
		return err;
	drain(complete);
	return unlock();
}

/* To PATH.old, PATH.old2 and so on, as the recorder does. */
static int move_aside(const char *path)
{
	char old[sizeof(open_path) + SUFFIX_ROOM];
	struct stat st;
	int n;

	for (n = 1; n <= MAX_OLD_FILES; n++) {
		snprintf(old, sizeof(old), "%s.old%.0d", path, n > 1 ? n : 0);
		if (lstat(old, &st))
			return rename(path, old) ? -errno : 0;
	}
	return -EMLINK;
}

/* Returns 1 if a live program writes to the file, 0 once its name is free, or a negative errno. */
static int clear_away(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK), result = -EEXIST;
	char magic[sizeof(KTRACE_FILE_MAGIC) - 1];

	if (fd < 0)
		return -errno;
	if (flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK)
		result = 1;
	else if (read(fd, magic, sizeof(magic)) == sizeof(magic) &&
		 !memcmp(magic, KTRACE_FILE_MAGIC, sizeof(magic)))
		result = move_aside(path);
	close(fd);
	return result;
}

/* Returns a descriptor, or -EWOULDBLOCK if another program writes there. A pipe or a device will do. */
static int create(const char *path)
{
	struct stat st;
	int fd, result = 0;

	if (!stat(path, &st) && S_ISREG(st.st_mode) && st.st_size)
		result = clear_away(path);
	if (result)
		return result > 0 ? -EWOULDBLOCK : result;
	fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0600);
	if (fd < 0)
		return -errno;
	if (!fstat(fd, &st) && S_ISREG(st.st_mode) &&
	    ((flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) ||
	     lseek(fd, 0, SEEK_END) > 0)) {
		close(fd);
		return -EWOULDBLOCK;
	}
	fcntl(fd, F_SETFL, O_APPEND);
	return fd;
}

/* Children inherit KTRACE_BACKENDS, and must not take their parent's file. */
static int create_unshared(char path[sizeof(open_path)], const char *wanted, bool add_pid)
{
	int fd = -EWOULDBLOCK;

	snprintf(path, sizeof(open_path), "%s", wanted);
	if (*wanted && !add_pid)
		fd = create(path);
	if (fd != -EWOULDBLOCK)
		return fd;
	snprintf(path, sizeof(open_path), "%s%s%d", wanted, *wanted ? "." : "trace-",
		 (int)getpid());
	return create(path);
}

/* A quarter of a ring leaves the other threads room to go on while one writes. */
static void set_pace(void)
{
	const struct ktrace_layout *layout = &ktrace_producer.layout;

	ktrace_store(&waiting.limit,
		     ktrace_min(MAX_WAITING_WORDS,
				(__u64)KTRACE_BLOCK_WORDS / 4 * ktrace_layout_blocks(layout, 0)));
}

/* Ends the old file, and goes on in @fresh from the very next record. Both locks are held. */
static void change_over(struct ktrace_file_progress *fresh, size_t size)
{
	struct ktrace_file_progress *old = file.progress;

	if (ktrace_file_is_on && old && !old->paused && !old->error &&
	    old->producer.id == ktrace_producer.id) {
		memcpy(fresh->cursors, old->cursors, size - sizeof(*old));
		fresh->unclaimed = old->unclaimed;
		fresh->capped = old->capped;
	} else {
		ktrace_file_skip_records(fresh);
	}
	if (old) {
		old->paused |= old->producer.id == ktrace_producer.id;
		__atomic_store_n(&old->held_since, 0, __ATOMIC_RELEASE);
		munmap(old, file.progress_size);
	}
	file.progress = fresh;
	file.progress_size = size;
	ktrace_file_write_start(fresh, &file.output);
	set_pace();
}

static int begin_file(const char *wanted, bool add_pid)
{
	size_t size = sizeof(*file.progress) + ktrace_layout_rings(&ktrace_producer.layout) *
						       sizeof(file.progress->cursors[0]);
	void *fresh = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	char path[sizeof(open_path)];
	int fd, err;

	if (fresh == MAP_FAILED)
		return -errno;
	fd = create_unshared(path, wanted, add_pid);
	err = fd < 0 ? fd : lock();
	if (err)
		goto fail;
	drain(true);
	err = ktrace_backend_fd_adopt(&file.output, fd);
	fd = -1;
	if (err) {
		unlock();
		goto fail;
	}
	change_over(fresh, size);
	memcpy(open_path, path, sizeof(path));
	return unlock();
fail:
	if (fd >= 0)
		close(fd);
	munmap(fresh, size);
	return err;
}

static bool is_open_already(const char *path)
{
	struct stat st;

	return *open_path && !stat(path, &st) && st.st_dev == file.output.device &&
	       st.st_ino == file.output.inode && !file.progress->error;
}

int ktrace_file_name(const char *path)
{
	int err = 0;

	if (strlen(path) >= sizeof(chosen_path))
		return -ENAMETOOLONG;
	if (is_open_already(path))
		return 0;
	if (ktrace_file_is_on)
		err = begin_file(path, false);
	else
		open_path[0] = '\0';
	if (!err)
		memcpy(chosen_path, path, strlen(path) + 1);
	return err;
}

static int set_paused(bool paused)
{
	int err = lock();

	if (err)
		return err;
	if (paused)
		drain(true);
	else if (file.progress->paused)
		ktrace_file_skip_records(file.progress);
	file.progress->paused = paused;
	return unlock();
}

int ktrace_file_switch(bool on)
{
	int err = 0;

	if (on && (!*open_path || file.progress->producer.id != ktrace_producer.id))
		err = begin_file(chosen_path, false);
	else if (on || ktrace_file_is_on)
		err = set_paused(!on);
	if (!on || !err)
		ktrace_store(&ktrace_file_is_on, on);
	return err;
}

/* The rest of the family may go on writing. */
void ktrace_file_leave(void)
{
	if (ktrace_load(&ktrace_file_is_on))
		flush(true);
	ktrace_store(&ktrace_file_is_on, false);
}

/* The last priority that a program may use, so that its destructors are traced. */
static __attribute__((destructor(101))) void leave_at_exit(void)
{
	ktrace_file_leave();
}

void ktrace_file_drain(void)
{
	flush(true);
}

void ktrace_file_follow(void)
{
	int err;

	if (!ktrace_file_is_on || file.progress->producer.id == ktrace_producer.id)
		return;
	err = begin_file(chosen_path, true);
	if (!err)
		return;
	ktrace_warn("the trace file has ended: %s", ktrace_file_strerror(err));
	ktrace_store(&ktrace_file_is_on, false);
}

int ktrace_file_fd(void)
{
	return *open_path ? file.output.fd : -1;
}

const char *ktrace_file_strerror(int error)
{
	if (error == -EEXIST)
		return "the file exists, and is not a trace";
	if (error == -EMLINK)
		return "too many older traces stand beside it";
	if (error == -EWOULDBLOCK)
		return "another program is writing to the file";
	return error == -EPERM && ktrace_is_sealed() ? "tracing has been sealed" : strerror(-error);
}

int ktrace_file_set(const char *path)
{
	struct ktrace_locked locked = ktrace_lock();
	int err = ktrace_is_sealed() ? -EPERM : ktrace_file_name(path ? path : "");

	ktrace_unlock(locked);
	return err;
}

int ktrace_file_enable(int enable)
{
	struct ktrace_locked locked = ktrace_lock();
	int err = 0;

	if (enable)
		err = ktrace_is_sealed() ? -EPERM : ktrace_attach_if_none();
	if (!err)
		err = ktrace_file_switch(enable);
	ktrace_backends_reroute();
	ktrace_unlock(locked);
	return err;
}

int ktrace_file_flush(void)
{
	struct ktrace_locked locked = ktrace_lock();
	int err = ktrace_is_sealed() ? -EPERM : flush(true);

	ktrace_unlock(locked);
	return err;
}

int ktrace_file_status(char *path, size_t room)
{
	struct ktrace_locked locked = ktrace_lock();
	int status = ktrace_file_is_on && !file.progress->paused;

	if (*open_path && file.progress->error)
		status = file.progress->error;
	if (path && (*open_path || *chosen_path))
		snprintf(path, room, "%s", *open_path ? open_path : chosen_path);
	else if (path)
		snprintf(path, room, "trace-%u",
			 ktrace_is_sealed() ? ktrace_fork_page->pid : (unsigned int)getpid());
	ktrace_unlock(locked);
	return status;
}
