/* seating.h - a trace's ranks and groups on the chips of one machine. */
#ifndef PODSIM_TRACES_REPLAY_SEATING_H
#define PODSIM_TRACES_REPLAY_SEATING_H

#include "collectives/plan/group.h"
#include "topology/machine.h"
#include "traces/trace.h"

struct seating {
    const struct trace *trace;
    uint32_t rank_count;
    uint32_t *chip_of_rank;
    struct digits *digits; /* of ranks, by group: for all that are not listed rank by rank */

    /* 1 where all ranks do the same and their teams are digits, so that the run can fold.
     * Otherwise there is a role for each rank. */
    uint32_t role_count;
    struct arena arena;
};

/* There must be a chip for each rank. Fails if the machine lacks an axis that the trace names.
 * Free it either way. What it assumes goes to `notes`. */
bool seating_arrange(struct seating *seating, const struct trace *trace,
                     const struct machine *machine, struct warnings *notes, struct error *err);
void seating_free(struct seating *seating);

static inline const struct sequence *seating_sequence(const struct seating *seating,
                                                      uint32_t role) {
    return &seating->trace->sequences[seating->trace->sequence_count == 1 ? 0 : role];
}

/* The lowest rank in the team of `rank`, which names the team; NO_RANK if it is in none. A permute
 * has one team of all ranks. */
uint32_t seating_team(const struct seating *seating, uint32_t group, uint32_t rank, uint32_t *size);

/* Member `index` of the team of `rank`. */
uint32_t seating_member(const struct seating *seating, uint32_t group, uint32_t rank,
                        uint32_t index);

/* The chips of that team. It lasts as long as the seating. */
struct group seating_chips(struct seating *seating, uint32_t group, uint32_t rank);

#endif
