# SPDX-License-Identifier: MIT

$(O)/selftests/freestanding/progs/subject: $(O)/libktrace-guest.a
