# SPDX-License-Identifier: MIT

$(patsubst %.c,$(O)/%,$(wildcard selftests/tracefs/*_test.c)): \
	$(call objects,selftests/tracefs/tracefs.c selftests/tracefs/exits.c)
