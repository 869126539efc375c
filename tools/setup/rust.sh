#!/bin/bash
# SPDX-License-Identifier: MIT
# Usage: rust.sh [CARGO-SUBCOMMAND...]
# Installs Debian's Rust, unless PATH has a cargo that works.

# shellcheck source=tools/setup/common.sh
. "$(dirname "$0")/common.sh"

cargo --version >/dev/null 2>&1 || "$setup_dir/packages.sh" rust
for command; do
	cargo "$command" --version >/dev/null ||
		die "$(command -v cargo) has no '$command'; add it to that toolchain"
done
