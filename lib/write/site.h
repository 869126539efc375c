/* SPDX-License-Identifier: MIT */
/* A site's way from its macro to a schema, and from its values to a record. */
#ifndef KTRACE_WRITE_SITE_H
#define KTRACE_WRITE_SITE_H

#include <ktrace/site.h>

#include "ring.h"

/* Types that only registration gives, from a format. */
#define KTRACE_VALUE_ERRNO 8 /* has no word */
#define KTRACE_VALUE_STAR_STRING 13 /* %.*s: the word before it is the precision */
#define KTRACE_VALUE_BOUNDED_STRING 14 /* any other precision, which the format holds */
#define KTRACE_VALUE_WIDE_STRING 15

/* A site's .plan. A direct one needs no draft: it has at most one variable value, of a simple type. */
#define KTRACE_PLAN_DIRECT 0x8000
#define KTRACE_PLAN_FORMAT 0x4000 /* capturing needs the format */
#define KTRACE_PLAN_STRING 0x2000 /* direct, with a C string */
#define KTRACE_PLAN_BYTES 0x1000 /* direct, with a struct ktrace_bytes */
#define KTRACE_PLAN_SHORT 0x0800 /* direct or not, it suits ktrace_arch_put_strings() */
#define KTRACE_PLAN_WORDS(plan) ((plan)&31) /* direct or short: how many the program passes */
#define KTRACE_PLAN_SLOT_SHIFT 5
#define KTRACE_PLAN_SLOT(plan) \
	((plan) >> KTRACE_PLAN_SLOT_SHIFT & 31) /* which is the variable one */

/* No rule switches or caps an end, which follows its begin. */
#define KTRACE_END_STATE "\1"

/* A site's .id is the event's ID where a record's header has it, or 0. */
static inline __u32 ktrace_site_event(const struct ktrace_site *site)
{
	return KTRACE_RECORD_EVENT(site->id);
}

static inline bool ktrace_site_has_lead(const struct ktrace_site *site)
{
	return ktrace_kind_adds_word(site->kind);
}

/* The field type that a value of @type is recorded as. */
static inline __u8 ktrace_field_type(unsigned int type)
{
	if (type == KTRACE_VALUE_LONG_DOUBLE)
		return __LDBL_MANT_DIG__ == 64 ? KTRACE_TYPE_FLOAT80 : KTRACE_TYPE_FLOAT128;
	return type > KTRACE_VALUE_LONG_DOUBLE ? KTRACE_TYPE_STRING : type;
}

/* describe.c */
struct ktrace_field_names {
	char text[KTRACE_MAX_FIELDS][KTRACE_MAX_NAME + 1];
};

int ktrace_site_pack(struct ktrace_site *site, void *schema, struct ktrace_field_names *names);
const char *ktrace_site_format(const struct ktrace_site *site);

/* sites.c: gives all sites their IDs in a new producer. The lock is held. */
void ktrace_sites_register_all(void);
void ktrace_sites_detach_all(void);

/* capture.c: records a site's words on the slow path. Returns data[0]'s word, or 0 if lost. */
__u64 ktrace_capture(const struct ktrace_site *site, const uint64_t *words);

/* cap.c: whether a capped site may record now. If not, that has been counted. */
bool ktrace_cap_admits(const struct ktrace_site *site, const uint64_t *words);

/* output.c: hands a record on to whoever listens besides the ring. */
void ktrace_output(const struct ktrace_site *site, const struct ktrace_draft *draft);

#endif
