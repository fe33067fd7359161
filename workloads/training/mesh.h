/* mesh.h - the groups of a layout on a machine, and the transfers within them. */
#ifndef PODSIM_WORKLOADS_TRAINING_MESH_H
#define PODSIM_WORKLOADS_TRAINING_MESH_H

#include "workloads/placement/placement.h"
#include "workloads/training/job.h"

/* The parallel axis under which a group's traffic is reported. */
extern const char *const group_axis_names[GROUP_COUNT];

/* As if no tokens were relayed, which depends on the machine. */
uint32_t group_size(const struct layout *layout, enum parallel_group group);

/* A collective; COLLECTIVE_SEND_RECV passes the bytes one step round the group. */
struct group_transfer {
    enum collective_op op;
    enum parallel_group group;
    uint64_t bytes; /* as in nccl-tests; 0 when there is nothing to do */
};

/* Rounds the bytes up. Nothing is sent in a group of one. */
struct group_transfer transfer_in(const struct layout *layout, enum parallel_group group,
                                  enum collective_op op, double bytes);

/* The same, where the group's size is known. */
struct group_transfer transfer_among(uint32_t members, enum parallel_group group,
                                     enum collective_op op, double bytes);

enum {
    MESH_AXES = 5
};

struct mesh {
    const struct machine *machine;
    struct mesh_axis axes[MESH_AXES];
    struct group groups[GROUP_COUNT];
    double relayed_share; /* of the copies of a token, one for each of its experts */
};

/* Fails only where the job's placement does not suit the layout. */
bool mesh_place(struct mesh *mesh, const struct training_job *job, const struct machine *machine,
                const struct layout *layout, struct error *err);

/* Software that relays tokens sends one copy over the network to each node that has any of a
 * token's experts, and the node's own links then fan it out. This gives the first hop of a
 * transfer of GROUP_EXPERT. The two hops stream, and so run at once. */
struct group_transfer mesh_relay(const struct mesh *mesh, struct group_transfer dispatch);

static inline bool mesh_sends(const struct mesh *mesh, struct group_transfer transfer) {
    return transfer.bytes > 0 && mesh->groups[transfer.group].size > 1;
}

struct transfer_plan {
    const struct schedule *schedule;
    double estimate_s;
};

/* Fails if the transfer is too big. The schedule lives as long as the planner. */
bool mesh_plan(const struct mesh *mesh, struct planner *planner, struct group_transfer transfer,
               struct transfer_plan *plan, struct error *err);

/* Software can hide a tensor group's traffic inside a matmul only where the chips reach each
 * other's memory, and not through a network. */
bool mesh_can_overlap(const struct mesh *mesh, enum parallel_group group);

/* How long a step that computes for `compute_s` waits for its slowest replica and host. */
double mesh_straggling_s(const struct mesh *mesh, const struct training_job *job, double compute_s);

#endif
