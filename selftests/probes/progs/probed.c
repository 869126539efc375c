// SPDX-License-Identifier: MIT
/* Knows nothing of ktrace. It serves a request for each byte of its input, and answers with a dot. */
#define _SDT_HAS_SEMAPHORES 1 /* NOLINT(bugprone-reserved-identifier): sdt.h asks for it */
#include <sys/sdt.h>
#include <unistd.h>

__attribute__((section(".probes"))) volatile unsigned short shop_order_semaphore;

long serve(int queue, long sector, const char *disk);

__attribute__((noinline)) long serve(int queue, long sector, const char *disk)
{
	if (shop_order_semaphore)
		STAP_PROBE4(shop, order, queue, sector, disk, 42);
	return sector + queue + *disk;
}

int main(void)
{
	long (*volatile call)(int, long, const char *) = serve;
	long count = 0;
	char byte;

	while (read(STDIN_FILENO, &byte, 1) == 1) {
		call(-3, 8 * ++count, "vda");
		if (write(STDOUT_FILENO, shop_order_semaphore ? "+" : ".", 1) != 1)
			return 1;
	}
	return 0;
}
