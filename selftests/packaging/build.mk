# SPDX-License-Identifier: MIT

# Compiling it is the check.
$(O)/selftests/packaging/install_test: $(call objects,selftests/packaging/uapi_layout.c)
