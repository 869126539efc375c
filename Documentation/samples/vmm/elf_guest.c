// SPDX-License-Identifier: MIT
#include <elf.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <ktrace/guest.h>

#include "elf_guest.h"
#include "long_mode.h"

#define BOOT_INFO_ADDRESS LONG_MODE_TABLES_END
#define STACKS_ADDRESS 0x10000
#define STACK_SIZE 0x10000
#define IMAGE_ADDRESS 0x100000
#define TRACE_ADDRESS ELF_GUEST_MEMORY

static bool fits(uint64_t address, uint64_t size)
{
	return address <= ELF_GUEST_MEMORY && size <= ELF_GUEST_MEMORY - address;
}

static void read_image(int fd, const char *path, void *to, size_t size, uint64_t offset)
{
	if (pread(fd, to, size, (off_t)offset) != (ssize_t)size)
		errx(EXIT_FAILURE, "%s: not a whole ELF file", path);
}

/* Returns the entry point. */
static uint64_t load_image(struct machine *machine, const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	Elf64_Ehdr file;
	Elf64_Phdr part;

	if (fd < 0)
		err(EXIT_FAILURE, "%s", path);
	read_image(fd, path, &file, sizeof(file), 0);
	if (memcmp(file.e_ident, ELFMAG, SELFMAG) || file.e_machine != EM_X86_64 ||
	    file.e_type != ET_EXEC)
		errx(EXIT_FAILURE, "%s: not a static x86-64 executable", path);
	for (int i = 0; i < file.e_phnum; i++) {
		read_image(fd, path, &part, sizeof(part), file.e_phoff + i * sizeof(part));
		if (part.p_type != PT_LOAD)
			continue;
		if (part.p_paddr < IMAGE_ADDRESS || !fits(part.p_paddr, part.p_filesz))
			errx(EXIT_FAILURE, "%s: must lie from %#x to %#x", path, IMAGE_ADDRESS,
			     ELF_GUEST_MEMORY);
		read_image(fd, path, machine->memory + part.p_paddr, part.p_filesz, part.p_offset);
	}
	close(fd);
	return file.e_entry;
}

/* Readers look for a guest's names in its trace's name plus ".elf". */
static void link_image(const char *trace, const char *image)
{
	char link[PATH_MAX + 4], target[PATH_MAX];

	snprintf(link, sizeof(link), "%s.elf", trace);
	if (readlink(link, target, sizeof(target)) >= 0)
		unlink(link);
	if (!realpath(image, target) || (symlink(target, link) && errno != EEXIST))
		warn("%s", link);
}

/*
 * The buffer is a part of guest memory that a file backs, so it can be read at any time, whatever
 * becomes of the guest or the VMM. 'ktrace record --vm' looks for it in KTRACE_GUEST_DIR.
 */
static int open_trace(const struct options *options, size_t size)
{
	const char *path = options->guest_buffer, *dir = secure_getenv("KTRACE_GUEST_DIR");
	char in_dir[PATH_MAX];
	int fd;

	if (!path && dir) {
		snprintf(in_dir, sizeof(in_dir), "%s/%d", dir, getpid());
		path = in_dir;
	}
	if (!path)
		return -1;
	link_image(path, options->guest);
	fd = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	if (fd < 0 || ftruncate(fd, (off_t)size))
		err(EXIT_FAILURE, "%s", path);
	return fd;
}

static void write_boot_info(struct machine *machine, const struct vcpu *vcpu, size_t trace_size,
			    const struct options *options)
{
	*(struct boot_info *)(machine->memory + BOOT_INFO_ADDRESS) = (struct boot_info){
		.trace = TRACE_ADDRESS,
		.trace_size = trace_size,
		.flags = (options->guest_stop ? BOOT_STOP_WHEN_FULL : 0) |
			 (options->guest_dump ? BOOT_DUMP : 0),
		.tsc_khz = KVM_CALL(vcpu->fd, KVM_GET_TSC_KHZ, 0),
		.delay_request = options->delay_stage == STAGE_GUEST ? options->delay_request : 0,
		.delay_ms = options->delay_ms,
		.crash_request = options->crash_request,
	};
}

void elf_guest_load(struct elf_guest *guest, struct machine *machine, struct vcpu *vcpus,
		    const struct options *options)
{
	size_t size = KTRACE_GUEST_BUFFER_SIZE(GUEST_CPUS, options->guest_ring_kib * 1024UL);
	struct kvm_regs regs = { .rip = load_image(machine, options->guest),
				 .rdi = BOOT_INFO_ADDRESS };

	*guest = (struct elf_guest){ .options = options, .machine = machine, .trace_size = size };
	guest->trace = machine_add_memory(machine, TRACE_ADDRESS, size, open_trace(options, size));
	if (options->guest_dump) {
		guest->dump = fopen(options->guest_dump, "we");
		if (!guest->dump)
			err(EXIT_FAILURE, "%s", options->guest_dump);
		link_image(options->guest_dump, options->guest);
	}

	KVM_CALL(machine->vm, KVM_CREATE_IRQCHIP, 0);
	long_mode_write_tables(machine);
	for (int i = 0; i < GUEST_CPUS; i++) {
		machine_add_vcpu(machine, &vcpus[i], i);
		regs.rsi = i;
		regs.rsp = STACKS_ADDRESS + (i + 1) * STACK_SIZE - sizeof(uint64_t);
		long_mode_enter(machine, &vcpus[i], regs);
	}
	write_boot_info(machine, &vcpus[0], size, options);
}

static const void *guest_pointer(const struct elf_guest *guest, uint64_t address, uint64_t size)
{
	uint64_t offset = address - TRACE_ADDRESS;

	if (fits(address, size))
		return guest->machine->memory + address;
	if (offset > guest->trace_size || size > guest->trace_size - offset)
		errx(EXIT_FAILURE, "the guest pointed outside its memory");
	return guest->trace + offset;
}

void elf_guest_write(const struct elf_guest *guest, uint32_t address)
{
	struct guest_bytes bytes;

	if (!guest->dump)
		errx(EXIT_FAILURE, "the guest wrote a dump that nobody asked for");
	memcpy(&bytes, guest_pointer(guest, address, sizeof(bytes)), sizeof(bytes));
	if (fwrite(guest_pointer(guest, bytes.address, bytes.size), 1, bytes.size, guest->dump) !=
		    bytes.size ||
	    fflush(guest->dump))
		err(EXIT_FAILURE, "%s", guest->options->guest_dump);
}
