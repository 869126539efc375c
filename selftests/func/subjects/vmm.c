// SPDX-License-Identifier: MIT
/* Obeys a command a line, and says when it has. */
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <ktrace.h>
#include <ktrace/control.h>

#include "hw/virtio.h"
#include "subject.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

TRACED void copy_bytes(void)
{
	KEEP();
}

static TRACED void request(void)
{
	virtio_kick();
	copy_bytes();
	KEEP();
}

static TRACED void slow(void)
{
	request();
	KTRACE_EVENT(misc, "asleep", KTRACE_ARG("ms", 200));
	usleep(200000);
	KEEP();
}

static TRACED void wait_for_input(void)
{
	puts("waiting");
	getchar();
	KEEP();
}

static UNTRACED void by_hand(void)
{
	KTRACE_FUNCTION();
	copy_bytes();
}

static TRACED void load(const char *path)
{
	void *plugin = dlopen(path, RTLD_NOW);
	void (*run)(void);

	CHECK(plugin);
	run = (void (*)(void))dlsym(plugin, "plugin_run");
	printf("at %p\n", (void *)run);
	run();
	CHECK(!dlclose(plugin));
}

static TRACED void take_lock(void)
{
	KTRACE_SCOPE(misc, "waiting");
	puts("stuck");
	pthread_mutex_lock(&lock);
}

static TRACED void *worker(void *unused)
{
	ktrace_name_thread("worker");
	request();
	take_lock();
	KEEP();
	return unused;
}

static UNTRACED void hang(void)
{
	pthread_t thread;

	pthread_mutex_lock(&lock);
	CHECK(!pthread_create(&thread, NULL, worker, NULL));
}

static UNTRACED void attach_child(void)
{
	int status;

	if (!fork()) {
		CHECK(!ktrace_attach());
		request();
		_exit(0);
	}
	CHECK(wait(&status) > 0 && !status);
}

static UNTRACED void jail(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_read, 3, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_write, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_exit_group, 1, 0),
		BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog filter = { sizeof(code) / sizeof(code[0]), code };
	char byte;

	ktrace_seal();
	CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
	CHECK(write(STDOUT_FILENO, "jailed\n", 7) == 7);
	while (read(STDIN_FILENO, &byte, 1) == 1)
		request();
	syscall(SYS_exit_group, 0);
}

static UNTRACED void obey(const char *line)
{
	if (!strcmp(line, "request"))
		request();
	else if (!strcmp(line, "slow"))
		slow();
	else if (!strcmp(line, "by_hand"))
		by_hand();
	else if (!strcmp(line, "wait"))
		wait_for_input();
	else if (!strcmp(line, "hang"))
		hang();
	else if (!strcmp(line, "attach"))
		attach_child();
	else if (!strcmp(line, "jail"))
		jail();
	else if (!strncmp(line, "rules ", 6))
		CHECK(ktrace_apply_rules(line + 6, NULL, NULL) >= 0);
	else
		load(line);
}

UNTRACED int main(int argc, char **argv)
{
	char line[4096];
	int count = 0;

	setvbuf(stdout, NULL, _IOLBF, 0);
	while (++count < argc)
		obey(argv[count]);
	for (count = 1; argc == 1 && fgets(line, sizeof(line), stdin); count++) {
		line[strcspn(line, "\n")] = '\0';
		obey(line);
		printf("done %d\n", count);
	}
	return 0;
}
