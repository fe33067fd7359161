/* search_space.h - all that a study chooses among.
 *
 * An *offer* is one contender at one chip count. A *trial* is one of its shapes with one layout,
 * and so one run that could be simulated. */
#ifndef PODSIM_ANALYSIS_PLANNING_SEARCH_SPACE_H
#define PODSIM_ANALYSIS_PLANNING_SEARCH_SPACE_H

#include "run/cost/failures.h"
#include "run/cost/rates.h"
#include "run/scenario/question.h"
#include "run/session/session.h"

/* One entry of --systems. */
struct contender {
    const char *name;          /* as the user wrote it */
    const char *source;        /* without its size */
    uint32_t fixed_chips;      /* of one slice, if the name gives a size; else 0 */
    struct scenario *scenario; /* of the workload's command, with this system's own settings */
    const struct system *system;
    struct tariff tariff;
    struct reliability reliability;
};

/* A zeroed struct is empty. */
struct contenders {
    struct contender *at;
    size_t count;
    struct arena arena;
};

/* Load the study's --systems, which must share one currency, to run `command` on. A setting written
 * SYSTEM:KEY=VALUE goes to that system alone. `contenders` is to be freed in either case. */
bool contenders_load(struct contenders *contenders, const struct scenario *study,
                     const struct command *command, struct error *err);
void contenders_free(struct contenders *contenders);

/* Until a shape's layouts are listed, one trial stands for them all. */
struct trial {
    const char *system; /* with its shape */
    uint32_t slices;
    union parallelism layout;
    double bound_s, estimate_s; /* of a step; 0 if the workload cannot tell */
    double hops;                /* that its simulation would take; 0 until they are counted */
    bool unlisted;              /* it stands for a shape */
    bool tried;
    size_t order; /* before the last sorting */
};

struct offer {
    const struct contender *contender;
    uint32_t chips;
    struct scenario *scenario;
    struct question question;      /* of that, from space_list_trials() on */
    LIST_OF(struct trial) trials;  /* by rising estimate */
    struct network_bill surcharge; /* as its machine has it */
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

struct question trial_question(const struct offer *offer, const struct trial *trial);

void space_free(struct search_space *space);

/* Less is better in each. The first three are in the order of --minimize. */
enum measure {
    MEASURE_COST,   /* of the whole job, or else of a million tokens */
    MEASURE_TIME,   /* likewise; in serving, of one request */
    MEASURE_ENERGY, /* as the cost */
    MEASURE_SPEND,  /* what a budget limits: the cost of the job, or of an hour's serving */
    MEASURE_POWER,  /* at its peak */
    MEASURE_TTFT,   /* the 99th percentile */
    MEASURE_TPOT,   /* likewise */
    MEASURE_LOAD,   /* requests offered over the most that can be served; 0 if less */
    MEASURES
};

/* Times are in seconds, energy in joules and power in watts. */
struct figures {
    double of[MEASURES];
};

/* What a study must know of the command that it runs many times. */
struct workload {
    enum command_id command;
    const char *size_options; /* that say how much work there is, parted by spaces */
    bool grows_unasked;       /* without them, the work follows the chip count */

    /* Add the offer's trials on one machine; `site` is one with no layout. Where there are none,
     * say why in `obstacle`. */
    void (*list)(struct offer *offer, const struct machine *machine, struct trial site,
                 struct error *obstacle);

    /* Optional. About how many hops the trial would take. */
    double (*count_hops)(const struct offer *offer, const struct trial *trial);

    /* The figures of a trial with this step. With `at_best`, none is more than the simulation
     * would find. None falls as the step grows. */
    struct figures (*estimate)(const struct offer *offer, double step_s, bool at_best);

    /* The figures of a finished run. */
    struct figures (*measure)(const struct metrics *metrics);
};

extern const struct workload training_workload, serving_workload;

/* The cost, energy and peak power of an offer's chips over `time_s`, of which they compute for the
 * share `busy`. */
struct figures offer_figures(const struct offer *offer, double time_s, double busy);

#endif
