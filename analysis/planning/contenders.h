/* contenders.h - the systems that a study sets against each other, each with its own settings
 * and prices. */
#ifndef PODSIM_ANALYSIS_PLANNING_CONTENDERS_H
#define PODSIM_ANALYSIS_PLANNING_CONTENDERS_H

#include "run/cost/failures.h"
#include "run/cost/rates.h"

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

#endif
