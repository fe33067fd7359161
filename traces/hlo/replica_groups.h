/* replica_groups.h - the devices of an HLO collective, as a group of the trace. */
#ifndef PODSIM_TRACES_HLO_REPLICA_GROUPS_H
#define PODSIM_TRACES_HLO_REPLICA_GROUPS_H

#include "traces/hlo/module.h"

/* What is known of one module's groups. Start as {module, trace}. */
struct replica_groups {
    const struct module *module;
    struct trace *trace;
    struct numbering spellings;
    LIST_OF(uint32_t) group_of_spelling;
};

/* Set the trace's `rank_count`: from the header, or where that is silent, from the groups.
 * It stays 0 if neither says. */
bool replica_groups_count_devices(struct replica_groups *groups, struct error *err);

/* The text that starts with the pairs of a send or recv between devices; NULL for any other. */
const char *pairs_of_send(const struct instruction *instruction);

/* The trace's group for a collective, a collective-permute or a send with pairs. */
bool replica_groups_find(struct replica_groups *groups, const struct instruction *instruction,
                         uint32_t *group, struct error *err);

void replica_groups_free(struct replica_groups *groups);

#endif
