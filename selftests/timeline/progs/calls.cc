// SPDX-License-Identifier: MIT
/* Calls in two threads and a child, for uftrace to record. */
#include <cstring>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

namespace disk
{
size_t leaf(const char *text, size_t more)
{
	return strlen(text) + more;
}
} // namespace disk

static void *work(void *)
{
	for (size_t i = 0; i < 1000; i++)
		disk::leaf(&"a string of some length"[i % 20], i);
	return nullptr;
}

int main()
{
	pthread_t thread;

	pthread_create(&thread, nullptr, work, nullptr);
	pthread_join(thread, nullptr);
	if (!fork()) {
		work(nullptr);
		_exit(0);
	}
	wait(nullptr);
	work(nullptr);
	return 0;
}
