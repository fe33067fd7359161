/* page.h - the page as one file: web/page.html with its style, Chart.js, modules and data inside.
 *
 * Modules stay as they are written. An import map gives each one as a data: URL under the name
 * "podsim/PATH", so there is no bundler, and nothing to fetch. */
#ifndef PODSIM_WEB_REPORT_PAGE_H
#define PODSIM_WEB_REPORT_PAGE_H

#include "base/text.h"

#include <jansson.h>

/* Add the page to `html`. Without a report, the page asks the server's API for its data. */
void page_write(const json_t *report, struct text *html);

#endif
