/* request.h - what a host program asks of the library, as a scenario. */
#ifndef PODSIM_API_REQUEST_H
#define PODSIM_API_REQUEST_H

#include "run/scenario/scenario.h"

struct host_request {
    struct scenario *given, *scenario; /* before and after scenario_prepare() */
    bool wants_list;                   /* even if it comes to one result */
};

/* host_request_free() is due even on failure. */
bool host_request_read(struct host_request *request, const char *json, struct error *err);
void host_request_free(struct host_request *request);

#endif
