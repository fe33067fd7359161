#include "workloads/training/mesh.h"

#include "base/integers.h"
#include "collectives/point_to_point.h"

#include <math.h>

const char *const group_axis_names[GROUP_COUNT] = {
    [GROUP_TENSOR] = "tp",          [GROUP_CONTEXT] = "cp",         [GROUP_EXPERT] = "ep",
    [GROUP_PIPELINE] = "pp",        [GROUP_SHARDS] = "fsdp",        [GROUP_EXPERT_SHARDS] = "fsdp",
    [GROUP_REPLICAS] = "dp",        [GROUP_EXPERT_REPLICAS] = "dp", [GROUP_TABLES] = "tables",
    [GROUP_TABLE_NODES] = "tables", [GROUP_EXPERT_NODES] = "ep",    [GROUP_EXPERT_TENSOR] = "tp",
};

/* The axes that share out a stage's chips, innermost first. */
enum stage_axis {
    STAGE_TP,
    STAGE_CP,
    STAGE_FSDP,
    STAGE_DP,
    STAGE_AXES
};

/* The group that an axis belongs to, for the weights that every token meets. */
static enum parallel_group common_group(const struct layout *layout, enum stage_axis axis) {
    if (axis == STAGE_TP)
        return GROUP_TENSOR;
    bool shards = axis == STAGE_FSDP || (axis == STAGE_CP && layout->shards_over_cp);
    return shards ? GROUP_SHARDS : GROUP_REPLICAS;
}

/* The group of what etp and ep leave of an axis. */
static enum parallel_group spare_group(const struct layout *layout, enum stage_axis axis) {
    bool shards = axis == STAGE_TP ? layout->fsdp > 1 : common_group(layout, axis) == GROUP_SHARDS;
    return shards ? GROUP_EXPERT_SHARDS : GROUP_EXPERT_REPLICAS;
}

/* The factor of each axis that goes to etp, to ep and to neither. They take the innermost chips. */
struct expert_split {
    uint32_t etp[STAGE_AXES], ep[STAGE_AXES], spare[STAGE_AXES];
};

static uint32_t take_factor(uint32_t *wanted, uint32_t *available) {
    uint32_t factor = *wanted == 1 ? 1 : (uint32_t)greatest_common_divisor(*wanted, *available);
    *wanted /= factor;
    *available /= factor;
    return factor;
}

static struct expert_split split_for_experts(const struct layout *layout) {
    struct expert_split split = {.spare = {layout->tp, layout->cp, layout->fsdp, layout->dp}};
    uint32_t etp = layout->etp, ep = layout->ep;
    for (enum stage_axis axis = 0; axis < STAGE_AXES; axis++) {
        split.etp[axis] = take_factor(&etp, &split.spare[axis]);
        split.ep[axis] = take_factor(&ep, &split.spare[axis]);
    }
    return split;
}

static uint32_t spare_size(const struct layout *layout, enum parallel_group group) {
    struct expert_split split = split_for_experts(layout);
    uint32_t size = 1;
    for (enum stage_axis axis = 0; axis < STAGE_AXES; axis++)
        size *= spare_group(layout, axis) == group ? split.spare[axis] : 1;
    return size;
}

uint32_t group_size(const struct layout *layout, enum parallel_group group) {
    switch (group) {
    case GROUP_TENSOR:
        return layout->tp;
    case GROUP_CONTEXT:
        return layout->cp;
    case GROUP_EXPERT:
        return layout->ep;
    case GROUP_EXPERT_TENSOR:
        return layout->etp;
    case GROUP_EXPERT_NODES:
        return 1;
    case GROUP_PIPELINE:
        return layout->pp;
    case GROUP_SHARDS:
        return layout->fsdp * (layout->shards_over_cp ? layout->cp : 1);
    case GROUP_REPLICAS:
        return layout->dp * (layout->shards_over_cp ? 1 : layout->cp);
    case GROUP_EXPERT_SHARDS:
    case GROUP_EXPERT_REPLICAS:
        return spare_size(layout, group);
    default:
        return layout->dp;
    }
}

struct group_transfer transfer_among(uint32_t members, enum parallel_group group,
                                     enum collective_op op, double bytes) {
    if (bytes == 0 || members == 1)
        return (struct group_transfer){op, group, 0};
    /* Capped just past the limit, which the planner then reports. */
    return (struct group_transfer){op, group,
                                   (uint64_t)fmin(ceil(bytes), (double)(MAX_COLLECTIVE_BYTES + 1))};
}

struct group_transfer transfer_in(const struct layout *layout, enum parallel_group group,
                                  enum collective_op op, double bytes) {
    return transfer_among(group_size(layout, group), group, op, bytes);
}

/* Part a group at the edge of a node, unless its chips lie unevenly across that edge. */
static bool part_at_nodes(struct mesh *mesh, enum parallel_group group, enum parallel_group rest) {
    uint32_t domain = machine_domain_chips(mesh->machine);
    struct coordinates whole = mesh->groups[group].coordinates, inside = {0}, across = {0};
    for (const struct coordinate *coordinate = whole.at; coordinate < whole.at + whole.count;
         coordinate++) {
        if (domain % coordinate_end(*coordinate) == 0) {
            coordinates_add(&inside, *coordinate);
        } else if (coordinate->stride % domain == 0) {
            coordinates_add(&across, *coordinate);
        } else if (domain % coordinate->stride == 0 && coordinate_end(*coordinate) % domain == 0) {
            coordinates_add(&inside,
                            (struct coordinate){coordinate->stride, domain / coordinate->stride});
            coordinates_add(&across,
                            (struct coordinate){domain, coordinate_end(*coordinate) / domain});
        } else {
            return false;
        }
    }
    if (across.count == 0)
        return false;
    mesh->groups[group] = group_of_coordinates(&inside);
    mesh->groups[rest] = group_of_coordinates(&across);
    return true;
}

struct group_transfer mesh_relay(const struct mesh *mesh, struct group_transfer dispatch) {
    return (struct group_transfer){COLLECTIVE_ALL_TO_ALL, GROUP_EXPERT_NODES,
                                   (uint64_t)llround((double)dispatch.bytes * mesh->relayed_share)};
}

static void join_group(struct coordinates *group, const struct coordinates *more) {
    if (more->count > 0)
        *group = placement_join(group, more);
}

static void group_stage_axes(const struct layout *layout,
                             const struct mesh_axis *const axes[STAGE_AXES],
                             struct coordinates groups[GROUP_COUNT]) {
    struct expert_split split = split_for_experts(layout);
    for (enum stage_axis axis = 0; axis < STAGE_AXES; axis++) {
        struct coordinates rest = axes[axis]->coordinates, taken;
        join_group(&groups[common_group(layout, axis)], &rest);
        placement_split(&rest, split.etp[axis], &taken, &rest);
        join_group(&groups[GROUP_EXPERT_TENSOR], &taken);
        placement_split(&rest, split.ep[axis], &taken, &rest);
        join_group(&groups[GROUP_EXPERT], &taken);
        join_group(&groups[spare_group(layout, axis)], &rest);
    }
}

bool mesh_place(struct mesh *mesh, const struct training_job *job, const struct machine *machine,
                const struct layout *layout, struct error *err) {
    /* The pipeline is outermost on GPUs, as in Megatron. On a torus it lies inside the data axes,
     * whose rings then keep the wrap-around links. */
    static const struct {
        uint32_t pp, fsdp, dp;
    } places[] = {[false] = {.fsdp = 2, .dp = 3, .pp = 4}, [true] = {.pp = 2, .fsdp = 3, .dp = 4}};
    bool on_torus = machine_is_torus(machine);
    *mesh = (struct mesh){.machine = machine};
    struct mesh_axis *tp = &mesh->axes[0], *cp = &mesh->axes[1];
    struct mesh_axis *pp = &mesh->axes[places[on_torus].pp];
    struct mesh_axis *fsdp = &mesh->axes[places[on_torus].fsdp];
    struct mesh_axis *dp = &mesh->axes[places[on_torus].dp];
    *tp = (struct mesh_axis){.name = "tp", .size = layout->tp};
    *cp = (struct mesh_axis){.name = "cp", .size = layout->cp};
    *fsdp = (struct mesh_axis){.name = "fsdp", .size = layout->fsdp};
    *dp = (struct mesh_axis){.name = "dp", .size = layout->dp, .spans_slices = true};
    *pp = (struct mesh_axis){.name = "pp", .size = layout->pp, .spans_slices = true};
    const char *placement = job->placement ? job->placement : axis_orders[layout->axis_order];
    if (!placement_assign(machine, mesh->axes, MESH_AXES, placement, err))
        return false;

    struct coordinates coordinates[GROUP_COUNT] = {
        [GROUP_CONTEXT] = cp->coordinates,
        [GROUP_PIPELINE] = pp->coordinates,
        [GROUP_TABLES] =
            job->model->kind == MODEL_RECOMMENDER ? dp->coordinates : (struct coordinates){0},
    };
    group_stage_axes(layout, (const struct mesh_axis *[]){tp, cp, fsdp, dp}, coordinates);
    for (uint32_t group = 0; group < GROUP_COUNT; group++)
        mesh->groups[group] = group_of_coordinates(&coordinates[group]);
    part_at_nodes(mesh, GROUP_TABLES, GROUP_TABLE_NODES);
    const struct transformer *shape = &job->model->transformer;
    if (job->stack.relays_tokens && part_at_nodes(mesh, GROUP_EXPERT, GROUP_EXPERT_NODES))
        mesh->relayed_share =
            nodes_visited_per_token(shape, mesh->groups[GROUP_EXPERT_NODES].size) /
            shape->experts_per_token;
    return true;
}

/* About how long one chip takes to send to the next of the group. */
static double send_s(const struct mesh *mesh, enum parallel_group group, uint64_t bytes) {
    const struct coordinates *coordinates = &mesh->groups[group].coordinates;
    double slowest_s = 0;
    for (uint32_t d = 0; d < mesh->machine->dimension_count; d++) {
        const struct dimension *dimension = &mesh->machine->dimensions[d];
        for (uint32_t i = 0; i < coordinates->count; i++) {
            if (!coordinates_overlap(coordinates->at[i], dimension->coordinate))
                continue;
            /* Groups that interleave along a torus axis share its links. */
            double sharers = dimension_is_on_grid(dimension)
                                 ? coordinates->at[i].stride / dimension->coordinate.stride
                                 : 1;
            slowest_s = fmax(slowest_s, dimension->latency_s +
                                            fmax(sharers, 1) * (double)bytes / dimension->rate_Bps);
        }
    }
    return slowest_s;
}

bool mesh_plan(const struct mesh *mesh, struct planner *planner, struct group_transfer transfer,
               struct transfer_plan *plan, struct error *err) {
    const struct group *group = &mesh->groups[transfer.group];
    if (transfer.op == COLLECTIVE_SEND_RECV) {
        plan->schedule = transfer_along(planner, group, 1, SIDE_BOTH, transfer.bytes);
        plan->estimate_s = send_s(mesh, transfer.group, transfer.bytes);
        return true;
    }
    struct collective_request request = {
        .op = transfer.op, .group = *group, .size_bytes = transfer.bytes};
    const struct collective *collective = collective_plan(planner, &request, err);
    if (!collective)
        return FAIL_WITHIN(err, "the %s of %s", collective_op_names[transfer.op],
                           group_axis_names[transfer.group]);
    *plan = (struct transfer_plan){&collective->schedule, collective->estimate_s};
    return true;
}

bool mesh_can_overlap(const struct mesh *mesh, enum parallel_group group) {
    const struct coordinates *coordinates = &mesh->groups[group].coordinates;
    if (group != GROUP_TENSOR || coordinates->count == 0)
        return true;
    uint32_t span = coordinate_end(coordinates->at[coordinates->count - 1]),
             domain = machine_domain_chips(mesh->machine);
    return domain % span == 0;
}

/* Replicas that a network joins drift apart between their reductions. And between two steps all
 * chips wait for the last host, which reads the loss back, logs and fetches data; a recommender's
 * loop is made for steps of milliseconds, and does all that beside them. */
double mesh_straggling_s(const struct mesh *mesh, const struct training_job *job,
                         double compute_s) {
    double replicas = (double)mesh->groups[GROUP_SHARDS].size * mesh->groups[GROUP_REPLICAS].size;
    double domains = (double)mesh->machine->chips / machine_domain_chips(mesh->machine);
    double host_s = job->model->kind == MODEL_RECOMMENDER ? 0 : job->stack.host_noise_s;
    return job->stack.noise * log2(fmin(domains, replicas)) * compute_s +
           host_s * log2(mesh->machine->chips);
}
