#!/bin/bash
# SPDX-License-Identifier: MIT
# Unpacks Debian 12's ClickHouse server, with its libraries, into the cache as clickhouse/.
# Nothing is installed, so no service starts. It prints that folder.

# shellcheck source=tools/setup/common.sh
. "$(dirname "$0")/common.sh"

unpack_clickhouse() {
	local all

	all=$(with_dependencies clickhouse-server tzdata)
	# shellcheck disable=SC2086 # a list of packages
	unpack_packages "$1" $all
	make_links_relative "$1"
}

cache_fill clickhouse unpack_clickhouse
echo "$cache/clickhouse"
