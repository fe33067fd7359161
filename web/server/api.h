/* api.h - the JSON API under /api/, as docs/reports.md gives it. Knows nothing of connections. */
#ifndef PODSIM_WEB_SERVER_API_H
#define PODSIM_WEB_SERVER_API_H

#include "web/server/jobs.h"
#include "web/server/page_readers.h"

#include <event2/http.h>

/* libevent 2.1 names only some of these. */
enum http_status {
    STATUS_OK = 200,
    STATUS_ACCEPTED = 202,
    STATUS_BAD_REQUEST = 400,
    STATUS_UNAUTHORIZED = 401,
    STATUS_FORBIDDEN = 403,
    STATUS_NOT_FOUND = 404,
    STATUS_METHOD_NOT_ALLOWED = 405,
    STATUS_TOO_MANY_REQUESTS = 429,
    STATUS_INTERNAL_ERROR = 500,
    STATUS_UNAVAILABLE = 503,
};

struct api {
    const char *db_path;
    struct store *store;
    struct page_readers *readers;
    struct server_jobs *jobs;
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
