# SPDX-License-Identifier: MIT

# Without apt, Debian's kernels cannot be fetched, and the machine's own takes their place.
K = $(if $(wildcard $(CACHE)/kernels/6.12)$(HAS_APT),6.12,host)
HAS_APT = $(shell bash -c '. tools/setup/common.sh && has_apt && echo yes')
USE_ICOUNT = $(filter 1,$(ICOUNT))
GUEST = python3 -B selftests/guest/guest.py --build $(O) --kernel $(K) $(if $(USE_ICOUNT),--icount --mended)

.PHONY: guest guest-programs
HELP += guest 'run the shell command CMD in a guest with the module loaded; K=SERIES, ICOUNT=1'
guest:
	$(Q)$(call setup,build guest,$(K) $(if $(USE_ICOUNT),emulator))
	$(Q)$(MAKE) $(PARALLEL) guest-programs
	$(if $(value CMD),$(Q)$(GUEST) -- bash -c '$(subst ','\'',$(value CMD))')

guest-programs: user $(O)/kmod/$$(K)/ktrace.ko
	@:
unexport CMD
