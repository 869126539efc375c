#!/bin/sh
# SPDX-License-Identifier: MIT

printf '%s' 'n >= -0x10 && (s ~ "re*" || comm != "a\"b") || n < 1.5e3' >"$1/0"
