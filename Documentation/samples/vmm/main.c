// SPDX-License-Identifier: MIT
/* A small VMM. Its annotations are in vcpu.c and device.c; tracing needs no set-up here. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "tiny_guest.h"
#include "vcpu.h"

static void wait_for_line(void)
{
	int c;

	do {
		c = getchar();
	} while (c != '\n' && c != EOF);
}

int main(int argc, char **argv)
{
	struct vcpu_thread thread;
	struct options options;
	struct machine machine;
	struct device device;
	struct vcpu vcpu;

	options_parse(&options, argc, argv);
	machine_create(&machine, TINY_GUEST_MEMORY);
	machine_add_vcpu(&machine, &vcpu, 0);
	tiny_guest_load(&machine, &vcpu, &options);
	device_start(&device, &options);

	if (options.wait) {
		puts("ready");
		fflush(stdout);
		wait_for_line();
	}
	vcpu_thread_start(&thread, &vcpu, &device);
	if (options.until_input) {
		wait_for_line();
		device_drain(&device);
	}
	vcpu_thread_join(&thread);
	device_stop(&device);

	if (tiny_guest_correct(&vcpu) != device.served)
		errx(EXIT_FAILURE, "the guest got a wrong answer");
	printf("requests served: %u\n", device.served);
	return EXIT_SUCCESS;
}
