// SPDX-License-Identifier: MIT
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include <ktrace.h>

#include "device.h"
#include "ports.h"

KTRACE_CATEGORY(Device, KTRACE_ON);

static void sleep_ms(uint32_t ms)
{
	struct timespec left = { .tv_sec = ms / 1000, .tv_nsec = ms % 1000 * 1000000 };

	if (ms)
		TEMP_FAILURE_RETRY(nanosleep(&left, &left));
}

static void delay_if_chosen(const struct device *device, enum stage stage)
{
	const struct options *options = device->options;

	if (options->delay_stage == stage && options->delay_request == device->request.id)
		sleep_ms(options->delay_ms);
}

static void serve(struct device *device, struct request *request)
{
	uint32_t square = request->value * request->value;

	KTRACE_SCOPE(Device, "serve", KTRACE_ARG("id", request->id));
	KTRACE_FLOW_STEP(Device, "picked_up", request);
	delay_if_chosen(device, STAGE_WORKER);
	KTRACE_PRINT(Device, "%u squared is %u", request->value, square);
	request->value = square;
	KTRACE_FLOW_STEP(Device, "served", request);
}

static void *worker_main(void *argument)
{
	struct device *device = argument;

	pthread_setname_np(pthread_self(), "worker");
	for (;;) {
		TEMP_FAILURE_RETRY(sem_wait(&device->submitted));
		if (!device->busy)
			return NULL;
		serve(device, &device->request);
		sem_post(&device->completed);
	}
}

/* The request's address is its flow's ID, which is free again once that flow has ended. */
static uint32_t begin_request(struct device *device)
{
	struct request *request = &device->request;

	if (device->draining || device->served == device->options->requests)
		return 0;
	sleep_ms(device->options->interval_ms);
	request->id = device->served + 1;
	KTRACE_FLOW_BEGIN(Device, "request", request, KTRACE_ARG("id", request->id));
	return request->id;
}

static void submit_request(struct device *device, uint32_t value)
{
	KTRACE_FLOW_STEP(Device, "kicked", &device->request);
	delay_if_chosen(device, STAGE_HANDLER);
	device->request.value = value;
	device->busy = true;
	KTRACE_COUNTER(Device, "inflight", KTRACE_ARG("requests", 1));
	KTRACE_FLOW_STEP(Device, "queued", &device->request);
	sem_post(&device->submitted);
}

static uint32_t end_request(struct device *device)
{
	TEMP_FAILURE_RETRY(sem_wait(&device->completed));
	device->busy = false;
	device->served++;
	KTRACE_COUNTER(Device, "inflight", KTRACE_ARG("requests", 0));
	KTRACE_FLOW_END(Device, "completed", &device->request);
	return device->request.value;
}

uint32_t device_read(struct device *device, uint16_t port)
{
	if (port == PORT_NEXT && !device->busy)
		return begin_request(device);
	if (port == PORT_RESULT && device->busy)
		return end_request(device);
	errx(EXIT_FAILURE, "the guest read port %#x out of turn", port);
}

void device_write(struct device *device, uint16_t port, uint32_t value)
{
	if (port != PORT_SUBMIT || device->busy)
		errx(EXIT_FAILURE, "the guest wrote port %#x out of turn", port);
	submit_request(device, value);
}

void device_start(struct device *device, const struct options *options)
{
	*device = (struct device){ .options = options };
	sem_init(&device->submitted, 0, 0);
	sem_init(&device->completed, 0, 0);
	errno = pthread_create(&device->worker, NULL, worker_main, device);
	if (errno)
		err(EXIT_FAILURE, "cannot start the worker");
}

void device_drain(struct device *device)
{
	device->draining = true;
}

void device_stop(struct device *device)
{
	if (device->busy)
		end_request(device);
	sem_post(&device->submitted);
	pthread_join(device->worker, NULL);
}
