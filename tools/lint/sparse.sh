#!/bin/bash
# SPDX-License-Identifier: MIT
# sparse, without what it says about the kernel's own headers, which may be newer than it is.

set -o pipefail
sparse "$@" 2>&1 | sed -E '/^[^:]*\/linux-headers-[^:]*:/d; /: note: in included file/d'
