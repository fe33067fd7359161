#include "web/server/jobs.h"

#include "base/host.h"
#include "base/json.h"
#include "web/server/child.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

enum {
    JOBS_REMEMBERED = 128, /* more than --max-jobs can be */
    RESULTS_KEPT = 100,
    MAX_MESSAGE_BYTES = 8192,
    CHECK_INTERVAL_US = 20000,
};

enum job_state {
    JOB_RUNNING,
    JOB_DONE,
    JOB_FAILED,
    JOB_CANCELLED
};

struct server_job {
    int64_t id;
    enum job_state state;
    struct child *child; /* until it has ended, which may be a moment after the state says so */
    bool stores;
    double start_s, elapsed_s, progress;
    json_t *run_ids, *results;
    struct text name, message;
};

struct server_jobs {
    struct event_base *events;
    const char *db_path;
    struct job_limits limits;
    struct event *timer; /* pending while any job has a child */
    int64_t last_id;
    size_t count;
    struct server_job *jobs[JOBS_REMEMBERED];
};

static void add_message(struct server_job *job, const char *line) {
    if (job->message.length < MAX_MESSAGE_BYTES)
        text_printf(&job->message, "%s%s", job->message.length > 0 ? "\n" : "", line);
}

static void read_result(void *context, const char *line) {
    struct server_job *job = context;
    json_t *result = json_loads(line, 0, NULL);
    if (job->stores && member_whole(result, "run_id") > 0)
        json_array_append(job->run_ids, json_object_get(result, "run_id"));
    if (json_array_size(job->results) < RESULTS_KEPT)
        json_array_append(job->results, result);
    json_decref(result);
}

static void read_message(void *context, const char *line) {
    struct server_job *job = context;
    json_t *object = json_loads(line, 0, NULL);
    if (json_object_get(object, "progress"))
        job->progress = member_number(object, "progress");
    else
        add_message(job, line + (starts_with(line, "podsim: ") ? strlen("podsim: ") : 0));
    json_decref(object);
}

static void stop_job(struct server_job *job, enum job_state state) {
    job->state = state;
    child_kill(job->child);
}

static void enforce_limits(struct server_job *job, const struct job_limits *limits) {
    struct error reason = {0};
    job->elapsed_s = host_clock_s() - job->start_s;
    if (job->elapsed_s > limits->time_s)
        error_set(&reason, ERROR_RUN, "stopped at the time limit of %s; raise it with --max-time",
                  format_seconds(limits->time_s).text);
    else if (child_resident_bytes(job->child) > limits->memory_bytes)
        error_set(&reason, ERROR_RUN,
                  "stopped at the memory limit of %s; raise it with --max-memory",
                  format_bytes(limits->memory_bytes).text);
    else
        return;
    add_message(job, reason.message);
    stop_job(job, JOB_FAILED);
}

static void end_job(struct server_job *job, int status) {
    child_free(job->child);
    job->child = NULL;
    if (job->state != JOB_RUNNING)
        return;
    job->state = WIFEXITED(status) && WEXITSTATUS(status) == 0 ? JOB_DONE : JOB_FAILED;
    if (job->state == JOB_DONE)
        job->progress = 1;
    if (WIFSIGNALED(status))
        add_message(job, short_printf("the simulation died: %s", strsignal(WTERMSIG(status))).text);
}

static void check_jobs(evutil_socket_t unused, short what, void *context) {
    (void)unused;
    (void)what;
    struct server_jobs *list = context;
    bool any_child = false;
    for (size_t i = 0; i < list->count; i++) {
        struct server_job *job = list->jobs[i];
        int status;
        if (job->child && child_has_ended(job->child, &status))
            end_job(job, status);
        else if (job->state == JOB_RUNNING)
            enforce_limits(job, &list->limits);
        any_child |= job->child != NULL;
    }
    if (!any_child)
        event_del(list->timer);
}

struct server_jobs *server_jobs_new(struct event_base *events, const char *db_path,
                                    struct job_limits limits) {
    struct server_jobs *list = allocate(1, sizeof *list);
    *list = (struct server_jobs){.events = events,
                                 .db_path = db_path,
                                 .limits = limits,
                                 .timer = event_new(events, -1, EV_PERSIST, check_jobs, list)};
    return list;
}

static void job_free(struct server_job *job) {
    child_free(job->child);
    json_decref(job->run_ids);
    json_decref(job->results);
    text_free(&job->name);
    text_free(&job->message);
    free(job);
}

void server_jobs_free(struct server_jobs *list) {
    for (size_t i = 0; i < list->count; i++)
        job_free(list->jobs[i]);
    event_free(list->timer);
    free(list);
}

bool server_jobs_have_room(const struct server_jobs *list, struct error *err) {
    size_t running = 0;
    for (size_t i = 0; i < list->count; i++)
        running += list->jobs[i]->state == JOB_RUNNING;
    return running < list->limits.running ||
           FAIL_RUN(
               err,
               "the limit of %zu running at once is reached; wait, cancel one, or raise --max-jobs",
               list->limits.running);
}

/* Every value is joined to its flag, so none can be taken for another option. */
static const char **words_of(struct arena *arena, const struct scenario *scenario,
                             const char *db_path) {
    const char *const first[] = {"podsim", scenario_command(scenario)->name, "--json",
                                 "--progress=json", arena_format(arena, "--db=%s", db_path)};
    LIST_OF(const char *) words = {0};
    for (size_t i = 0; i < COUNT_OF(first); i++)
        LIST_ADD(words, first[i]);
    const char *wraps = scenario_command(scenario)->wraps; /* it must precede its own options */
    if (wraps)
        LIST_ADD(words, arena_format(arena, "--%s=%s", wraps, scenario_text(scenario, wraps)));
    const struct option *option;
    for (size_t i = 0; (option = scenario_given(scenario, i)); i++) {
        if (same_text(option->name, wraps))
            continue;
        size_t count;
        const char *const *texts = scenario_texts(scenario, option->name, &count);
        for (size_t v = 0; v < count; v++)
            LIST_ADD(words, arena_format(arena, "--%s=%s", option->name, texts[v]));
    }
    LIST_ADD(words, NULL);
    arena_adopt(arena, (void *)words.at, free);
    return words.at;
}

static void forget_oldest(struct server_jobs *list) {
    size_t oldest = 0;
    while (list->jobs[oldest]->state == JOB_RUNNING)
        oldest++;
    job_free(list->jobs[oldest]);
    for (list->count--; oldest < list->count; oldest++)
        list->jobs[oldest] = list->jobs[oldest + 1];
}

struct server_job *job_start(struct server_jobs *list, const struct scenario *scenario,
                             struct error *err) {
    struct server_job *job = allocate(1, sizeof *job);
    *job = (struct server_job){.stores = command_has_group(scenario_command(scenario), "store"),
                               .start_s = host_clock_s(),
                               .run_ids = json_array(),
                               .results = json_array()};
    scenario_command_line(scenario, &job->name);
    struct arena arena = {0};
    job->child = child_start(list->events, words_of(&arena, scenario, list->db_path),
                             (struct child_reader){read_result, read_message, job}, err);
    arena_free(&arena);
    if (!job->child) {
        job_free(job);
        return NULL;
    }
    if (list->count == JOBS_REMEMBERED)
        forget_oldest(list);
    job->id = ++list->last_id;
    list->jobs[list->count++] = job;
    if (!event_pending(list->timer, EV_TIMEOUT, NULL))
        event_add(list->timer, &(struct timeval){.tv_usec = CHECK_INTERVAL_US});
    return job;
}

struct server_job *job_find(const struct server_jobs *list, int64_t id) {
    for (size_t i = 0; i < list->count; i++)
        if (list->jobs[i]->id == id)
            return list->jobs[i];
    return NULL;
}

void job_cancel(struct server_job *job) {
    if (job->state == JOB_RUNNING)
        stop_job(job, JOB_CANCELLED);
}

json_t *job_json(const struct server_job *job) {
    static const char *const states[] = {[JOB_RUNNING] = "running",
                                         [JOB_DONE] = "done",
                                         [JOB_FAILED] = "failed",
                                         [JOB_CANCELLED] = "cancelled"};
    return json_pack("{sI so ss sf sf sO sO so}", "id", (json_int_t)job->id, "name",
                     text_to_json(text_string(&job->name)), "state", states[job->state], "progress",
                     job->progress, "elapsed_s", job->elapsed_s, "run_ids", job->run_ids, "results",
                     job->results, "message", text_to_json(text_string(&job->message)));
}

json_t *server_jobs_json(const struct server_jobs *list) {
    json_t *jobs = json_array();
    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(jobs, job_json(list->jobs[i]));
    return jobs;
}
