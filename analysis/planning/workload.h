/* workload.h - what a study must know of the command that it runs many times. */
#ifndef PODSIM_ANALYSIS_PLANNING_WORKLOAD_H
#define PODSIM_ANALYSIS_PLANNING_WORKLOAD_H

#include "analysis/planning/search_space.h"
#include "run/session/session.h"
#include "topology/machine.h"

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

struct workload {
    const struct command *command;
    const char *rate_key; /* the result's work a second */
    bool rate_is_per_chip;
    const char *size_options; /* that say how much work there is, parted by spaces */
    bool grows_unasked;       /* without them, the work follows the chip count */

    /* For weak scaling: multiply the work that one of `size_options` gives. */
    bool (*grow)(struct scenario *scenario, double factor, struct error *err);

    /* Add the offer's trials on one machine; `site` is one with no layout. Where there are none,
     * say why in `obstacle`. */
    void (*list)(struct offer *offer, const struct machine *machine, struct trial site,
                 struct error *obstacle);

    /* Set the options that ask for a layout. NULL if there are none. */
    bool (*ask_for)(struct scenario *scenario, const struct layout *layout, struct error *err);

    /* Optional. About how many hops the trial would take. */
    double (*count_hops)(const struct offer *offer, const struct trial *trial);

    /* Optional. Drop options that cost time and change no figure, and return whether there were
     * any. What is listed is run again with them. */
    bool (*lighten)(struct scenario *scenario);

    /* The figures of a trial with this step. With `at_best`, none is more than the simulation
     * would find. None falls as the step grows. */
    struct figures (*foresee)(const struct offer *offer, double step_s, bool at_best);

    /* The figures of a finished run. */
    struct figures (*measure)(const struct result *result);
};

extern const struct workload training_workload, serving_workload, collective_workload;

/* For foresee(): the cost, energy and peak power of an offer's chips over `time_s`, of which they
 * compute for the share `busy`. */
struct figures offer_figures(const struct offer *offer, double time_s, double busy);

/* For grow(): multiply an option, to the nearest whole if it must be one. */
bool multiply_option(struct scenario *scenario, const char *name, double factor, struct error *err);

/* Whether the options say what load to serve, rather than leave it to the targets. */
bool serving_has_load(const struct scenario *scenario);

#endif
