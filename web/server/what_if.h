/* what_if.h - the scenarios that a request may ask for, and the form that asks for them.
 *
 * A request never names a file. A run that reads files is changed through "base": its paths come
 * from the database, where only its owner's command line can have put them. */
#ifndef PODSIM_WEB_SERVER_WHAT_IF_H
#define PODSIM_WEB_SERVER_WHAT_IF_H

#include "run/store/store.h"

/* By command, the FormOption of web/page/types.d.ts for each option that a request may set. */
json_t *what_if_form(void);

/* `request` is a scenario, or {"base": RUN} and changes to that run's, where null removes an
 * option. The scenario is complete and checked. NULL on failure. */
struct scenario *what_if_scenario(struct store *store, const json_t *request, struct error *err);

#endif
