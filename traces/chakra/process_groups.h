/* process_groups.h - who belongs to the groups that Chakra's collectives name.
 *
 * Members come from the rank's own process_group:init node, or else from a JSON file beside the
 * trace, or else they are the ranks that use the name. */
#ifndef PODSIM_TRACES_CHAKRA_PROCESS_GROUPS_H
#define PODSIM_TRACES_CHAKRA_PROCESS_GROUPS_H

#include "traces/trace.h"

struct process_groups;

/* `file` lists the groups, or is NULL. NULL on failure. */
struct process_groups *process_groups_new(struct trace *trace, const char *file, struct error *err);
void process_groups_free(struct process_groups *groups); /* NULL is fine */

/* While a rank's file is read: a number for a group, counting from 0 in each file. */
uint32_t process_group_named(struct process_groups *groups, const char *name);
uint32_t process_group_along(struct process_groups *groups, const int *spans_dimension,
                             size_t count);

/* The input of a process_group:init node. */
void process_groups_declare(struct process_groups *groups, const char *values);

/* Once the rank's sequence is whole. */
void process_groups_end_rank(struct process_groups *groups, uint32_t rank);

/* One more than the highest rank that any group lists, or 0. */
uint32_t process_groups_rank_count(const struct process_groups *groups);

/* Once the trace has its `rank_count`: point every collective at one of the trace's groups. */
bool process_groups_finish(struct process_groups *groups, struct error *err);

#endif
