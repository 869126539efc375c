#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
# ktrace-test: native 6.12
"""Runs the example that opens each page: in the guest if it needs the module or KVM."""

import os
import sys

sys.dont_write_bytecode = True

from pages import add_examples  # noqa: E402
from checks import run_cases  # noqa: E402

add_examples(in_guest="KTRACE_TEST_KERNEL" in os.environ)
run_cases()
