/* api.h - what the files of the server share: the JSON API under /api/, as docs/reports.md gives
 * it, and what it calls on. It knows nothing of connections. */
#ifndef PODSIM_WEB_SERVER_API_H
#define PODSIM_WEB_SERVER_API_H

#include "run/store/store.h"
#include "web/server/jobs.h"

#include <event2/http.h>

/* A connection that never waits for a lock, to a database that need not exist yet; or NULL. Open
 * all before any query: it opens and closes the file, which drops this process's locks on it. */
struct store *open_served_store(const char *db_path, struct error *err);

struct page_readers;

/* Opens their connections. NULL on failure. */
struct page_readers *page_readers_new(const char *db_path, struct error *err);
void page_readers_free(struct page_readers *readers); /* waits for them; NULL is fine */

/* Never waits. False while the page is being read or no thread is free, and the caller must then
 * ask again until it is true. Then `*detail` and `err` are those of run_detail_load(). */
bool page_readers_poll(struct page_readers *readers, int64_t run_id, json_t **detail,
                       struct error *err);

/* By command, the FormOption of web/page/types.d.ts for each option that a request may set. */
json_t *what_if_form(void);

/* `request` is a scenario, or {"base": RUN} and changes to that run's, where null removes an
 * option. The scenario is complete and checked. NULL on failure. */
struct scenario *what_if_scenario(struct store *store, const json_t *request, struct error *err);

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

/* 128 random bits, in hexadecimal. */
bool access_new_token(struct short_text *token, struct error *err);

/* STATUS_OK, or the status of the refusal in `err`. */
enum http_status access_check(struct evhttp_request *request, const char *token, struct error *err);

#endif
