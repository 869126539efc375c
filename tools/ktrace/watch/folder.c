// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "common/host.h"
#include "util/hash.h"
#include "watch.h"

#define INDEX "incidents.jsonl"
#define NEW_INDEX "." INDEX ".new"
/* Its time of modification is .handled, which can be set on a full disk too. */
#define LOCK ".lock"
#define NAME_PATTERN "[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]T*Z-*.ktrace"
#define FILE_MODE 0640
#define SENT_MODE 0440
#define MAX_INCIDENTS 10000
/* So many incidents may make way for a new one on a full disk. */
#define MAX_SACRIFICES 4

struct owner {
	char *name;
	__u64 size;
	__u64 until;
	size_t count;
	__u64 command; /* a hash, for a VM without a name; or 0 */
	bool is_running;

	/* As weigh_owners() last found */
	struct owner *group; /* itself, or the first of its command that has ended too */
	__u64 held; /* by the group that it heads */
};

struct incident {
	struct owner *owner;
	char *file;
	char *line; /* NULL for a file that the index has lost */
	__u64 size; /* with the line */
	__u64 on_disk; /* what removing the file frees */
	__u64 time;
	bool is_unsent;
};

static struct owner *find_owner(const struct watch_folder *folder, const char *name)
{
	size_t i;

	for (i = 0; i < folder->owners.count; i++) {
		struct owner *owner = folder->owners.items[i];

		if (!strcmp(owner->name, name))
			return owner;
	}
	return NULL;
}

/* The index has each name as JSON can hold it. */
static struct owner *find_vm(const struct watch_folder *folder, const char *instance)
{
	json_t *name = cli_json_text(instance);
	struct owner *owner = find_owner(folder, json_string_value(name));

	json_decref(name);
	return owner;
}

static void free_owner(void *item)
{
	struct owner *owner = item;

	free(owner->name);
	free(owner);
}

static void free_incident(void *item)
{
	struct incident *incident = item;

	free(incident->file);
	free(incident->line);
	free(incident);
}

static const char *text_of(const json_t *line, const char *key)
{
	return json_string_value(json_object_get(line, key)) ?: "";
}

static __u64 number_of(const json_t *line, const char *key)
{
	return json_integer_value(json_object_get(line, key));
}

static __u64 modified(const struct stat *status)
{
	return status->st_mtim.tv_sec * WATCH_SECOND + status->st_mtim.tv_nsec;
}

static char *line_text(const json_t *line)
{
	char *json = cli_need(json_dumps(line, JSON_COMPACT | JSON_ENSURE_ASCII));
	char *text = cli_format("%s\n", json);

	free(json);
	return text;
}

/* @line may be NULL. */
static void enter(struct watch_folder *folder, const char *file, const json_t *line)
{
	struct owner *owner = find_owner(folder, text_of(line, "instance"));
	const char *command = text_of(line, "command");
	struct incident *incident;
	struct stat status;

	if (fstatat(folder->fd, file, &status, AT_SYMLINK_NOFOLLOW) || !S_ISREG(status.st_mode))
		return;
	if (!owner) {
		owner = analysis_new(struct owner);
		owner->name = cli_need(strdup(text_of(line, "instance")));
		owner->command = ktrace_hash_bytes(0, command, strlen(command));
		analysis_array_add(&folder->owners, owner);
	}
	incident = analysis_new(struct incident);
	incident->owner = owner;
	incident->file = cli_need(strdup(file));
	incident->line = line ? line_text(line) : NULL;
	incident->size = status.st_size + (line ? strlen(incident->line) : 0);
	incident->on_disk = status.st_blocks * S_BLKSIZE;
	incident->time = ktrace_min(modified(&status), number_of(line, "realtime") ?: UINT64_MAX);
	incident->is_unsent = folder->is_pushed && status.st_mode & S_IWUSR;
	folder->nr_unsent += incident->is_unsent;
	analysis_array_add(&folder->incidents, incident);
	owner->until = ktrace_max(owner->until, number_of(line, "until"));
	owner->size += incident->size;
	owner->count++;
	folder->size += incident->size;
}

static void take_out(struct ktrace_array *array, const void *item)
{
	size_t kept = 0, i;

	for (i = 0; i < array->count; i++) {
		if (array->items[i] != item)
			array->items[kept++] = array->items[i];
	}
	array->count = kept;
}

static void discard(struct watch_folder *folder, struct incident *incident)
{
	struct owner *owner = incident->owner;

	if (unlinkat(folder->fd, incident->file, 0) && errno != ENOENT)
		cli_warn("cannot remove %s/%s: %m", folder->path, incident->file);
	if (incident->is_unsent)
		cli_warn("%s had to make room before it could be pushed", incident->file);
	folder->nr_unsent -= incident->is_unsent;
	folder->size -= incident->size;
	owner->size -= incident->size;
	take_out(&folder->incidents, incident);
	free_incident(incident);
	folder->is_stale = true;
	if (!--owner->count) {
		take_out(&folder->owners, owner);
		free_owner(owner);
	}
}

/* Finds what each group would hold, once @name has @size more. */
static void weigh_owners(struct watch_folder *folder, const char *name, __u64 size)
{
	const struct owner *newcomer = find_owner(folder, name);
	struct ktrace_map ended = { 0 };
	size_t i;

	for (i = 0; i < folder->owners.count; i++) {
		struct owner *owner = folder->owners.items[i];

		owner->group = owner;
		owner->held = 0;
		if (owner->command && !owner->is_running) {
			owner->group = ktrace_map_get(&ended, owner->command) ?: owner;
			analysis_map_set(&ended, owner->command, owner->group);
		}
		owner->group->held += owner->size + (owner == newcomer ? size : 0);
	}
	ktrace_map_clear(&ended, NULL);
}

/* The oldest incident of the group that would hold most. NULL for none. */
static struct incident *choose_victim(struct watch_folder *folder, const char *name, __u64 size)
{
	struct incident *victim = NULL;
	size_t i;

	weigh_owners(folder, name, size);
	for (i = 0; i < folder->incidents.count; i++) {
		struct incident *incident = folder->incidents.items[i];

		if (!victim || incident->owner->group->held > victim->owner->group->held)
			victim = incident;
	}
	return victim;
}

static void make_room(struct watch_folder *folder, const char *name, __u64 size)
{
	while (folder->incidents.count &&
	       (folder->size + size > folder->max_size || folder->incidents.count > MAX_INCIDENTS))
		discard(folder, choose_victim(folder, name, size));
}

/*
 * On a full disk, frees @needed bytes with the oldest incidents of the group that holds most, or else
 * removes none. Whoever fills the disk, each group keeps its latest incident.
 */
static bool sacrifice(struct watch_folder *folder, const char *name, __u64 size, __u64 needed)
{
	const struct incident *oldest = choose_victim(folder, name, size);
	struct incident *victims[MAX_SACRIFICES + 1];
	size_t found = 0, count = 0, i;
	__u64 freed = 0;

	for (i = 0; i < folder->incidents.count && found <= MAX_SACRIFICES; i++) {
		struct incident *incident = folder->incidents.items[i];

		if (incident->owner->group == oldest->owner->group)
			victims[found++] = incident;
	}
	while (freed < needed && count + 1 < found)
		freed += victims[count++]->on_disk;
	if (freed < needed)
		return false;
	for (i = 0; i < count; i++)
		discard(folder, victims[i]);
	return true;
}

static int create(const struct watch_folder *folder, const char *name, int flags)
{
	return openat(folder->fd, name, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC | flags,
		      FILE_MODE);
}

/* After a failure the old index stays, and the next call tries again. */
static void renew_index(struct watch_folder *folder)
{
	int fd = folder->is_stale ? create(folder, NEW_INDEX, O_TRUNC) : -1;
	FILE *out;
	size_t i;

	if (fd < 0)
		return;
	out = cli_need(fdopen(fd, "w"));
	for (i = 0; i < folder->incidents.count; i++)
		fputs(((struct incident *)folder->incidents.items[i])->line ?: "", out);
	folder->is_stale = fflush(out) || ferror(out) ||
			   renameat(folder->fd, NEW_INDEX, folder->fd, INDEX);
	fclose(out);
	unlinkat(folder->fd, NEW_INDEX, 0);
}

static int append_line(const struct watch_folder *folder, const char *text)
{
	int fd = create(folder, INDEX, O_APPEND), error = 0;
	ssize_t written;
	off_t end;

	if (fd < 0)
		return -errno;
	end = lseek(fd, 0, SEEK_END);
	written = write(fd, text, strlen(text));
	if (written < 0)
		error = -errno;
	else if ((size_t)written < strlen(text))
		error = ftruncate(fd, end) ? -errno : -ENOSPC;
	close(fd);
	return error;
}

static int copy_file(const struct watch_folder *folder, const char *name, int from, off_t size,
		     off_t *copied)
{
	int fd = create(folder, name, O_TRUNC), error = 0;

	*copied = 0;
	if (fd < 0)
		return -errno;
	while (!error && *copied < size) {
		if (sendfile(fd, from, copied, size - *copied) < 0)
			error = -errno;
	}
	return close(fd) ? -errno : error;
}

static int store(struct watch_folder *folder, const char *file, const char *text, int fd,
		 off_t size, off_t *copied)
{
	char *hidden = cli_format(".%s", file);
	int error;

	renew_index(folder);
	error = copy_file(folder, hidden, fd, size, copied);
	if (!error && linkat(folder->fd, hidden, folder->fd, file, 0))
		error = -errno;
	if (!error) {
		error = append_line(folder, text);
		if (error)
			unlinkat(folder->fd, file, 0);
	}
	unlinkat(folder->fd, hidden, 0);
	free(hidden);
	return error;
}

/* The VM's name is traced text, so only its plainest characters go into the file's. */
static char *name_file(const struct watch_folder *folder, const json_t *line)
{
	__u64 realtime = number_of(line, "realtime");
	char date[32], name[48], *at, *file = NULL;
	struct tm parts;

	snprintf(name, sizeof(name), "%s", text_of(line, "instance"));
	for (at = name; *at; at++) {
		if (!isalnum((unsigned char)*at) && *at != '-')
			*at = '_';
	}
	gmtime_r(&(time_t){ (time_t)(realtime / WATCH_SECOND) }, &parts);
	strftime(date, sizeof(date), "%Y%m%dT%H%M%S", &parts);
	do {
		free(file);
		file = cli_format("%s.%09lluZ-%s.ktrace", date, realtime++ % WATCH_SECOND, name);
	} while (!faccessat(folder->fd, file, F_OK, 0));
	return file;
}

int watch_folder_add(struct watch_folder *folder, int fd, json_t *line)
{
	const char *name = text_of(line, "instance");
	char *file = name_file(folder, line), *text;
	off_t size = lseek(fd, 0, SEEK_END), copied;
	int error;

	json_object_set_new(line, "file", json_string(file));
	text = line_text(line);
	make_room(folder, name, size + strlen(text));
	error = store(folder, file, text, fd, size, &copied);
	/* How far the copy came tells the room, also under a quota. If all fitted, the line did not. */
	if (watch_is_disk_full(error) && sacrifice(folder, name, size, size - copied ?: 1))
		error = store(folder, file, text, fd, size, &copied);
	if (!error)
		enter(folder, file, line);
	free(text);
	free(file);
	return error;
}

void watch_folder_tend(struct watch_folder *folder, __u64 handled)
{
	const struct timespec time = { (time_t)(handled / WATCH_SECOND),
				       (long)(handled % WATCH_SECOND) };
	__u64 now = ktrace_host_time(CLOCK_REALTIME);
	size_t i;

	for (i = folder->incidents.count; i--;) {
		struct incident *incident = folder->incidents.items[i];

		if (!incident->is_unsent && analysis_elapsed(incident->time, now) > folder->max_age)
			discard(folder, incident);
	}
	make_room(folder, "", 0);
	renew_index(folder);
	futimens(folder->lock, (struct timespec[]){ time, time });
}

void watch_folder_set_running(struct watch_folder *folder, const char *instance, bool is_running)
{
	struct owner *owner = find_vm(folder, instance);

	if (owner)
		owner->is_running = is_running;
}

__u64 watch_folder_last(const struct watch_folder *folder, const char *instance)
{
	const struct owner *owner = find_vm(folder, instance);

	return owner ? owner->until : 0;
}

const char *watch_folder_next_unsent(const struct watch_folder *folder, const char *file)
{
	const char *first = NULL, *next = NULL;
	size_t i;

	for (i = 0; i < folder->incidents.count; i++) {
		const struct incident *incident = folder->incidents.items[i];
		const char **least = strcmp(incident->file, file) > 0 ? &next : &first;

		if (incident->is_unsent && (!*least || strcmp(incident->file, *least) < 0))
			*least = incident->file;
	}
	return next ?: first;
}

void watch_folder_mark_sent(struct watch_folder *folder, const char *file)
{
	size_t i;

	for (i = 0; i < folder->incidents.count; i++) {
		struct incident *incident = folder->incidents.items[i];

		if (!incident->is_unsent || strcmp(incident->file, file) != 0)
			continue;
		/* Unmarked, it is sent again after a restart, and still counts once. */
		(void)!fchmodat(folder->fd, file, SENT_MODE, AT_SYMLINK_NOFOLLOW);
		incident->is_unsent = false;
		folder->nr_unsent--;
	}
}

static bool is_own_name(const char *name)
{
	return !fnmatch(NAME_PATTERN, name, FNM_PATHNAME);
}

/* Puts the name of each file that it enters into @known. */
static int read_index(struct watch_folder *folder, json_t *known)
{
	int fd = openat(folder->fd, INDEX, O_RDONLY | O_CLOEXEC);
	char *text = NULL;
	size_t room;
	FILE *in;

	if (fd < 0)
		return errno == ENOENT ? 0 :
					 cli_error("cannot read %s/" INDEX ": %m", folder->path);
	in = cli_need(fdopen(fd, "r"));
	while (getline(&text, &room, in) > 0) {
		json_t *line = json_loads(text + strcspn(text, "{"), 0, NULL);
		const char *file = text_of(line, "file");

		if (is_own_name(file) && !json_object_get(known, file)) {
			json_object_set_new(known, file, json_true());
			enter(folder, file, line);
		}
		json_decref(line);
	}
	free(text);
	fclose(in);
	return 0;
}

/* Hidden names sort first, so a file that was never entered in the index is gone by its turn. */
static void read_files(struct watch_folder *folder, const json_t *known)
{
	struct dirent **entries = NULL;
	int count = scandirat(folder->fd, ".", &entries, NULL, alphasort), i;

	for (i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;

		if (*name == '.' && is_own_name(name + 1)) {
			if (!json_object_get(known, name + 1))
				unlinkat(folder->fd, name + 1, 0);
			unlinkat(folder->fd, name, 0);
		} else if (is_own_name(name) && !json_object_get(known, name)) {
			enter(folder, name, NULL);
		}
		free(entries[i]);
	}
	free(entries);
}

int watch_folder_open(struct watch_folder *folder)
{
	struct stat status;
	json_t *known;
	int result;

	folder->lock = -1;
	folder->fd = mkdir(folder->path, 0750) && errno != EEXIST ?
			     -1 :
			     open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder->fd >= 0)
		folder->lock = create(folder, LOCK, 0);
	if (folder->lock < 0 || fstat(folder->lock, &status))
		return cli_error("cannot keep incidents in %s: %m", folder->path);
	if (flock(folder->lock, LOCK_EX | LOCK_NB))
		return cli_error("cannot keep incidents in %s: %s", folder->path,
				 errno == EWOULDBLOCK ? "another ktrace watch is using it" :
							strerror(errno));
	folder->handled = ktrace_min(modified(&status), ktrace_host_time(CLOCK_REALTIME));
	known = cli_need(json_object());
	result = read_index(folder, known);
	if (!result) {
		read_files(folder, known);
		folder->is_stale = true;
		watch_folder_tend(folder, folder->handled);
	}
	json_decref(known);
	return result;
}

void watch_folder_close(struct watch_folder *folder)
{
	ktrace_array_clear(&folder->incidents, free_incident);
	ktrace_array_clear(&folder->owners, free_owner);
	if (folder->lock >= 0)
		close(folder->lock);
	if (folder->fd >= 0)
		close(folder->fd);
}
