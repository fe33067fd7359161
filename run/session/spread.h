/* spread.h - hand whole runs out over the ranks, all of which compute, or over the threads of one.
 *
 * Rank 0 deals jobs to whoever is free, and does jobs itself in between. A job that fails is an
 * outcome like any other. Outcomes do not depend on the number of ranks or threads. */
#ifndef PODSIM_RUN_SESSION_SPREAD_H
#define PODSIM_RUN_SESSION_SPREAD_H

#include "run/session/outcome.h"
#include "run/session/session.h"

struct jobs {
    size_t count;
    void *context;

    /* Called on some rank or thread, with a session of its own. NULL, with `err`, on failure. */
    struct result *(*evaluate)(void *context, size_t index, struct session *alone,
                               struct error *err);

    /* Keep on rank 0 the link and chip rows that session_report() stores. They take memory. */
    bool keep_details;
};

/* Collective. Every rank gets all `count` outcomes, in order. Fails only when interrupted, and
 * then leaves nothing to free. */
bool spread_jobs(struct session *session, const struct jobs *jobs, struct outcome *outcomes,
                 struct error *err);

/* Collective. For more jobs than memory holds: rank 0 alone sees each outcome, as it comes, and
 * must free it. When `collect` fails, no more jobs are begun. */
typedef bool collect_outcome(void *context, size_t index, struct outcome *outcome,
                             struct error *err);
bool spread_streaming(struct session *session, const struct jobs *jobs, collect_outcome *collect,
                      struct error *err);

#endif
