# SPDX-License-Identifier: MIT
"""The trace back end "ktrace" for QEMU, and the command that adds it to a source tree."""
