# SPDX-License-Identifier: MIT

TOOL_PKGS += libpcre2-8
