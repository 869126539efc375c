// SPDX-License-Identifier: MIT
/* Reads guests' buffers while they run, and puts their events on the host's clock. */
#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "live_state.h"
#include "read/guest/guest.h"

#define MAX_GUESTS 256
#define MAX_VMMS 1024
/* A guest can fill a ring with records that have no place as fast as they are read. */
#define MAX_BATCH (1U << 20)
/* The smallest ring holds about this many records, which sets the pace of polls. */
#define FULL_BATCH 2048
/* How long a vCPU may be off its CPU between stamping a record and finishing it. */
#define PATIENCE_NS 2000000000ULL

struct live_guest {
	struct ktrace_guest guest;
	int fd; /* -1 until the file is there */
	__u32 first_stream;
	__u64 copies; /* its buffer's, when the kernel's events were last brought up to date for it */
	const char *problem; /* why it is not being read yet */
	bool is_foreign; /* a VMM made it, in the recorder's folder */
	bool has_failed;
	bool was_late;
};

static void warn(const struct ktrace_kernel_live *live, const char *path, const char *problem)
{
	char message[PATH_MAX + 256];

	snprintf(message, sizeof(message), "%s: %s", path, problem);
	live->config.warn(live->config.context, message);
}

static int add_guest(struct ktrace_kernel_live *live, const char *path, bool is_foreign)
{
	struct live_guest *self;
	size_t i;

	for (i = 0; i < live->guests.count; i++) {
		if (!strcmp(((struct live_guest *)live->guests.items[i])->guest.path, path))
			return 0;
	}
	if (i == MAX_GUESTS)
		return 0;
	path = ktrace_catalog_string(live->decoder.catalog, path, PATH_MAX);
	self = path ? calloc(1, sizeof(*self)) : NULL;
	if (!self || ktrace_array_add(&live->guests, self)) {
		free(self);
		return -ENOMEM;
	}
	self->guest = (struct ktrace_guest){
		.catalog = live->decoder.catalog,
		.path = strdup(path), /* it outlives the catalog, for the last warnings */
		.elf = live->config.guest_elf,
		.warn = live->config.warn,
		.context = live->config.context,
	};
	self->fd = -1;
	self->is_foreign = is_foreign;
	if (self->guest.path)
		return 0;
	free(live->guests.items[--live->guests.count]);
	return -ENOMEM;
}

int ktrace_kernel_find_guests(struct ktrace_kernel_live *live)
{
	DIR *dir = live->config.guest_dir ? opendir(live->config.guest_dir) : NULL;
	const struct dirent *entry;
	char path[PATH_MAX];
	int error = 0;
	size_t i;

	for (i = 0; !error && i < live->config.nr_guests; i++)
		error = add_guest(live, live->config.guests[i], false);
	while (!error && dir && (entry = readdir(dir))) {
		if (entry->d_name[strspn(entry->d_name, "0123456789")])
			continue;
		snprintf(path, sizeof(path), "%s/%s", live->config.guest_dir, entry->d_name);
		error = add_guest(live, path, true);
	}
	if (dir)
		closedir(dir);
	return error;
}

static bool has_mapped(__u32 pid, const char *path)
{
	char name[32], *line = NULL;
	bool found = false;
	size_t room = 0;
	FILE *maps;

	snprintf(name, sizeof(name), "/proc/%u/maps", pid);
	maps = fopen(name, "re");
	while (maps && !found && getline(&line, &room, maps) > 0) {
		const char *file = strchr(line, '/');

		line[strcspn(line, "\n")] = '\0';
		found = file && !strcmp(file, path);
	}
	free(line);
	if (maps)
		fclose(maps);
	return found;
}

/* Only a VMM that has begun to run has set its buffer up; before, the file may be an old one. */
static __u32 find_vmm(const struct ktrace_kernel_live *live, const struct live_guest *self)
{
	__u32 pids[MAX_VMMS], pid = 0;
	size_t count = ktrace_vcpus_pids(&live->vcpus, pids, MAX_VMMS), i;
	char *path = realpath(self->guest.path, NULL);

	for (i = 0; path && !pid && i < count; i++)
		pid = has_mapped(pids[i], path) ? pids[i] : 0;
	free(path);
	if (pid)
		return pid;
	pid = ktrace_guest_pick_vmm(self->guest.path, pids, count);
	/* A VMM that is still there, and has not mapped the file, may be somebody else's. */
	return pid && (self->is_foreign || kill((pid_t)pid, 0)) ? pid : 0;
}

/* Returns NULL once the guest can be read, and else why not. */
static const char *attach(struct ktrace_kernel_live *live, struct live_guest *self)
{
	struct ktrace_guest *guest = &self->guest;
	struct stat status;
	int error;

	if (self->fd < 0)
		self->fd = open(guest->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY |
						     (self->is_foreign ? O_NOFOLLOW : 0));
	if (self->fd < 0 || fstat(self->fd, &status))
		return strerror(errno);
	if (!S_ISREG(status.st_mode))
		return "not a regular file";
	error = ktrace_guest_open(guest, self->fd, 0);
	if (error)
		return error == -EAGAIN ? "no guest set up a trace buffer at its start" :
					  "not a guest's trace buffer, or a damaged one";
	guest->pid = ktrace_kernel_catch_up(live, ktrace_kernel_sample(live)) ?
			     0 :
			     find_vmm(live, self);
	if (!guest->pid) {
		ktrace_guest_close(guest);
		return "no VMM that was recorded has it mapped";
	}
	error = ktrace_guest_name_functions(guest);
	if (error)
		warn(live, guest->elf ?: guest->path, ktrace_guest_elf_problem(error));
	self->first_stream = KTRACE_STREAM_FIRST_GUEST + live->nr_guest_streams;
	live->nr_guest_streams += guest->nr_rings;
	return NULL;
}

static __u64 try_place(struct ktrace_kernel_live *live, const struct ktrace_vcpu *vcpu,
		       const struct ktrace_guest_ring *ring, struct ktrace_vcpu_cursor *cursor)
{
	*cursor = ring->cursor;
	return vcpu ? ktrace_vcpu_place(&live->vcpus, vcpu, ring->tsc, cursor) : UINT64_MAX;
}

/*
 * A record may be newer than the kernel's events so far, and under an offset that they have not
 * told of yet. So unless it fits as it is, those are brought up to date first. Where the TSC pauses,
 * even a fit proves nothing if the record was copied after them: an exit may have been under way.
 */
static int place(struct ktrace_kernel_live *live, struct live_guest *self, __u32 index,
		 struct ktrace_vcpu_cursor *cursor)
{
	struct ktrace_guest *guest = &self->guest;
	const struct ktrace_vcpu *vcpu = ktrace_vcpus_find(&live->vcpus, guest->pid, index);
	__u64 copies = ktrace_guest_buffer_copies(guest->buffer);
	__u64 misfit = try_place(live, vcpu, &guest->rings[index], cursor);
	int error;

	if (misfit || cursor->time > live->now || (vcpu->tsc_pauses && copies != self->copies)) {
		self->copies = copies;
		error = ktrace_kernel_catch_up(live, ktrace_kernel_sample(live));
		if (error)
			return error;
		vcpu = ktrace_vcpus_find(&live->vcpus, guest->pid, index);
		misfit = try_place(live, vcpu, &guest->rings[index], cursor);
	}
	if (misfit <= KTRACE_VCPU_MAX_MISFIT && cursor->time <= live->now + KTRACE_VCPU_MAX_MISFIT)
		return 1;
	guest->rings[index].cursor.misses++;
	return 0;
}

static int pass_on(struct ktrace_kernel_live *live, struct live_guest *self, __u32 index)
{
	struct ktrace_guest *guest = &self->guest;
	__u64 time = guest->rings[index].cursor.time;
	int error = 0;

	if (time >= live->began && time < live->watermark) {
		self->was_late = true;
		ktrace_guest_drop(guest, index);
	}
	while (!error && guest->rings[index].event) {
		const struct ktrace_read_event *event = ktrace_guest_take(
			guest, index, ktrace_vcpus_find(&live->vcpus, guest->pid, index));

		if (!event)
			return -ENOMEM;
		if (event->ts >= live->began)
			error = ktrace_encoder_put(live->encoder, self->first_stream + index,
						   event);
	}
	return error;
}

/* Returns how many records it has dealt with, or a negative errno. */
static int collect_ring(struct ktrace_kernel_live *live, struct live_guest *self, __u32 index,
			__u64 horizon)
{
	struct ktrace_guest *guest = &self->guest;
	struct ktrace_vcpu_cursor cursor;
	unsigned int count;
	int result = 0;

	for (count = 0; result >= 0 && count < MAX_BATCH; count++) {
		result = ktrace_guest_fetch(guest, index);
		/* A guest's buffer cannot end the recording. */
		if (result < 0) {
			warn(live, guest->path, strerror(-result));
			self->has_failed = true;
		}
		if (result <= 0)
			return (int)count;
		result = place(live, self, index, &cursor);
		if (!result)
			ktrace_guest_drop(guest, index);
		if (result <= 0)
			continue;
		if (cursor.time > horizon)
			break;
		guest->rings[index].cursor = cursor;
		result = pass_on(live, self, index);
	}
	return result < 0 ? result : (int)count;
}

int ktrace_kernel_collect_guests(struct ktrace_kernel_live *live, double *fill)
{
	__u64 horizon = live->now;
	int result = 0;
	__u32 ring;
	size_t i;

	for (i = 0; result >= 0 && i < live->guests.count; i++) {
		struct live_guest *self = live->guests.items[i];

		if (!self->guest.buffer)
			self->problem = attach(live, self);
		for (ring = 0; result >= 0 && !self->has_failed && ring < self->guest.nr_rings;
		     ring++) {
			result = collect_ring(live, self, ring, horizon);
			if ((double)result / FULL_BATCH > *fill)
				*fill = (double)ktrace_min(result, FULL_BATCH) / FULL_BATCH;
		}
	}
	return result < 0 ? result : 0;
}

__u64 ktrace_kernel_guests_hold(const struct ktrace_kernel_live *live)
{
	__u64 hold = UINT64_MAX;
	__u32 ring;
	size_t i;

	for (i = 0; i < live->guests.count; i++) {
		const struct ktrace_guest *guest =
			&((struct live_guest *)live->guests.items[i])->guest;

		for (ring = 0; ring < guest->nr_rings; ring++)
			hold = ktrace_min(hold, guest->rings[ring].cursor.time);
	}
	return ktrace_max(hold, live->now - ktrace_min(live->now, PATIENCE_NS));
}

void ktrace_kernel_close_guests(struct ktrace_kernel_live *live)
{
	size_t i;

	for (i = 0; i < live->guests.count; i++) {
		struct live_guest *self = live->guests.items[i];

		if (self->was_late)
			warn(live, self->guest.path,
			     "some events came too late to record; 'ktrace merge' adds a dump afterwards");
		if (self->guest.buffer)
			ktrace_guest_sum_up(&self->guest);
		else if (self->problem)
			warn(live, self->guest.path, self->problem);
		ktrace_guest_close(&self->guest);
		if (self->fd >= 0)
			close(self->fd);
		free((void *)self->guest.path);
	}
	ktrace_array_clear(&live->guests, free);
}
