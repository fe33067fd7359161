/* contest.h - find the best of many candidates by simulating few: the search behind `train` and
 * `infer`, and so behind `compare` and `plan`.
 *
 * (1) An entrant is passed over for good only if its bound shows that it cannot win.
 * (2) The rest are simulated in rounds, the likeliest first. What a simulation shows of its
 * estimate also corrects those of similar entrants. (3) Work is counted and never timed, and rounds
 * have a set size. So the clock, the threads, the ranks and --fold do not change the winner. */
#ifndef PODSIM_RUN_SEARCH_CONTEST_H
#define PODSIM_RUN_SEARCH_CONTEST_H

#include "run/scenario/question.h"
#include "run/session/session.h"

enum {
    ENTRANT_TRAITS = 10
};

/* A *figure* is positive, and less is better. *Work* is in the hops of chunks that take as long. */
struct entrant {
    double estimate, bound;
    double handicap;   /* 1 or a little more: among near ties it multiplies the figure */
    double least_work; /* of its simulation */
    uint32_t traits[ENTRANT_TRAITS]; /* the more that are equal, the more alike two entrants are */

    bool is_corrected; /* its estimate comes of a simulation already */

    /* Set by the contest. */
    bool tried;
    double figure;     /* NAN unless it was simulated */
    double correction; /* of its estimate, by the nearest that was simulated */
    uint32_t distance; /* to that, in traits */
};

/* One simulation. */
struct contest_heat {
    size_t entrant;
    double bar;       /* the best figure so far; of one that is worse, a rough figure will do */
    double most_work; /* past this it should be declined */

    double figure; /* NAN if it was declined or failed */
    double work;
};

/* The work that may have been spent in all, after trying an entrant that is likely to be: */
struct contest_budget {
    double doubtful;       /* a little worse than the best so far */
    double promising;      /* better; also the limit for the first */
    double urgent;         /* much better */
    double doubtful_below; /* times the best figure: about how far estimates err */
};

/* Start with the first five members set and all else zeroed. The caller frees `entrants.at`. */
struct layout_contest {
    enum search_effort effort; /* if full, the budget and the handicaps are passed over */
    struct contest_budget budget;
    void (*simulate)(void *context, struct contest_heat *heat,
                     struct session *alone); /* on any thread */
    void *context;
    bool is_serial; /* its simulations share what they have worked out, and so take turns */

    LIST_OF(struct entrant) entrants;
    double best; /* of the figures so far; 0 if there is none */
    double work;
    uint32_t simulated;
};

void contest_add(struct layout_contest *contest, struct entrant entrant);

/* Run up to `rounds`, or until nothing is worth its work. Entrants may be added between calls.
 * Every rank does the same by itself. Fails only when interrupted. */
bool contest_run(struct layout_contest *contest, size_t rounds, const struct session *session,
                 struct error *err);

/* The simplest of those that nearly tie for the best figure, or with none for the best estimate. */
size_t contest_winner(const struct layout_contest *contest);

/* The entrants that were neither simulated nor ruled out by their bound. */
uint32_t contest_unsettled(const struct layout_contest *contest);

#endif
