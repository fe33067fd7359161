/* transfer_facts.h - sizes, groups and peers, as the profiler's events spell them. */
#ifndef PODSIM_TRACES_KINETO_TRANSFER_FACTS_H
#define PODSIM_TRACES_KINETO_TRANSFER_FACTS_H

#include "traces/kineto/json_stream.h"
#include "traces/kineto/profile.h"

/* From an NCCL kernel, a record_param_comms operator or an "nccl:" annotation. Leaves `span` and
 * `thread` to the caller. */
struct transfer_facts read_transfer_facts(struct profile *profile, const char *name,
                                          const struct item *args);

/* An element of distributedInfo.pg_config. */
void read_group_config(struct profile *profile, const struct item *config);

/* Continue a shortened list by its pattern. It stays shortened unless that fits the group's size
 * and last member. */
void complete_members(struct profile_group *group);

/* The group of that name, which is added if it is new. */
uint32_t profile_group_named(struct profile *profile, const char *name);

#endif
