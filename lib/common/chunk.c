// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <sys/auxv.h>

#include "chunk.h"
#include "host.h"

/* With samples good to some 20 ns, this gives the counter's rate to about 10 ppm. */
#define CALIBRATION_NS 2000000

static __u32 crc_bytes(__u32 crc, const __u8 *at, size_t length)
{
	while (length--) {
		int bit;

		crc ^= *at++;
		for (bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0x82f63b78U : 0);
	}
	return crc;
}

#if defined(__x86_64__)
static bool has_crc_instruction(void)
{
	__builtin_cpu_init();
	return __builtin_cpu_supports("sse4.2");
}

static __u64 crc_word(__u64 crc, __u64 word)
{
	__asm__("crc32q %1, %0" : "+r"(crc) : "rm"(word));
	return crc;
}
#elif defined(__aarch64__)
static bool has_crc_instruction(void)
{
	return getauxval(AT_HWCAP) & HWCAP_CRC32;
}

static __u64 crc_word(__u64 crc, __u64 word)
{
	__asm__(".arch_extension crc\n\tcrc32cx %w0, %w0, %1" : "+r"(crc) : "r"(word));
	return crc;
}
#else
static bool has_crc_instruction(void)
{
	return true;
}

static __u64 crc_word(__u64 crc, __u64 word)
{
	return crc_bytes(crc, (const __u8 *)&word, sizeof(word));
}
#endif

/* Continues @crc, which starts at 0. */
__u32 ktrace_crc32c(__u32 crc, const void *data, size_t length)
{
	const __u8 *at = data;
	__u64 state = ~crc;

	if (has_crc_instruction()) {
#pragma GCC unroll 8
		for (; length >= 8; at += 8, length -= 8) {
			__u64 word;

			memcpy(&word, at, 8);
			state = crc_word(state, word);
		}
	}
	return ~crc_bytes(state, at, length);
}

/* The salt needs no system call: only that a traced program cannot foresee it. */
void ktrace_file_header_init(struct ktrace_file_header *header)
{
	const __u64 seeds[] = { ktrace_host_counter(), ktrace_host_time(CLOCK_REALTIME),
				(uintptr_t)header };

	memcpy(header->magic, KTRACE_FILE_MAGIC, sizeof(header->magic));
	header->version = KTRACE_FILE_VERSION;
	header->salt = ktrace_crc32c(0, seeds, sizeof(seeds));
}

static __u32 header_crc(const struct ktrace_chunk *chunk, __u32 salt)
{
	return ktrace_crc32c(salt, chunk, offsetof(struct ktrace_chunk, header_crc));
}

void ktrace_chunk_seal(struct ktrace_chunk *chunk, const void *payload, __u32 salt)
{
	chunk->sync = KTRACE_CHUNK_SYNC;
	chunk->payload_crc = ktrace_crc32c(0, payload, chunk->stored);
	chunk->header_crc = header_crc(chunk, salt);
}

bool ktrace_chunk_is_sound(const struct ktrace_chunk *chunk, __u32 salt)
{
	return chunk->sync == KTRACE_CHUNK_SYNC && chunk->stored <= KTRACE_CHUNK_MAX &&
	       chunk->expanded <= KTRACE_CHUNK_MAX && chunk->header_crc == header_crc(chunk, salt);
}

void ktrace_item_write(void *to, const struct ktrace_item *item, const void *head, const void *tail)
{
	char *at = to;

	memset(at + ktrace_item_size(item) - 8, 0, 8);
	memcpy(at, item, sizeof(*item));
	memcpy(at + sizeof(*item), head, item->head);
	if (item->tail)
		memcpy(at + sizeof(*item) + item->head, tail, item->tail);
}

/* Spins, since a sealed program may not sleep. */
void ktrace_item_machine_init(struct ktrace_item_machine *machine)
{
	ktrace_host_boot_id(machine->boot_id);
	ktrace_host_sample(&machine->samples[0]);
	do {
		ktrace_host_sample(&machine->samples[1]);
	} while (machine->samples[1].monotonic - machine->samples[0].monotonic < CALIBRATION_NS);
}

void ktrace_item_producer_init(struct ktrace_item_producer *producer,
			       const struct ktrace_producer_info *info)
{
	memset(producer, 0, sizeof(*producer));
	producer->id = info->id;
	producer->pid = info->pid;
	producer->uid = info->uid;
	producer->clock = info->clock;
	producer->born = info->born;
	producer->died = info->died;
	memcpy(producer->ancestors, info->ancestors, sizeof(producer->ancestors));
}
