// SPDX-License-Identifier: MIT
/* The page's source files, as strings. Their paths are from the top of the tree. */

#define INCLUDE(file) ".incbin \"tools/ktrace/report/page/" file "\"\n"

#define EMBED(symbol, includes)                                                                 \
	__asm__(".pushsection .rodata\n.globl " #symbol "\n" #symbol ":\n" includes ".byte 0\n" \
		".popsection\n")

EMBED(report_page_html, INCLUDE("page.html"));
EMBED(report_page_css, INCLUDE("page.css"));
/* clang-format off */
EMBED(report_page_js,
      INCLUDE("common.js") INCLUDE("names.js") INCLUDE("place.js") INCLUDE("tables.js")
      INCLUDE("totals.js") INCLUDE("baseline.js") INCLUDE("flame.js") INCLUDE("picture.js")
      INCLUDE("scatter.js") INCLUDE("lanes.js") INCLUDE("scale.js") INCLUDE("chart.js")
      INCLUDE("timeline.js") INCLUDE("requests.js") INCLUDE("main.js"));
/* clang-format on */
