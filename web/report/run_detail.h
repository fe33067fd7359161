/* run_detail.h - all that the page draws of one run, in a size that does not grow with it. */
#ifndef PODSIM_WEB_REPORT_RUN_DETAIL_H
#define PODSIM_WEB_REPORT_RUN_DETAIL_H

#include "run/store/store.h"

/* The RunDetail of web/types.d.ts. Fails as bad input if there is no such run. */
json_t *run_detail_load(struct store *store, int64_t run_id, struct error *err);

#endif
