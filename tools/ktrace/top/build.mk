# SPDX-License-Identifier: MIT

$(O)/ktrace: private LIBS += $(call pkg_libs,ncursesw)
