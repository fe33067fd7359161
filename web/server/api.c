#include "web/server/api.h"

#include "run/scenario/scenario.h"
#include "web/report/report.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_ID_DIGITS = 15 /* so that a double holds it */
};

struct api_answer api_refusal(enum http_status status, const char *message) {
    return (struct api_answer){status, json_pack("{so}", "error", text_to_json(message))};
}

static struct api_answer failure(const struct error *err, enum http_status of_bad_input) {
    if (store_was_locked(err))
        return api_refusal(STATUS_UNAVAILABLE, err->message);
    return api_refusal(err->kind == ERROR_INPUT ? of_bad_input : STATUS_INTERNAL_ERROR,
                       err->message);
}

/* What a route's function is given. */
struct routed {
    const struct api *api;
    const struct api_call *call;
    int64_t id;
};

static struct api_answer found(json_t *body, const struct error *err) {
    return body ? (struct api_answer){STATUS_OK, body} : failure(err, STATUS_NOT_FOUND);
}

static struct api_answer list_runs(struct routed to) {
    struct error err;
    return found(catalog_load(to.api->store, to.api->db_path, "1", &err), &err);
}

static struct api_answer show_run(struct routed to) {
    struct error err;
    json_t *detail;
    if (!page_readers_poll(to.api->readers, to.id, &detail, &err))
        return (struct api_answer){STATUS_UNAVAILABLE, NULL};
    return found(detail, &err);
}

static struct api_answer show_summary(struct routed to) {
    struct error err;
    return found(run_summary_load(to.api->store, to.id, &err), &err);
}

static struct api_answer list_options(struct routed to) {
    (void)to;
    return (struct api_answer){STATUS_OK, what_if_form()};
}

/* Takes the scenario over. */
static struct api_answer start(const struct api *api, struct scenario *scenario) {
    struct error err;
    struct api_answer answer;
    const struct server_job *job;
    if (!server_jobs_have_room(api->jobs, &err))
        answer = api_refusal(STATUS_TOO_MANY_REQUESTS, err.message);
    else if ((job = job_start(api->jobs, scenario, &err)))
        answer = (struct api_answer){STATUS_ACCEPTED, job_json(job)};
    else
        answer = api_refusal(STATUS_INTERNAL_ERROR, err.message);
    scenario_free(scenario);
    return answer;
}

static struct api_answer start_run(struct routed to) {
    struct error err;
    json_error_t mistake;
    json_t *request =
        json_loadb(to.call->body, to.call->body_bytes, JSON_REJECT_DUPLICATES, &mistake);
    if (!request)
        error_set(&err, ERROR_INPUT, "the body is not JSON: %s, at byte %d", mistake.text,
                  mistake.position);
    struct scenario *scenario = request ? what_if_scenario(to.api->store, request, &err) : NULL;
    json_decref(request);
    return scenario ? start(to.api, scenario) : failure(&err, STATUS_BAD_REQUEST);
}

static struct api_answer start_explanation(struct routed to) {
    struct error err;
    struct result *run = store_load(to.api->store, to.id, &err);
    if (!run)
        return failure(&err, STATUS_NOT_FOUND);
    result_free(run);
    struct scenario *scenario = scenario_new(&command_table[COMMAND_EXPLAIN]);
    scenario_set_number(scenario, "run", (double)to.id, &err);
    return start(to.api, scenario);
}

static struct api_answer list_jobs(struct routed to) {
    return (struct api_answer){STATUS_OK,
                               json_pack("{so}", "jobs", server_jobs_json(to.api->jobs))};
}

static struct api_answer show_or_cancel_job(struct routed to) {
    struct server_job *job = job_find(to.api->jobs, to.id);
    if (!job)
        return api_refusal(STATUS_NOT_FOUND, "there is no such job; GET /api/jobs lists them");
    if (to.call->method == EVHTTP_REQ_DELETE)
        job_cancel(job);
    return (struct api_answer){STATUS_OK, job_json(job)};
}

static const struct route {
    unsigned methods;
    const char *pattern; /* '#' stands for an id */
    struct api_answer (*answer)(struct routed to);
} routes[] = {
    {EVHTTP_REQ_GET, "/api/runs", list_runs},
    {EVHTTP_REQ_POST, "/api/runs", start_run},
    {EVHTTP_REQ_GET, "/api/runs/#", show_run},
    {EVHTTP_REQ_GET, "/api/runs/#/summary", show_summary},
    {EVHTTP_REQ_POST, "/api/runs/#/explain", start_explanation},
    {EVHTTP_REQ_GET, "/api/jobs", list_jobs},
    {EVHTTP_REQ_GET | EVHTTP_REQ_DELETE, "/api/jobs/#", show_or_cancel_job},
    {EVHTTP_REQ_GET, "/api/options", list_options},
};

static bool matches(const char *pattern, const char *path, int64_t *id) {
    size_t fixed = strcspn(pattern, "#");
    if (!pattern[fixed] || strncmp(pattern, path, fixed) != 0)
        return same_text(pattern, path);
    size_t digits = strspn(path + fixed, DIGITS);
    *id = digits <= MAX_ID_DIGITS && digits > 0 ? strtoll(path + fixed, NULL, 10) : 0;
    return *id > 0 && same_text(pattern + fixed + 1, path + fixed + digits);
}

struct api_answer api_answer(const struct api *api, const struct api_call *call) {
    bool path_exists = false;
    for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++) {
        int64_t id = 0;
        if (!matches(route->pattern, call->path, &id))
            continue;
        if (route->methods & call->method)
            return route->answer((struct routed){api, call, id});
        path_exists = true;
    }
    return path_exists
               ? api_refusal(STATUS_METHOD_NOT_ALLOWED, "this path does not take that method")
               : api_refusal(STATUS_NOT_FOUND, "there is no such path; start from /api/runs");
}
