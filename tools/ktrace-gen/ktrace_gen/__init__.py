# SPDX-License-Identifier: MIT
"""Turns files that declare events into code that traces them.

The readers (qemu, stratovirt) make a model.Unit. The emitters (c_unit with its back ends, and
listings) make the text of files from it, and know nothing of either syntax. cli joins the two.
"""
