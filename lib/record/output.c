// SPDX-License-Identifier: MIT
#include <liburing.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/host.h"
#include "output.h"

#define MAX_QUEUED (16U << 20)
#define ASK_EVERY_MS 100
/* A write to a pipe may complete only once all of it is taken, which hides a slow reader's progress. */
#define MAX_PIPE_WRITE (64U << 10)

void ktrace_output_init(struct ktrace_output *output, int fd)
{
	*output = (struct ktrace_output){ .fd = fd, .ring = malloc(sizeof(*output->ring)) };
	if (output->ring && io_uring_queue_init(2, output->ring, 0)) {
		free(output->ring);
		output->ring = NULL;
	}
}

static void give_up_ring(struct ktrace_output *output)
{
	if (output->ring)
		io_uring_queue_exit(output->ring);
	free(output->ring);
	output->ring = NULL;
	output->in_flight = false;
}

static void note_stall(struct ktrace_output *output)
{
	__u64 now = ktrace_host_time(CLOCK_MONOTONIC);

	output->stalled_since = output->stalled_since ?: now;
	if (output->gives_up && output->gives_up(output->context, now - output->stalled_since))
		output->error = KTRACE_OUTPUT_BLOCKED;
}

static void note_sent(struct ktrace_output *output, size_t length)
{
	output->sent += length;
	output->stalled_since = 0;
}

/* False if nothing can be written yet. A pipe that has room takes PIPE_BUF bytes without blocking. */
static bool write_plainly(struct ktrace_output *output, bool wait)
{
	struct pollfd room = { .fd = output->fd, .events = POLLOUT };
	size_t length = output->sending.length - output->sent;
	ssize_t n;

	if (poll(&room, 1, wait ? ASK_EVERY_MS : 0) <= 0)
		return false;
	if (lseek(output->fd, 0, SEEK_CUR) < 0)
		length = ktrace_min(length, PIPE_BUF);
	n = write(output->fd, output->sending.data + output->sent, length);
	if (n > 0)
		note_sent(output, n);
	else if (!n || (errno != EINTR && errno != EAGAIN))
		output->error = n ? -errno : -ENOSPC;
	return n > 0 || output->error;
}

/*
 * io_uring leaves the file's position behind when a write fails midway, as on a full disk, and the
 * next would land on top of it. So the position is moved by hand. For a pipe it is -1.
 */
static void submit(struct ktrace_output *output)
{
	size_t length = output->sending.length - output->sent;

	output->position = lseek(output->fd, 0, SEEK_CUR);
	if (output->position < 0)
		length = ktrace_min(length, MAX_PIPE_WRITE);
	io_uring_prep_write(io_uring_get_sqe(output->ring), output->fd,
			    output->sending.data + output->sent, length, output->position);
	output->in_flight = io_uring_submit(output->ring) == 1;
	if (!output->in_flight)
		give_up_ring(output);
}

/* False if the write is still going. After a failure, a plain write succeeds or tells the cause. */
static bool reap(struct ktrace_output *output, bool wait)
{
	struct pollfd completion = { .fd = output->ring->ring_fd, .events = POLLIN };
	struct io_uring_cqe *done;
	int result;

	if (wait)
		poll(&completion, 1, ASK_EVERY_MS);
	result = io_uring_peek_cqe(output->ring, &done);
	if (result == -EAGAIN || result == -EINTR)
		return false;
	if (result) {
		output->error = result;
		return true;
	}
	result = done->res;
	io_uring_cqe_seen(output->ring, done);
	output->in_flight = false;
	if (result <= 0) {
		give_up_ring(output);
		return true;
	}
	note_sent(output, result);
	if (output->position >= 0 && lseek(output->fd, output->position + result, SEEK_SET) < 0)
		output->error = -errno;
	return true;
}

static int advance(struct ktrace_output *output, bool to_the_end)
{
	while (!output->error) {
		bool wait = to_the_end || output->queued.length > MAX_QUEUED, moved = true;
		struct ktrace_buffer spare = output->sending;

		if (output->in_flight) {
			moved = reap(output, wait);
		} else if (output->sent < output->sending.length) {
			if (output->ring)
				submit(output);
			else
				moved = write_plainly(output, wait);
		} else if (output->queued.length) {
			output->sending = output->queued;
			output->sent = 0;
			output->queued = spare;
			output->queued.length = 0;
		} else {
			break;
		}
		if (!moved && !wait)
			break;
		if (!moved)
			note_stall(output);
	}
	return output->error;
}

int ktrace_output_pump(struct ktrace_output *output)
{
	return advance(output, false);
}

int ktrace_output_drain(struct ktrace_output *output)
{
	return advance(output, true);
}

void ktrace_output_clear(struct ktrace_output *output)
{
	while (output->in_flight && !output->error) {
		if (!reap(output, true))
			note_stall(output);
	}
	/* The kernel cancels a write that was given up in its own time, and may read these till then. */
	if (output->in_flight)
		output->sending = (struct ktrace_buffer){ 0 };
	give_up_ring(output);
	ktrace_buffer_clear(&output->queued);
	ktrace_buffer_clear(&output->sending);
}
