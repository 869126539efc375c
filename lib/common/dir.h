/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * KTRACE_DIR, where producers live without the module.
 *
 * ID.producer  a producer's memory; ID is 16 hex digits. It appears, whole, by a rename, and is alive
 *              while flock(LOCK_SH | LOCK_NB) on it fails.
 * rules        the tools' lasting rules
 * NAME.lease   rules that count only while flock(LOCK_SH | LOCK_NB) on the file fails
 * PID.ERRNO.BYTES.COMM.refused
 *              says that a program could not make its file. It is empty, so it fits where nothing does.
 *
 * Programs never wait for a tool. A tool, holding flock(LOCK_EX) on the directory, replaces a file of
 * rules by a rename, and then rewrites each live producer's KTRACE_AREA_TOOL_RULES and states. A
 * program first publishes its producer and then reads the files, and uses what it read for as long as
 * that area's sequence is 0. So one of the two always sees the other. The same holds for the
 * program's new events and own rules: each side stores its part, sets the states, and starts again
 * if the other's sequence has moved meanwhile.
 */
#ifndef KTRACE_COMMON_DIR_H
#define KTRACE_COMMON_DIR_H

#include "common/abi/rules.h"

#define KTRACE_DIR_PRODUCER_SUFFIX ".producer"
#define KTRACE_DIR_RULES "rules"
#define KTRACE_DIR_LEASE_SUFFIX ".lease"
#define KTRACE_DIR_REFUSAL_SUFFIX ".refused"
#define KTRACE_DIR_MAX_RULES_FILE (4 << 20)

/* A file of rules is a run of these, each followed by its rules, which share one stamp. */
struct ktrace_dir_ruleset {
	__u32 bytes; /* of the rules */
	__u32 pid; /* with .producer 0 too, they are for everyone */
	__u64 start_time; /* of .pid */
	__u64 producer;
	__u8 boot_id[16]; /* rules end with their boot, as the module's do */
};

struct ktrace_dir_refusal {
	__u32 pid; /* in the program's own PID namespace */
	int error; /* negative: -ENOSPC, -EDQUOT, -EFBIG for ulimit -f, -ENOMEM and so on */
	__u64 bytes; /* that the file needed */
	char comm[16];
};

void ktrace_dir_note_refusal(int dir, const struct ktrace_dir_refusal *refusal);
/* False if @name is not such a file's. */
bool ktrace_dir_parse_refusal(const char *name, struct ktrace_dir_refusal *refusal);

const char *ktrace_dir_path(char *buffer, size_t size);
int ktrace_dir_open(const char *path, bool create);
int ktrace_dir_check(int dir);
bool ktrace_dir_is_held(int fd);
bool ktrace_dir_has_suffix(const char *name, const char *suffix);
int ktrace_dir_collect_rules(int dir, const struct ktrace_header *header,
			     struct ktrace_rules *rules);

#endif
