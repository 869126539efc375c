// SPDX-License-Identifier: MIT
/* A QMP client's bytes, served for this very process. Recording is left out. */
#include <ktrace.h>
#include <unistd.h>

#include "fuzz.h"
#include "qmp/qmp.h"

static struct qmp_target target;
static char dir[] = "/tmp/ktrace-fuzz-XXXXXX";

const char *cli_name(void)
{
	return "qmp_fuzz";
}

void qmp_recording_switch(struct qmp_call *call, bool on)
{
	qmp_fail(call, "%d", on);
}

void qmp_recording_set(struct qmp_call *call, const char *path)
{
	qmp_fail(call, "%s", path);
}

void qmp_recording_flush(struct qmp_call *call)
{
	qmp_fail(call, "flush");
}

void qmp_recording_describe(struct qmp_call *call, FILE *out)
{
	fputs(call->error, out);
}

static void clean_up(void)
{
	struct ktrace_listing listing;

	ktrace_stores_reset_rules(&target.stores, 0);
	if (!ktrace_stores_list(&target.stores, &listing) && listing.count) {
		listing.entries[0].info.flags |= KTRACE_PRODUCER_DEAD;
		ktrace_stores_forget(&target.stores, &listing.entries[0]);
	}
	ktrace_listing_free(&listing);
	rmdir(dir);
}

/* The sites are not the macros', which would attach before the directory is named. */
static void set_up(void)
{
	static struct ktrace_site sites[] = {
		KTRACE_SITE_INIT(KTRACE_SITE_INSTANT, 0, 0, "a", "x\0f.c\0\0", 1),
		KTRACE_SITE_INIT(KTRACE_SITE_INSTANT, KTRACE_SITE_UNAVAILABLE, 0, "a", "y\0f.c\0\0",
				 2),
		KTRACE_SITE_INIT(KTRACE_SITE_INSTANT, KTRACE_SITE_VCPU, KTRACE_VALUE_UNSIGNED,
				 "b:\xff*", "x\0f.c\0vcpu\0\0", 3),
	};
	static struct ktrace_sites set;

	FUZZ_ASSERT(mkdtemp(dir) && !setenv("KTRACE_DIR", dir, 1));
	ktrace_sites_add(&set, sites, sites + KTRACE_ARRAY_SIZE(sites));
	FUZZ_ASSERT(!ktrace_status() && !ktrace_stores_open(&target.stores, dir) &&
		    !atexit(clean_up));
}

static void answer(const struct qmp_framer *framer, bool *negotiated)
{
	json_t *reply = qmp_answer(&target, negotiated, framer->text, framer->length);
	char *line = json_dumps(reply, JSON_ENSURE_ASCII);

	FUZZ_ASSERT(line && !strpbrk(line, "\r\n"));
	FUZZ_ASSERT(!json_object_get(reply, "return") != !json_object_get(reply, "error"));
	free(line);
	json_decref(reply);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *at = (const char *)data, *end = at + size;
	static struct qmp_framer framer;
	bool negotiated = size % 8;

	if (!target.stores.dir_path)
		set_up();
	while (at < end) {
		if (qmp_framer_feed(&framer, &at, end) == QMP_FRAME_WHOLE)
			answer(&framer, &negotiated);
		qmp_framer_reset(&framer);
	}
	return 0;
}
