/* SPDX-License-Identifier: MIT */
/* The device of ports.h. A vCPU's thread takes requests, and a worker thread serves them. */
#ifndef VMM_DEVICE_H
#define VMM_DEVICE_H

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "options.h"

struct request {
	uint32_t id;
	uint32_t value;
};

struct device {
	const struct options *options;
	pthread_t worker;
	/* The request is the worker's from a post of submitted until it posts completed. */
	struct request request;
	sem_t submitted;
	sem_t completed;
	bool busy;
	uint32_t served;
	atomic_bool draining;
};

void device_start(struct device *device, const struct options *options);
/* From any thread: offer the guest no further request. */
void device_drain(struct device *device);
/* Once the guest has halted. */
void device_stop(struct device *device);

uint32_t device_read(struct device *device, uint16_t port);
void device_write(struct device *device, uint16_t port, uint32_t value);

#endif /* VMM_DEVICE_H */
