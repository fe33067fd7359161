/* api.h - the JSON API under /api/, as docs/reports.md gives it. Knows nothing of connections. */
#ifndef PODSIM_WEB_SERVER_API_H
#define PODSIM_WEB_SERVER_API_H

#include "web/server/jobs.h"
#include "web/server/page_readers.h"
#include "web/server/status.h"

#include <event2/http.h>

struct api {
    const char *db_path;
    struct store *store;
    struct page_readers *readers;
    struct job_list *jobs;
};

struct api_call {
    enum evhttp_cmd_type method;
    const char *path;
    const char *body;
    size_t body_bytes;
};

struct api_answer {
    enum http_status status; /* STATUS_UNAVAILABLE while a writer holds the database's lock */
    json_t *body;            /* the caller's; NULL if not ready, and the call must be repeated */
};

/* Never waits, and starts no job unless it succeeds. */
struct api_answer api_answer(const struct api *api, const struct api_call *call);

/* {"error": message} */
struct api_answer api_refusal(enum http_status status, const char *message);

#endif
