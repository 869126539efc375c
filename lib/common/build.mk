# SPDX-License-Identifier: MIT

COMMON_SOURCES := $(call find,lib/common,*.c)
$(call flags,lib/common,-fPIC -fvisibility=hidden)
