// SPDX-License-Identifier: MIT
/* Programs that a store has turned away, so that a recording can say that it lacks them. */
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/chunk.h"
#include "common/dir.h"
#include "internal.h"

struct search {
	struct ktrace_refusals_seen *seen;
	ktrace_refusal_fn *tell;
	void *context;
};

static int tell_of_file(struct ktrace_stores *stores, const char *name, void *context)
{
	const struct search *search = context;
	struct ktrace_refusal refusal = { .is_old = !search->seen->has_looked };
	struct ktrace_dir_refusal noted;
	__u64 key;

	if (!ktrace_dir_parse_refusal(name, &noted))
		return 0;
	key = (__u64)noted.pid << 32 | ktrace_crc32c(0, name, strlen(name));
	if (ktrace_map_get(&search->seen->files, key))
		return 0;
	if (ktrace_map_set(&search->seen->files, key, stores))
		return -ENOMEM;
	refusal.entry.in_dir = true;
	refusal.entry.info.pid = noted.pid;
	memcpy(refusal.entry.info.comm, noted.comm, sizeof(noted.comm) - 1);
	refusal.error = noted.error;
	refusal.bytes = noted.bytes;
	return search->tell(search->context, &refusal);
}

/* An older module does not know the request, and has nothing to tell. */
static int ask_module(const struct ktrace_stores *stores, const struct search *search)
{
	int error = 0;

	while (!error) {
		struct ktrace_missed_args args = { .size = sizeof(args),
						   .serial = search->seen->serial };
		struct ktrace_refusal refusal = { .is_old = !search->seen->has_looked };

		if (ioctl(stores->device, KTRACE_IOC_MISSED, &args))
			break;
		search->seen->serial = args.serial;
		if (!args.error)
			break;
		refusal.entry.info = args.info;
		refusal.entry.info.comm[sizeof(args.info.comm) - 1] = '\0';
		refusal.error = args.error;
		error = search->tell(search->context, &refusal);
	}
	return error;
}

int ktrace_stores_refusals(struct ktrace_stores *stores, struct ktrace_refusals_seen *seen,
			   ktrace_refusal_fn *tell, void *context)
{
	struct search search = { seen, tell, context };
	int error = stores->device >= 0 ? ask_module(stores, &search) : 0;

	if (!error && stores->dir >= 0)
		error = ktrace_files_each(stores, KTRACE_DIR_REFUSAL_SUFFIX, tell_of_file, &search);
	seen->has_looked = true;
	return error;
}

static int forget_file(struct ktrace_stores *stores, const char *name, void *context)
{
	struct ktrace_dir_refusal noted;
	const __u32 *pid = context;

	if (ktrace_dir_parse_refusal(name, &noted) && (!*pid || *pid == noted.pid))
		unlinkat(stores->dir, name, 0);
	return 0;
}

void ktrace_stores_forget_refusals(struct ktrace_stores *stores, __u32 pid)
{
	if (stores->dir >= 0)
		ktrace_files_each(stores, KTRACE_DIR_REFUSAL_SUFFIX, forget_file, &pid);
}
