// SPDX-License-Identifier: MIT
/* The general way to record: any values, any clock, any ring, and whoever else listens. */
#include <wchar.h>

#include "common/format/plan.h"
#include "common/format/text.h"
#include "control.h"
#include "site.h"

#define MAX_BYTES (KTRACE_RECORD_MAX_WORDS * 8U)
#define LONG_DOUBLE_BYTES (__LDBL_MANT_DIG__ == 64 ? 10 : 16)

/* Wide strings must be converted, and so are the only values that are staged. */
#define WIDE_BYTES 1024

/* What only values that depend on the format need. */
struct formatted {
	struct ktrace_format_plan plan;
	struct ktrace_text wide;
};

static struct ktrace_datum variable(const void *data, size_t length)
{
	if (!data)
		return (struct ktrace_datum){ KTRACE_VAR_NULL, NULL };
	return (struct ktrace_datum){ ktrace_min(length, MAX_BYTES), data };
}

/* As for printf, a negative precision is none. */
static struct ktrace_datum string(const char *text, int precision)
{
	return variable(text,
			text ? strnlen(text, ktrace_min((unsigned int)precision, MAX_BYTES)) : 0);
}

static struct ktrace_datum wide_string(struct ktrace_text *staging, const wchar_t *text,
				       int precision)
{
	struct ktrace_datum datum = variable(text ? staging->data + staging->length : NULL, 0);

	for (; text && datum.word < (unsigned int)precision && *text; text++) {
		char bytes[4];
		unsigned int length = ktrace_utf8_encode(bytes, *text);

		if (datum.word + length > (unsigned int)precision)
			break;
		if (length > ktrace_text_left(staging)) {
			datum.word |= KTRACE_VAR_TRUNCATED;
			break;
		}
		ktrace_text_add(staging, bytes, length);
		datum.word += length;
	}
	return datum;
}

static struct ktrace_datum by_format(struct formatted *formatted, const uint64_t *values,
				     unsigned int i, __u64 types)
{
	const struct ktrace_format_use *use = &formatted->plan.uses[i];
	const void *text = (const void *)(uintptr_t)values[i];
	int precision = use->precision;

	/* A format may name an argument that was never passed. */
	if (use->precision_from >= 0) {
		unsigned int from = types >> 4 * use->precision_from & 15;

		precision = from && from != KTRACE_VALUE_ERRNO ? (int)values[use->precision_from] :
								 0;
	}
	if (use->wide)
		return wide_string(&formatted->wide, text, precision);
	return string(text, precision);
}

static inline struct ktrace_datum capture_value(const struct ktrace_site *site,
						const uint64_t *values, unsigned int i,
						unsigned int type, struct formatted *formatted)
{
	const struct ktrace_bytes *bytes;

	switch (type) {
	case KTRACE_VALUE_ERRNO:
		return (struct ktrace_datum){ (__u64)errno, NULL };
	case KTRACE_VALUE_STRING:
		return string((const char *)(uintptr_t)values[i], -1);
	case KTRACE_VALUE_STAR_STRING:
		return string((const char *)(uintptr_t)values[i], (int)values[i - 1]);
	case KTRACE_VALUE_LONG_DOUBLE:
		return variable((const void *)(uintptr_t)values[i], LONG_DOUBLE_BYTES);
	case KTRACE_VALUE_BYTES:
	case KTRACE_VALUE_TEXT:
		bytes = (const void *)(uintptr_t)values[i];
		return variable(bytes->data, bytes->size);
	default:
		return formatted ? by_format(formatted, values, i, site->types) : variable(NULL, 0);
	}
}

/* Cuts each value that takes more than its share, and returns the words that this saves. */
static __u64 cut_to_fit(struct ktrace_draft *draft)
{
	__u64 i, sharers = 0, saved = 0;
	__u32 share;

	for (i = 0; i < draft->count; i++)
		sharers += draft->data[i].data != NULL;
	share = (KTRACE_RECORD_MAX_WORDS - KTRACE_RECORD_FIXED_WORDS - draft->count) /
		ktrace_max(sharers, 1) * 8;
	for (i = 0; i < draft->count; i++) {
		struct ktrace_datum *datum = &draft->data[i];
		__u32 length = KTRACE_VAR_LENGTH(datum->word);

		if (datum->data && length > share) {
			saved += (length + 7) / 8 - share / 8;
			datum->word = share | KTRACE_VAR_TRUNCATED;
		}
	}
	return saved;
}

static inline void fill(struct ktrace_draft *draft, const struct ktrace_site *site,
			const uint64_t *words, struct formatted *formatted)
{
	struct ktrace_datum *datum = draft->data;
	__u64 types = site->types, size = KTRACE_RECORD_FIXED_WORDS;
	unsigned int i;

	if (site->kind == KTRACE_SITE_BEGIN)
		*datum++ = (struct ktrace_datum){ ktrace_span_stem(ktrace_site_event(site)), NULL };
	else if (ktrace_site_has_lead(site))
		*datum++ = (struct ktrace_datum){ *words++, NULL };
	for (i = 0; types; types >>= 4, i++, datum++) {
		if ((types & 15) < KTRACE_VALUE_ERRNO) {
			*datum = (struct ktrace_datum){ words[i], NULL };
			continue;
		}
		*datum = capture_value(site, words, i, types & 15, formatted);
		size += datum->data ? (KTRACE_VAR_LENGTH(datum->word) + 7) / 8 : 0;
	}
	draft->count = datum - draft->data;
	size += draft->count;
	if (ktrace_unlikely(size > KTRACE_RECORD_MAX_WORDS))
		size -= cut_to_fit(draft);
	draft->header = site->id | size;
}

static inline __attribute__((always_inline)) __u64 record(const struct ktrace_site *site,
							  const uint64_t *words,
							  struct formatted *formatted)
{
	struct ktrace_draft draft;
	int saved_errno = errno;
	bool recorded;

	draft.data[0].word = 0;
	fill(&draft, site, words, formatted);
	recorded = ktrace_ring_put(&draft, site->kind == KTRACE_SITE_BEGIN);
	/* A lost begin has no end, and so is not shown anywhere. */
	if (ktrace_unlikely(ktrace_load(ktrace_load(&ktrace_hot.detour))) &&
	    (recorded || site->kind != KTRACE_SITE_BEGIN))
		ktrace_output(site, &draft);
	errno = saved_errno;
	return recorded ? draft.data[0].word : 0;
}

static __attribute__((noinline)) __u64 record_by_format(const struct ktrace_site *site,
							const uint64_t *words)
{
	char staging[WIDE_BYTES];
	struct formatted formatted = { .wide = { .data = staging, .room = sizeof(staging) } };

	ktrace_format_plan(&formatted.plan, ktrace_site_format(site));
	return record(site, words, &formatted);
}

/* An index past the map, such as -1 for no vCPU, follows the event's own state. */
static bool vcpu_is_on(const struct ktrace_site *site, __u64 vcpu)
{
	const __u8 *map = vcpu < KTRACE_MAX_VCPUS ? ktrace_vcpu_map(ktrace_site_event(site)) : NULL;

	return !map || ktrace_load(&map[vcpu / 8]) >> vcpu % 8 & 1;
}

__u64 ktrace_capture(const struct ktrace_site *site, const uint64_t *words)
{
	if (ktrace_unlikely(site->flags & KTRACE_SITE_VCPU) &&
	    !vcpu_is_on(site, words[site->kind != KTRACE_SITE_BEGIN && ktrace_site_has_lead(site)]))
		return 0;
	if (ktrace_unlikely((__u8)ktrace_load(site->state) == KTRACE_STATE_CAPPED) &&
	    !ktrace_cap_admits(site, words))
		return 0;
	if (ktrace_unlikely(site->plan & KTRACE_PLAN_FORMAT))
		return record_by_format(site, words);
	return record(site, words, NULL);
}
