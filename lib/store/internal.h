/* SPDX-License-Identifier: MIT */
/* What the files of this folder and of control/ share. */
#ifndef KTRACE_STORE_INTERNAL_H
#define KTRACE_STORE_INTERNAL_H

#include "stores.h"

#define KTRACE_FILE_NAME_SIZE 32

/* Says each thing once, however often a follower lists. */
__attribute__((format(printf, 2, 3))) void ktrace_stores_warn(struct ktrace_stores *stores,
							      const char *format, ...);
int ktrace_listing_add(struct ktrace_listing *listing, const struct ktrace_entry *entry);

int ktrace_device_open(const char *path);
int ktrace_device_list(int device, struct ktrace_listing *listing);

void ktrace_files_reopen(struct ktrace_stores *stores);
typedef int ktrace_file_fn(struct ktrace_stores *stores, const char *name, void *context);
int ktrace_files_each(struct ktrace_stores *stores, const char *suffix, ktrace_file_fn *visit,
		      void *context);
int ktrace_files_list(struct ktrace_stores *stores, struct ktrace_listing *listing);
int ktrace_files_open(struct ktrace_stores *stores, __u64 id, int mode);
void ktrace_files_name(char name[KTRACE_FILE_NAME_SIZE], __u64 id);
bool ktrace_files_id(const char *name, __u64 *id);

void ktrace_watch_clear(struct ktrace_stores *stores);
void ktrace_watch_free(struct ktrace_watch *watch);

#endif
