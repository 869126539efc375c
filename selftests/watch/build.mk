# SPDX-License-Identifier: MIT

BENCH_HELPERS += $(O)/selftests/watch/progs/vm

.PHONY: test-watch
HELP += test-watch "soak ktrace watch, and read its metrics through Debian's Prometheus"
test-watch:
	$(Q)tools/setup/prometheus.sh
	$(Q)PROMETHEUS_BIN=$(CACHE)/prometheus/usr/bin $(MAKE) test SUITE=watch
