# SPDX-License-Identifier: MIT

$(patsubst %.c,$(O)/%,$(wildcard selftests/top/*_test.c)): \
	$(call objects,selftests/report/script.c)
