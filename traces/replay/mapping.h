/* mapping.h - a trace's ranks, groups and recorded times on the chips of one machine. */
#ifndef PODSIM_TRACES_REPLAY_MAPPING_H
#define PODSIM_TRACES_REPLAY_MAPPING_H

#include "collectives/plan/group.h"
#include "topology/machine.h"
#include "traces/trace.h"

struct rank_mapping {
    const struct trace *trace;
    uint32_t rank_count;
    uint32_t *chip_of_rank;
    struct coordinates
        *coordinates; /* of ranks, by group: for all that are not listed rank by rank */

    /* 1 where all ranks do the same and their teams are coordinates, so that the run can fold.
     * Otherwise there is a role for each rank. */
    uint32_t role_count;
    struct arena arena;
};

/* There must be a chip for each rank. Fails if the machine lacks an axis that the trace names.
 * Free it either way. What it assumes goes to `notes`. */
bool mapping_make(struct rank_mapping *mapping, const struct trace *trace,
                  const struct machine *machine, struct warnings *notes, struct error *err);
void mapping_free(struct rank_mapping *mapping);

static inline const struct sequence *mapping_sequence(const struct rank_mapping *mapping,
                                                      uint32_t role) {
    return &mapping->trace->sequences[mapping->trace->sequence_count == 1 ? 0 : role];
}

/* The lowest rank in the team of `rank`, which names the team; NO_RANK if it is in none. A permute
 * has one team of all ranks. */
uint32_t mapping_team(const struct rank_mapping *mapping, uint32_t group, uint32_t rank,
                      uint32_t *size);

/* Member `index` of the team of `rank`. */
uint32_t mapping_member(const struct rank_mapping *mapping, uint32_t group, uint32_t rank,
                        uint32_t index);

/* The chips of that team. It lasts as long as the mapping. */
struct group mapping_chips(struct rank_mapping *mapping, uint32_t group, uint32_t rank);

/* Factors on recorded durations. */
struct rescale {
    double arithmetic[DTYPE_COUNT];
    double memory;
};

/* `recorded_on` names the recorded system, or is NULL to go by the trace's own word. Where the
 * recorded chip is unknown, durations stay. The rule used goes to `notes`. */
bool rescale_find(struct rescale *rescale, const struct trace *trace, const char *recorded_on,
                  const struct chip *target, struct warnings *notes, struct error *err);

int64_t rescale_duration_ps(const struct rescale *rescale, const struct trace_op *op);

/* Where a chip shows several devices: the system with one device's share of each chip, and the
 * trace with a rank for each chip, or NULL. Its costs stay in `trace`. */
struct system system_of_device(const struct system *system, uint32_t device_count);
struct trace *trace_on_chips(const struct trace *trace, const struct system *device,
                             uint32_t device_count, struct error *err);

#endif
