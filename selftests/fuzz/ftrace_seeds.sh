#!/bin/sh
# SPDX-License-Identifier: MIT

exec python3 -B "$(dirname "$0")/../timeline/samples.py" ftrace "$1"
