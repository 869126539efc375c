// SPDX-License-Identifier: MIT
#include <liburing.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "output.h"

#define MAX_QUEUED (16U << 20)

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

static void write_plainly(struct ktrace_output *output)
{
	ssize_t n = write(output->fd, output->sending.data + output->sent,
			  output->sending.length - output->sent);

	if (n > 0)
		output->sent += n;
	else if (n && errno == EAGAIN)
		poll(&(struct pollfd){ .fd = output->fd, .events = POLLOUT }, 1, -1);
	else if (!n || errno != EINTR)
		output->error = n ? -errno : -ENOSPC;
}

/*
 * io_uring leaves the file's position behind when a write fails midway, as on a full disk, and the
 * next would land on top of it. So the position is moved by hand. For a pipe it is -1.
 */
static void submit(struct ktrace_output *output)
{
	output->position = lseek(output->fd, 0, SEEK_CUR);
	io_uring_prep_write(io_uring_get_sqe(output->ring), output->fd,
			    output->sending.data + output->sent,
			    output->sending.length - output->sent, output->position);
	output->in_flight = io_uring_submit(output->ring) == 1;
	if (!output->in_flight)
		give_up_ring(output);
}

/* False if the write is still going. After a failure, a plain write succeeds or tells the cause. */
static bool reap(struct ktrace_output *output, bool wait)
{
	struct io_uring_cqe *done;
	int result = wait ? io_uring_wait_cqe(output->ring, &done) :
			    io_uring_peek_cqe(output->ring, &done);

	if (result == -EAGAIN || result == -EINTR)
		return wait;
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
	output->sent += result;
	if (output->position >= 0 && lseek(output->fd, output->position + result, SEEK_SET) < 0)
		output->error = -errno;
	return true;
}

static int advance(struct ktrace_output *output, bool to_the_end)
{
	while (!output->error) {
		struct ktrace_buffer spare = output->sending;

		if (output->in_flight) {
			if (!reap(output, to_the_end || output->queued.length > MAX_QUEUED))
				break;
		} else if (output->sent < output->sending.length) {
			if (output->ring)
				submit(output);
			else
				write_plainly(output);
		} else if (output->queued.length) {
			output->sending = output->queued;
			output->sent = 0;
			output->queued = spare;
			output->queued.length = 0;
		} else {
			break;
		}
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
	while (output->in_flight && !output->error)
		reap(output, true);
	give_up_ring(output);
	ktrace_buffer_clear(&output->queued);
	ktrace_buffer_clear(&output->sending);
}
