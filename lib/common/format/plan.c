// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include "spec.h"

static bool is_unbounded(const struct ktrace_format_use *use)
{
	return use->precision == KTRACE_NO_PRECISION && use->precision_from < 0;
}

/* Where two reads of one string cannot be compared, either is no more than printf would read. */
static void plan_string(struct ktrace_format_use *use, const struct ktrace_spec *spec)
{
	bool starred = spec->precision_from != KTRACE_NO_ARGUMENT;

	if (use->string && is_unbounded(use))
		return;
	use->string = true;
	use->wide = ktrace_spec_is_wide(spec);
	if (starred && spec->precision_from < KTRACE_MAX_FIELDS) {
		use->precision = KTRACE_NO_PRECISION;
		use->precision_from = spec->precision_from;
	} else if (spec->precision == KTRACE_NO_PRECISION) {
		use->precision = KTRACE_NO_PRECISION;
		use->precision_from = -1;
	} else if (use->precision_from < 0 && spec->precision > use->precision) {
		use->precision = spec->precision;
	}
}

void ktrace_format_plan(struct ktrace_format_plan *plan, const char *format)
{
	struct ktrace_spec spec;
	int next = 0, i;

	plan->uses_errno = false;
	for (i = 0; i < KTRACE_MAX_FIELDS; i++)
		plan->uses[i] = (struct ktrace_format_use){ .precision = KTRACE_NO_PRECISION,
							    .precision_from = -1 };
	while ((format = strchr(format, '%'))) {
		format = ktrace_spec_parse(&spec, format + 1, &next);
		plan->uses_errno |= spec.conversion == 'm';
		if (spec.argument == KTRACE_NO_ARGUMENT || spec.argument >= KTRACE_MAX_FIELDS)
			continue;
		if (spec.conversion == 's' || spec.conversion == 'S')
			plan_string(&plan->uses[spec.argument], &spec);
		else if (spec.conversion != 'n')
			plan->uses[spec.argument].address = true;
	}
}
