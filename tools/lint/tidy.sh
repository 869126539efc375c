#!/bin/bash
# SPDX-License-Identifier: MIT
# clang-tidy, without its count of the warnings that it hid in system headers.

set -o pipefail
clang-tidy --quiet "$@" 2>&1 | sed '/^[0-9]* warnings\? generated\.$/d'
