# SPDX-License-Identifier: MIT

REPORT_PAGE := tools/ktrace/report/page

$(call object_names,tools/ktrace/report/assets.c): $(wildcard $(REPORT_PAGE)/*)
# Link-time optimisation would assemble it elsewhere, out of reach of those files.
$(call flags,tools/ktrace/report/assets.c,-fno-lto)

.PHONY: lint-page
LINT_TARGETS += $(if $(call lint_files,*.js *.css),lint-page)
lint-page:
	$(call say,ESLINT,$(REPORT_PAGE))
	$(Q)NODE_PATH=/usr/share/nodejs eslint -f unix --no-eslintrc -c $(REPORT_PAGE)/.eslintrc.json \
		$(REPORT_PAGE) tools/lint/css.js selftests/report/probe.js
	$(Q)NODE_PATH=/usr/share/nodejs node tools/lint/css.js $(REPORT_PAGE)/page.css
