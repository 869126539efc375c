// SPDX-License-Identifier: MIT
/* A small VMM. Its annotations are in vcpu.c and device.c; tracing needs no set-up here. */
#include <err.h>
#include <inttypes.h>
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

/* The tiny guest uses only the first of each. */
struct vm {
	struct machine machine;
	struct elf_guest elf;
	const struct elf_guest *guest;
	int cpus;
	struct vcpu vcpus[GUEST_CPUS];
	struct vcpu_thread threads[GUEST_CPUS];
	struct device devices[GUEST_CPUS];
};

static void create(struct vm *vm, const struct options *options)
{
	if (options->guest) {
		machine_create(&vm->machine, ELF_GUEST_MEMORY);
		elf_guest_load(&vm->elf, &vm->machine, vm->vcpus, options);
		vm->guest = &vm->elf;
		vm->cpus = GUEST_CPUS;
	} else {
		machine_create(&vm->machine, TINY_GUEST_MEMORY);
		machine_add_vcpu(&vm->machine, &vm->vcpus[0], 0);
		tiny_guest_load(&vm->machine, &vm->vcpus[0], options);
		vm->cpus = 1;
	}
	for (int i = 0; i < vm->cpus; i++)
		device_start(&vm->devices[i], options);
}

/* Returns how many requests were served. */
static uint64_t finish(struct vm *vm)
{
	uint64_t served = 0;

	for (int i = 0; i < vm->cpus; i++) {
		vcpu_thread_join(&vm->threads[i]);
		device_stop(&vm->devices[i]);
		if ((vm->guest ? vm->threads[i].correct : tiny_guest_correct(&vm->vcpus[i])) !=
		    vm->devices[i].served)
			errx(EXIT_FAILURE, "the guest got a wrong answer");
		served += vm->devices[i].served;
	}
	return served;
}

int main(int argc, char **argv)
{
	struct options options;
	struct vm vm = { 0 };

	options_parse(&options, argc, argv);
	create(&vm, &options);
	if (options.wait) {
		puts("ready");
		fflush(stdout);
		wait_for_line();
	}
	for (int i = 0; i < vm.cpus; i++)
		vcpu_thread_start(&vm.threads[i], &vm.vcpus[i], &vm.devices[i], vm.guest);
	if (options.until_input) {
		wait_for_line();
		for (int i = 0; i < vm.cpus; i++)
			device_drain(&vm.devices[i]);
	}
	printf("requests served: %" PRIu64 "\n", finish(&vm));
	return EXIT_SUCCESS;
}
