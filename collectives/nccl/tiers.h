/* tiers.h - a collective as a pipeline of stages, each within nodes or between them.
 *
 *   all-reduce      scatter in the node, all-reduce along each rail, gather in the node
 *   reduce-scatter  the first of these, and a scatter along each rail; all-gather the reverse
 *
 * The buffer is cut into slices, and in phase p stage s works on slice p - s, so that the NICs and
 * the node's links are busy together. A stage is a row of legs, each a scatter or a gather among
 * the members that differ in some digits: round a ring, or all at once. Between nodes there is a
 * ring for every prime factor of their number. That moves as many bytes as one long ring, in few
 * messages, and folds whatever else the program does.
 *
 * A part is a slice. A piece's number has a digit for each leg, the first highest. */
#ifndef PODSIM_COLLECTIVES_NCCL_TIERS_H
#define PODSIM_COLLECTIVES_NCCL_TIERS_H

#include "collectives/nccl/call.h"

struct tier_leg {
    uint32_t first_digit, digits; /* in `digits` of the tiers */
    uint32_t members;
    uint32_t block; /* pieces in one message */
    bool at_once, remote;
};

/* Legs `first` to `end` as a scatter, then back as a gather; either may be left out. */
struct tier_stage {
    uint32_t first, end;
    bool scatters, gathers;
};

enum {
    MAX_STAGES = 3
};

struct tiers {
    struct nccl_plan plan;
    bool in_switch;
    struct digits digits;
    struct tier_leg legs[MAX_DIGITS];
    struct tier_stage stages[MAX_STAGES];
    uint32_t leg_count, stage_count;
};

/* With one slice, no overhead and no name. The rank map must be regular. */
struct tiers *tiers_new(const struct nccl_call *call, bool in_switch);

void tiers_set_slices(struct tiers *tiers, uint32_t slices);

/* The member `offset` further along the leg. */
uint32_t tiers_peer(const struct tiers *tiers, const struct tier_leg *leg, uint32_t chip,
                    uint32_t offset);

static inline uint32_t leg_rounds(const struct tier_leg *leg) {
    return leg->at_once ? 1 : leg->members - 1;
}

#endif
