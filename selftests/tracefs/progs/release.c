// SPDX-License-Identifier: MIT
/* One span, as crosvm's virtio-fs device would make it. */
#include <ktrace.h>

KTRACE_CATEGORY(VirtioFs, KTRACE_ON);

int main(void)
{
	const char *tag = "mtdroot";
	unsigned long inode = 42;

	KTRACE_SCOPE(VirtioFs, "release", tag, inode);
	return 0;
}
