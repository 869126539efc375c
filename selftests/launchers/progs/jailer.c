// SPDX-License-Identifier: MIT
/*
 * Usage: jailer ROOT ID PROGRAM
 * Takes the steps of Firecracker's jailer that bear on tracing, in its order, as with --new-pid-ns.
 * ROOT/PROGRAM must be static. Its pid goes to the standard error, and this process waits for it.
 */
#include <err.h>
#include <grp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#define OWNER 1234

static void enter(const char *root)
{
	if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_SLAVE | MS_REC, NULL) ||
	    mount(root, root, NULL, MS_BIND | MS_REC, NULL) || chdir(root) ||
	    mkdir("old_root", 0600) || syscall(SYS_pivot_root, ".", "old_root") || chdir("/") ||
	    umount2("old_root", MNT_DETACH) || rmdir("old_root"))
		err(1, "cannot enter %s", root);
}

static void own_folder(const char *path)
{
	mkdir(path, 0700);
	if (chmod(path, 0700) || chown(path, OWNER, OWNER))
		err(1, "%s", path);
}

int main(int argc, char **argv)
{
	int status;
	pid_t pid;

	if (argc != 4)
		errx(2, "usage: jailer ROOT ID PROGRAM");
	if (syscall(SYS_close_range, 3, ~0U, 0) || clearenv())
		err(1, "cannot clear the process");
	enter(argv[1]);
	own_folder("/");
	own_folder("/dev");
	if (mknod("/dev/kvm", S_IFCHR | 0600, makedev(10, 232)) || unshare(CLONE_NEWPID))
		err(1, "cannot furnish the jail");
	pid = fork();
	if (!pid) {
		if (!setgroups(0, NULL) && !setgid(OWNER) && !setuid(OWNER))
			execl(argv[3], argv[3], "--id", argv[2], NULL);
		err(1, "%s", argv[3]);
	}
	fprintf(stderr, "%d\n", pid);
	return pid < 0 || wait(&status) < 0 || status;
}
