# SPDX-License-Identifier: MIT

$(patsubst %.c,$(O)/%,$(wildcard selftests/report/*_test.c)): \
	$(call objects,selftests/report/script.c)
