/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Floating-point numbers, laid out as a conversion says. */
#ifndef KTRACE_COMMON_FORMAT_REAL_H
#define KTRACE_COMMON_FORMAT_REAL_H

#include "digits.h"
#include "spec.h"

/* As %g, but with at least one fraction digit, and an exponent only outside 1e-4 to 1e16. */
#define KTRACE_CONVERSION_READABLE 'r'

/* With KTRACE_SPEC_RUST, no precision means every digit that is not a trailing zero. */
void ktrace_real_write(struct ktrace_text *text, const struct ktrace_spec *spec,
		       const struct ktrace_real *real);

#endif
