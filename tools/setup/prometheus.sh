#!/bin/bash
# SPDX-License-Identifier: MIT
# Unpacks Debian's Prometheus, with promtool, and its node_exporter into the cache as prometheus/.
# Nothing is installed, so no service starts. The programs need no library but libc.

# shellcheck source=tools/setup/common.sh
. "$(dirname "$0")/common.sh"

cache_fill prometheus unpack_packages prometheus prometheus-node-exporter
