// SPDX-License-Identifier: MIT
/* The report as one HTML page, which draws itself from the document inside it. */
#include "document.h"

/* From assets.c. */
extern const char report_page_html[], report_page_css[], report_page_js[];

/* With no '<' in it, nothing that was traced can end the script element or open a comment. */
static int write_data(const char *text, size_t length, void *out)
{
	size_t i;

	for (i = 0; i < length; i++) {
		if (text[i] == '<')
			fputs("\\u003c", out);
		else
			fputc(text[i], out);
	}
	return 0;
}

/* Writes the template from @at up to @slot, and returns what follows that. */
static const char *write_up_to(FILE *out, const char *at, const char *slot)
{
	const char *end = strstr(at, slot);

	fwrite(at, 1, end - at, out);
	return end + strlen(slot);
}

void report_write_page(FILE *out, const json_t *document)
{
	const char *at = write_up_to(out, report_page_html, "@STYLE@");

	fputs(report_page_css, out);
	at = write_up_to(out, at, "@DATA@");
	json_dump_callback(document, write_data, out, JSON_COMPACT | JSON_ENSURE_ASCII);
	at = write_up_to(out, at, "@SCRIPT@");
	fputs(report_page_js, out);
	fputs(at, out);
}
