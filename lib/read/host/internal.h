/* SPDX-License-Identifier: MIT */
/* What the files of host/ and control/ share. */
#ifndef KTRACE_READ_HOST_INTERNAL_H
#define KTRACE_READ_HOST_INTERNAL_H

#include "homes.h"

#define KTRACE_FILE_NAME_SIZE 32

/* Says each thing once, however often a follower lists. */
__attribute__((format(printf, 2, 3))) void ktrace_homes_warn(struct ktrace_homes *homes,
							     const char *format, ...);
int ktrace_roster_add(struct ktrace_roster *roster, const struct ktrace_entry *entry);

int ktrace_device_open(const char *path);
int ktrace_device_list(int device, struct ktrace_roster *roster);

void ktrace_files_reopen(struct ktrace_homes *homes);
typedef int ktrace_file_fn(struct ktrace_homes *homes, const char *name, void *context);
int ktrace_files_each(struct ktrace_homes *homes, const char *suffix, ktrace_file_fn *visit,
		      void *context);
int ktrace_files_list(struct ktrace_homes *homes, struct ktrace_roster *roster);
int ktrace_files_open(struct ktrace_homes *homes, __u64 id, int mode);
void ktrace_files_name(char name[KTRACE_FILE_NAME_SIZE], __u64 id);
bool ktrace_files_id(const char *name, __u64 *id);

void ktrace_watch_clear(struct ktrace_homes *homes);
void ktrace_watch_free(struct ktrace_watch *watch);

#endif
