# SPDX-License-Identifier: MIT

TOOL_PKGS += sqlite3
