// SPDX-License-Identifier: MIT
/* The page's source files, as strings. Their paths are from the top of the tree. */

#define INCLUDE(file) ".incbin \"tools/ktrace/report/page/" file "\"\n"

#define EMBED(symbol, includes)                                                                 \
	__asm__(".pushsection .rodata\n.globl " #symbol "\n" #symbol ":\n" includes ".byte 0\n" \
		".popsection\n")

EMBED(report_page_html, INCLUDE("page.html"));
EMBED(report_page_css, INCLUDE("page.css"));
EMBED(report_page_js, INCLUDE("common.js") INCLUDE("tables.js") INCLUDE("flame.js")
			      INCLUDE("timeline.js") INCLUDE("requests.js") INCLUDE("main.js"));
