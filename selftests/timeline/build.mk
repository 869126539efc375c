# SPDX-License-Identifier: MIT

$(call flags,selftests/fuzz/dat_fuzz.c,$$(call pkg_cflags,libtraceevent))
