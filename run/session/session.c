#include "run/session/session.h"

#include "run/session/threads.h"
#include "run/session/watch.h"
#include "run/store/store.h"
#include "run/wording/answer.h"

#include <math.h>

struct session session_trial(const struct session *session) {
    return (struct session){.ranks = session->ranks,
                            .is_trial = true,
                            .threads = session->threads,
                            .watch = session->watch,
                            .progress_skipped = 1,
                            .serve_others = session->serve_others,
                            .serve_context = session->serve_context};
}

struct session session_alone(const struct session *session) {
    struct session alone = session_trial(session);
    alone.ranks = NULL;
    alone.threads = 1;
    return alone;
}

struct session session_parts(const struct session *session, size_t first, size_t end,
                             size_t count) {
    struct session part = *session;
    double span = (1 - session->progress_skipped) / (double)count;
    part.progress_start += span * (double)first;
    part.progress_skipped = 1 - span * (double)(end - first);
    return part;
}

struct session session_part(const struct session *session, size_t index, size_t count) {
    return session_parts(session, index, index + 1, count);
}

bool session_progress(const struct session *session, double fraction, struct error *err) {
    double span = 1 - session->progress_skipped;
    if (span > 0)
        watch_set_progress(session->watch,
                           session->progress_start + span * fmin(fmax(fraction, 0), 1));
    if (session->sink.still_working)
        session->sink.still_working(session->sink.context);
    if (session->serve_others)
        session->serve_others(session->serve_context);
    return !session_interrupted(session) || FAIL_RUN(err, "interrupted");
}

struct each_work {
    const struct session *session;
    void (*work)(void *context, size_t index);
    void *context;
};

static bool do_one(void *context, size_t index) {
    const struct each_work *each = context;
    each->work(each->context, index);
    return false;
}

static bool attend_to_user(void *context) {
    const struct each_work *each = context;
    return session_progress(each->session, 0, &(struct error){0});
}

static bool take_one(void *context, size_t index) {
    (void)index;
    return attend_to_user(context);
}

bool session_each(const struct session *session, size_t count,
                  void (*work)(void *context, size_t index), void *context, struct error *err) {
    struct each_work each = {session, work, context};
    struct thread_work threaded = {count, count, &each, do_one, take_one, attend_to_user};
    if (count < 2 || session->threads < 2 || !threads_run(&threaded, session->threads))
        for (size_t i = 0; i < count && attend_to_user(&each); i++)
            work(context, i);
    return session_progress(session, 0, err);
}

void session_finishing(const struct session *session) {
    struct error ignored;
    session_progress(session, 1, &ignored);
}

bool session_interrupted(const struct session *session) {
    return watch_interrupted(session->watch);
}

bool session_agree(struct session *session, bool ok, struct error *err) {
    /* The other ranks already know of this failure, and are not waiting to hear of it again. */
    if (!ok && session->failure_is_shared)
        return false;
    session->failure_is_shared = !ranks_agree(session->ranks, ok, err);
    return !session->failure_is_shared;
}

static void say_locked(void *context, const char *path) {
    const struct session *session = context;
    warnings_add(session->warnings,
                 "%s is locked by another program, such as a notebook with an open cursor; waiting "
                 "for it, for up to 30 minutes",
                 path);
    if (session->sink.still_working)
        session->sink.still_working(session->sink.context);
}

void session_attend(struct session *session, struct store *store, bool puts_off) {
    store_on_lock(store, (struct lock_policy){puts_off, say_locked, session});
}

bool session_report(struct session *session, struct result *result, struct error *err) {
    result_give_wording(result);
    result_give_warnings(result, session->warnings);
    bool ok =
        !session->stores || session_agree(session, store_add(session->store, result, err), err);
    /* A result that could not be stored is still worth seeing. */
    session_show(session, result);
    return ok;
}

void session_show(const struct session *session, struct result *result) {
    result_drop_details(result);
    result_give_warnings(result, session->warnings);
    if (session->sink.show)
        session->sink.show(session->sink.context, result);
    else
        result_free(result);
}

void session_summarise(const struct session *session, json_t *summary) {
    if (session->sink.summarise)
        session->sink.summarise(session->sink.context, summary);
    else
        json_decref(summary);
}

void session_say(const struct session *session, const char *format, ...) {
    if (!session->sink.say)
        return;
    struct text line = {0};
    TEXT_ADD_ARGUMENTS(&line, format);
    session->sink.say(session->sink.context, line.data);
    text_free(&line);
}
