# SPDX-License-Identifier: MIT

K = $(lastword $(KERNELS))
GUEST = python3 -B selftests/guest/guest.py --build $(O) --kernel $(K)

.PHONY: guest guest-programs
HELP += guest 'run the shell command CMD in a guest (K=6.1|6.12|debug) with the module loaded'
guest:
	$(Q)$(call setup,build guest,$(K))
	$(Q)$(MAKE) $(PARALLEL) guest-programs
	$(if $(value CMD),$(Q)$(GUEST) -- bash -c '$(subst ','\'',$(value CMD))')

guest-programs: user $(O)/kmod/$$(K)/ktrace.ko
	@:
unexport CMD
