# SPDX-License-Identifier: MIT
# These tests make their traces as those of the exports do.
$(O)/selftests/query/compose: $(O)/selftests/export/compose
	@mkdir -p $(@D)
	$(Q)ln -sf ../export/compose $@
TEST_HELPERS += $(O)/selftests/query/compose
# The test of push also runs ktrace watch, on the VMs of its tests.
$(O)/selftests/query/compose: | $(O)/selftests/watch/progs/vm

.PHONY: test-clickhouse
HELP += test-clickhouse 'push to two ClickHouse servers on loopback'
test-clickhouse:
	$(Q)tools/setup/clickhouse.sh >/dev/null
	$(Q)$(MAKE) test SUITE=clickhouse WHERE=native
