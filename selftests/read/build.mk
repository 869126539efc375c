# SPDX-License-Identifier: MIT

# The manual's sample links the shared library, which has only the public calls.
$(call program,$(O)/selftests/read/span_times,\
	$(call objects,Documentation/samples/reader/span_times.c))
$(O)/selftests/read/span_times: $(O)/libktrace-read.so
$(O)/selftests/read/span_times: private LIBS += -L$(O) -lktrace-read -Wl,-rpath,$(abspath $(O))
TEST_HELPERS += $(O)/selftests/read/span_times
