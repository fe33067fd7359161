/* search_space.h - all that a study chooses among.
 *
 * An *offer* is one contender at one chip count, and a *site* one of its shapes. A *trial* is a
 * site whose layout the run's own search is to choose (run/search/), or a *runner-up*: a site with
 * one more layout, for a list that has room. Its *figure* is what that search makes least. */
#ifndef PODSIM_ANALYSIS_PLANNING_SEARCH_SPACE_H
#define PODSIM_ANALYSIS_PLANNING_SEARCH_SPACE_H

#include "run/cost/failures.h"
#include "run/cost/rates.h"
#include "run/scenario/question.h"
#include "run/serving/candidates.h"

/* One entry of --systems. */
struct contender {
    const char *name;          /* as the user wrote it */
    const char *source;        /* without its size */
    uint32_t fixed_chips;      /* of one slice, if the name gives a size; else 0 */
    struct scenario *scenario; /* of the workload's command, with this system's own settings */
    const struct system *system;
    struct tariff tariff;
    struct reliability reliability;
    curve_list curves; /* in serving */
    uint32_t failures; /* of its runs */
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

struct goal {
    enum measure objective;
    struct figures limits; /* 0 for none */
    size_t top;            /* how many to list; 0 for the best of every offer */
    enum search_effort effort;
};

enum trial_state {
    TRIAL_UNLISTED, /* only its bound is known */
    TRIAL_LISTED,
    TRIAL_SCOUTED, /* one layout has been run, with no search */
    TRIAL_DONE,
};

struct trial {
    const char *system; /* with its shape */
    uint32_t slices;
    enum trial_state state;
    bool is_runner_up;
    bool is_rival;            /* a runner-up that the goal may prefer to the search's pick */
    struct run_choice choice; /* the best by estimate, or the runner-up's */
    double bound, estimate;   /* of its figure; 0 if the workload cannot tell */
    uint32_t unsettled;       /* candidates of the site that are neither simulated nor ruled out */
    size_t order;             /* before the last sorting */
};

typedef LIST_OF(struct trial) trial_list;

/* What the work is like at any size. All 0 until a site of the system has been listed. */
struct work_outline {
    double steps;        /* in the job or in a million tokens; in serving, in a request */
    double least_chip_s; /* the least figure, times the chips */

    /* In serving. */
    double least_prompt_chip_s, least_token_chip_s;
    double offered_per_s, most_per_s; /* requests: as asked, and as they come in the run */
};

struct offer {
    struct contender *contender;
    uint32_t chips;
    struct scenario *scenario;
    struct question question;      /* of that, from space_add_sites() on */
    trial_list trials;             /* those that are listed first, by rising estimate */
    struct network_bill surcharge; /* as its machine has it */
    const char *obstacle;          /* why there is no trial, or why one failed */
    enum error_kind obstacle_kind; /* ERROR_RUN if it is a want of memory or the like */
    struct work_outline outline;
};

static inline double trial_bound(const struct offer *offer, const struct trial *trial) {
    double at_peak = offer->outline.least_chip_s / offer->chips;
    return trial->bound > at_peak ? trial->bound : at_peak;
}

/* Start with `workload` and `goal` set and all else zeroed; then load the contenders and add
 * offers. */
struct search_space {
    const struct workload *workload;
    struct goal goal;
    bool joins_any_slices; /* and not only large ones */
    struct contenders contenders;
    LIST_OF(struct offer) offers; /* contender by contender, by rising chips */
    struct arena arena;
};

/* Whether the contender has that many chips, in as many slices as it may take. One whose name gives
 * a size takes just the slices of --slices. */
bool contender_comes_in(const struct search_space *space, const struct contender *contender,
                        uint32_t chips);

/* An offer with the contender's scenario and no trials. It moves when the next is added. A
 * contender whose name gives a size takes as many such slices as make up `chips`, if it can. */
struct offer *space_add_offer(struct search_space *space, struct contender *contender,
                              uint32_t chips);

/* Give every offer its sites, unlisted. */
void space_add_sites(struct search_space *space);

/* The layouts of one site. */
struct site_listing {
    struct trial site;
    double cutoff; /* those whose bound reaches it are of no interest */

    trial_list trials; /* the site with its best estimate, and then any runners-up */
    bool is_cut_off;   /* there is none for that reason */
    struct error obstacle;
};

/* Offers may be listed side by side, unless the workload is rough and they share a contender. */
void offer_list_site(const struct search_space *space, struct offer *offer,
                     struct site_listing *listing);

/* Put the listing in place of the offer's trial at `index`, and free it. The trials move. */
void offer_take_listing(struct search_space *space, struct offer *offer, size_t index,
                        struct site_listing *listing);

/* Keep the first obstacle, unless this one is no fault of the input and that one is. */
void offer_note_obstacle(struct search_space *space, struct offer *offer, enum error_kind kind,
                         const char *message);

/* With its layout open. */
struct question trial_question(const struct offer *offer, const struct trial *trial);

void space_free(struct search_space *space);

/* What a study must know of the command that it runs many times. */
struct workload {
    enum command_id command;
    const char *size_options; /* that say how much work there is, parted by spaces */
    bool grows_unasked;       /* without them, the work follows the chip count */

    uint32_t slice_counts;  /* that are tried: the fewest that there can be, and the next */
    double most_correction; /* of one size's estimate by the runs of another, as a factor */
    double doubt;           /* a site is searched if its estimate over this would win */

    /* Its estimates need correcting by runs, are the same for every shape, and come with no bounds
     * but those of the outline. */
    bool is_rough;

    /* Fill in the listing and the offer's outline. */
    void (*list)(const struct search_space *space, struct offer *offer,
                 const struct machine *machine, struct site_listing *listing);

    /* Optional. Replace the choice for so many chips by one that did well at another size. */
    void (*adopt)(struct run_choice *choice, uint32_t chips, const struct run_choice *proven,
                  uint32_t proven_chips);

    /* The figures of a trial with this figure. With `at_best` that is a bound, and none is more
     * than a run would find. None falls as it grows. */
    struct figures (*estimate)(const struct offer *offer, double figure, bool at_best);

    /* The figures of a finished run. */
    struct figures (*measure)(const struct offer *offer, const struct metrics *metrics);
};

extern const struct workload training_workload, serving_workload;

/* The cost, energy and peak power of an offer's chips over `time_s`, of which they compute for the
 * share `busy`. */
struct figures offer_figures(const struct offer *offer, double time_s, double busy);

#endif
