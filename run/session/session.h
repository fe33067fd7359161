/* session.h - what surrounds a command: ranks, warnings, progress, signals, the store, and where
 * results go. A zeroed struct is a session on one rank that shows and stores nothing. */
#ifndef PODSIM_RUN_SESSION_SESSION_H
#define PODSIM_RUN_SESSION_SESSION_H

#include "base/warnings.h"
#include "run/result/result.h"
#include "sim/ranks.h"

struct store;
struct watch;

/* The front end's side. Set on rank 0 alone. */
struct sink {
    void (*show)(void *context, struct result *result); /* takes the result over */
    void (*summarise)(void *context, json_t *summary);  /* takes the summary over */
    void (*say)(void *context, const char *line);
    void (*still_working)(void *context); /* whenever progress is noted */
    void *context;
};

struct session {
    struct ranks *ranks;
    struct warnings *warnings; /* may be NULL, which warnings_add() takes */
    struct store *store;       /* on rank 0, when runs are stored */
    bool stores;               /* the same on every rank */
    bool prints_text;          /* likewise: results go to a person, not to --json or --csv */
    bool is_trial;             /* one of the many runs that a command makes for itself */
    uint32_t threads;          /* whole runs at once, on one rank; 0 is 1 */
    struct watch *watch;
    struct sink sink;

    /* Optional. Told when the one run of a result, whose layout is settled, is to be flows. */
    void (*before_flows)(void *context, const struct result *result);
    void *flows_context;

    /* Private. */
    double progress_skipped, progress_start; /* fractions of the whole outside the current part */
    bool failure_is_shared;
    void (*serve_others)(void *context);
    void *serve_context;
};

/* For trial runs inside a command: same ranks and signals, but no warnings, progress or output. */
struct session session_trial(const struct session *session);

/* Likewise, on this rank and thread alone. */
struct session session_alone(const struct session *session);

/* A session whose progress, from 0 to 1, is part `index` of `count` of this one's. */
struct session session_part(const struct session *session, size_t index, size_t count);

/* Likewise for the parts from `first` up to, but without, `end`. */
struct session session_parts(const struct session *session, size_t first, size_t end, size_t count);

/* Note progress from 0 to 1. It is cheap: call it every few milliseconds of long work. Fails as
 * "interrupted" once this rank has had SIGINT, SIGTERM or SIGUSR1. */
bool session_progress(const struct session *session, double fraction, struct error *err);

/* Call `work` for each number below `count`, on this rank's threads, in no set order. Fails,
 * perhaps with some left out, when interrupted. */
bool session_each(const struct session *session, size_t count,
                  void (*work)(void *context, size_t index), void *context, struct error *err);

/* Note progress of 1, where what is left is to be done even after a signal. */
void session_finishing(const struct session *session);

/* Whether a failure was an interruption, which a study must not pass over. */
bool session_interrupted(const struct session *session);

/* Collective. As ranks_agree(), but it may be called again on the way out of a failure. */
bool session_agree(struct session *session, bool ok, struct error *err);

/* Have `store` tell the user of a long wait for its lock. */
void session_attend(struct session *session, struct store *store, bool puts_off);

/* Collective. Store the run (unless --no-db), set its "run_id" and show it. Takes it over.
 * Here and in session_show(), a result without "warnings" gets all of the session's so far. */
bool session_report(struct session *session, struct result *result, struct error *err);

/* Show a result that is not stored, and take it over. Does nothing more on other ranks. */
void session_show(const struct session *session, struct result *result);

/* Hand the readable text what concerns the whole study (a conclusion, assumptions), in any shape
 * that its printer knows. Takes it over. It is no part of --json or --csv. */
void session_summarise(const struct session *session, json_t *summary);

/* Put a line on standard output at once. */
void session_say(const struct session *session, const char *format, ...) PRINTF_LIKE(2, 3);

static inline bool session_leads(const struct session *session) {
    return ranks_self(session->ranks) == 0;
}

#endif
