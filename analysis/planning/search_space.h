/* search_space.h - all that a study chooses among.
 *
 * An *offer* is one contender at one chip count. A *trial* is one of its shapes with one layout,
 * and so one run that could be simulated. */
#ifndef PODSIM_ANALYSIS_PLANNING_SEARCH_SPACE_H
#define PODSIM_ANALYSIS_PLANNING_SEARCH_SPACE_H

#include "analysis/planning/contenders.h"
#include "run/session/session.h"
#include "workloads/training/job.h"

struct workload;

/* Until a shape's layouts are listed, one trial stands for them all. */
struct trial {
    const char *system; /* with its shape */
    uint32_t slices;
    struct layout layout;       /* what is zero is not asked for */
    double bound_s, estimate_s; /* of a step; 0 if the workload cannot tell */
    double hops;                /* that its simulation would take; 0 until they are counted */
    bool unlisted;              /* it stands for a shape */
    bool tried;
};

struct offer {
    const struct contender *contender;
    uint32_t chips;
    struct scenario *scenario;
    LIST_OF(struct trial) trials;  /* by rising estimate */
    size_t failures;               /* of trials */
    const char *obstacle;          /* why there is no trial, or why one failed */
    enum error_kind obstacle_kind; /* ERROR_RUN if it is a want of memory or the like */

    /* Set by the workload, for any shape. */
    double steps;            /* in the job or in a million tokens; in serving, in a request */
    double least_compute_s;  /* of a step */
    double least_estimate_s; /* of the trials so far; INFINITY if they cannot be compared */
    double most_tokens_per_s;
    bool too_small; /* its memory holds no layout */
};

/* Start with `workload` set and all else zeroed; then load the contenders and add offers. */
struct search_space {
    const struct workload *workload;
    struct contenders contenders;
    LIST_OF(struct offer) offers; /* contender by contender, by rising chips */
    struct arena arena;
};

/* Whether the contender has that many chips, in as many slices as it may take. One whose name gives
 * a size takes just the slices of --slices. */
bool contender_comes_in(const struct contender *contender, uint32_t chips);

/* An offer with the contender's scenario and no trials. It moves when the next is added. A
 * contender whose name gives a size takes as many such slices as make up `chips`, if it can. */
struct offer *space_add_offer(struct search_space *space, const struct contender *contender,
                              uint32_t chips);

/* Give every offer its trials. Where estimates tell which offers matter, only the layouts of the
 * first shape are listed, since that takes time. Fails only when interrupted. */
bool space_list_trials(struct search_space *space, const struct session *session,
                       struct error *err);

/* Add the layouts that an unlisted trial stands for. The trials of the offer move. */
void offer_list_shape(struct search_space *space, struct offer *offer, struct trial shape);

/* Keep the first obstacle, unless this one is no fault of the input and that one is. */
void offer_note_obstacle(struct search_space *space, struct offer *offer, enum error_kind kind,
                         const char *message);

/* The caller frees it. NULL on failure. */
struct machine *trial_machine(const struct offer *offer, const struct trial *trial,
                              struct error *err);

/* The scenario that runs a trial, which the caller frees. NULL on failure. */
struct scenario *trial_scenario(const struct search_space *space, const struct offer *offer,
                                const struct trial *trial, struct error *err);

void space_free(struct search_space *space);

#endif
