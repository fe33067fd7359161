/* replica_groups.h - the HLO instructions that communicate, and their devices as a trace's groups.
 */
#ifndef PODSIM_TRACES_HLO_REPLICA_GROUPS_H
#define PODSIM_TRACES_HLO_REPLICA_GROUPS_H

#include "traces/groups.h"
#include "traces/hlo/module.h"

/* What is known of one module's groups. Start as {module, trace}. */
struct replica_groups {
    const struct hlo_module *module;
    struct trace *trace;
    struct numbering spellings;
    LIST_OF(uint32_t) group_of_spelling;
};

/* Set the trace's `rank_count`: from the header, or where that is silent, from the groups.
 * It stays 0 if neither says. */
bool replica_groups_count_devices(struct replica_groups *groups, struct error *err);

/* The text that starts with the pairs of a send or recv between devices; NULL for any other. */
const char *pairs_of_send(const struct instruction *instruction);

void replica_groups_free(struct replica_groups *groups);

/* Add the teams; false if the text is malformed. The comma before a mesh's "device_ids=" makes the
 * rest of it look like another attribute: pass that one's value too, or NULL. */
bool parse_group_spelling(const char *text, const char *device_ids, struct teams *teams);

/* Whether it is, or starts, a collective, a permute or a send between devices. */
bool starts_transfer(const struct instruction *instruction);

/* The operation of an instruction that does. */
bool transfer_op(struct replica_groups *groups, const struct computation *computation,
                 const struct instruction *instruction, struct trace_op *op, struct error *err);

#endif
