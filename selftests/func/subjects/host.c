// SPDX-License-Identifier: MIT
/* A program that loads libraries, and names its threads. */
#include <dlfcn.h>
#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>

#include <ktrace.h>

static pthread_barrier_t barrier;

static void *names_itself(void *unused)
{
	pthread_setname_np(pthread_self(), "vcpu0");
	KTRACE_EVENT(misc, "by_pthread");
	prctl(PR_SET_NAME, "vcpu1");
	KTRACE_EVENT(misc, "by_prctl");
	ktrace_name_thread("chosen");
	prctl(PR_SET_NAME, "vcpu2");
	KTRACE_EVENT(misc, "by_ktrace");
	return unused;
}

static void *is_named(void *unused)
{
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
	KTRACE_EVENT(misc, "by_creator");
	return unused;
}

static int threads(void)
{
	pthread_t first, second;

	pthread_barrier_init(&barrier, NULL, 2);
	pthread_create(&first, NULL, names_itself, NULL);
	pthread_create(&second, NULL, is_named, NULL);
	pthread_barrier_wait(&barrier);
	pthread_setname_np(second, "io");
	pthread_barrier_wait(&barrier);
	return pthread_join(first, NULL) || pthread_join(second, NULL);
}

int main(int argc, char **argv)
{
	void (*cycle)(const char *name);

	if (argc < 3)
		return threads();
	if (!strcmp(argv[1], "open"))
		return !dlsym(dlopen(argv[2], RTLD_NOW), "getpid");
	if (!strcmp(argv[1], "ask")) {
		((void (*)(void))dlsym(dlopen(argv[2], RTLD_NOW), "manager_ask"))();
		return 0;
	}
	/* The library then calls libc's dlclose(), and not the hooks'. */
	cycle = dlsym(dlopen(argv[2], RTLD_NOW | RTLD_DEEPBIND), "manager_cycle");
	cycle("one.so");
	cycle("two.so");
	cycle("one.so");
	return 0;
}
