/* schedule.c - an MSCCL file as a schedule.
 *
 * Thread blocks that are joined by messages or waits share a lane. A message's round is the number
 * of messages on the longest chain that leads to it. Large chunks go in several *loops* over the
 * file's steps, so that its blocks work on different loops at once. Software's delays along the
 * longest chain of one loop are charged at the start. */
#include "collectives/msccl/file.h"
#include "collectives/nccl/nccl.h"

#include <stdlib.h>

enum {
    LOOP_BYTES = 2 << 20, /* of a chunk: half of NCCL's buffer for one connection */
    MAX_LOOPS = 16,       /* more would gain little, and every one takes hops */
};

/* One end of a message. */
struct msccl_end {
    uint64_t key; /* of the rank, the lane and the round; sends come before receives */
    uint32_t to;  /* a rank */
    uint32_t serial;
    uint64_t bytes;
};

struct msccl_plan {
    struct plan plan;
    const struct msccl_file *file;
    struct msccl_end *ends; /* by key */
    uint32_t end_count;
};

static uint64_t end_key(uint32_t rank, uint32_t lane, uint32_t round, bool receives) {
    return (((uint64_t)rank * MAX_LANES + lane) * MAX_ROUNDS + round) * 2 + receives;
}

static uint64_t key_of_step(const struct msccl_plan *plan, struct step at) {
    return end_key(group_rank(&plan->plan.collective.group, at.chip), at.lane, at.round, false);
}

/* The index of the first end whose key is at least `key`. */
static uint32_t first_end(const struct msccl_plan *plan, uint64_t key) {
    return (uint32_t)count_keys_below(plan->ends, plan->end_count, sizeof *plan->ends, key);
}

static struct rounds msccl_rounds(const struct schedule *schedule, struct step at) {
    const struct msccl_plan *plan = (const struct msccl_plan *)schedule;
    uint64_t key = key_of_step(plan, at);
    uint32_t sends = first_end(plan, key);
    if (sends == plan->end_count || plan->ends[sends].key / 2 / MAX_ROUNDS != key / 2 / MAX_ROUNDS)
        return (struct rounds){0};
    uint32_t idle = (uint32_t)((plan->ends[sends].key - key) / 2);
    if (idle)
        return (struct rounds){idle};
    uint32_t receives = first_end(plan, key + 1);
    return (struct rounds){1, receives - sends, first_end(plan, key + 2) - receives};
}

static void msccl_message(const struct schedule *schedule, struct step at, uint32_t index,
                          struct message *message) {
    const struct msccl_plan *plan = (const struct msccl_plan *)schedule;
    const struct msccl_end *end = &plan->ends[first_end(plan, key_of_step(plan, at)) + index];
    struct lane_address to = {group_chip_at(&plan->plan.collective.group, at.chip, end->to),
                              at.lane};
    plan_address(&plan->plan, at.chip, to, end->bytes, message);
}

static bool prove_file(const struct collective *collective, struct error *err) {
    return msccl_prove(((const struct msccl_plan *)collective)->file, err);
}

static uint32_t root_of(uint32_t *parents, uint32_t block) {
    while (parents[block] != block)
        block = parents[block] = parents[parents[block]];
    return block;
}

/* By block. The caller frees them. */
static uint32_t *find_lanes(const struct msccl_file *file, uint32_t *lane_count) {
    uint32_t *parents = allocate(file->blocks.count, sizeof *parents), count = 0;
    uint32_t *lanes = allocate(file->blocks.count, sizeof *lanes);
    for (uint32_t block = 0; block < file->blocks.count; block++)
        parents[block] = block;
    for (size_t i = 0; i < file->steps.count * MSCCL_WAITS; i++) {
        const struct msccl_step *step = &file->steps.at[i / MSCCL_WAITS];
        if (step->after[i % MSCCL_WAITS] == MSCCL_NONE)
            continue;
        uint32_t own = root_of(parents, step->block);
        uint32_t other = root_of(parents, file->steps.at[step->after[i % MSCCL_WAITS]].block);
        parents[max_u32(own, other)] = min_u32(own, other);
    }
    for (uint32_t block = 0; block < file->blocks.count; block++) {
        uint32_t root = root_of(parents, block);
        lanes[block] = root == block ? count++ % MAX_LANES : lanes[root];
    }
    free(parents);
    *lane_count = max_u32(1, min_u32(count, MAX_LANES));
    return lanes;
}

/* `rounds` has, for each step, the round in which it could send in the last loop. */
static void add_loop(struct msccl_plan *plan, const uint32_t *lanes, uint32_t *rounds,
                     uint64_t chunk_bytes) {
    const struct msccl_file *file = plan->file;
    for (size_t i = 0; i < file->steps.count; i++) {
        const struct msccl_step *step = &file->steps.at[file->order[i]];
        const struct msccl_block *block = &file->blocks.at[step->block];
        const uint32_t *after = step->after;
        bool is_first = after[AFTER_PREVIOUS] == MSCCL_NONE;
        uint32_t round =
            rounds[is_first ? block->first_step + block->steps - 1 : after[AFTER_PREVIOUS]];
        if (after[AFTER_DEPENDENCY] != MSCCL_NONE)
            round = max_u32(round, rounds[after[AFTER_DEPENDENCY]]);
        if (step->action->receives) {
            uint32_t sent = rounds[after[AFTER_SEND]], lane = lanes[step->block];
            plan->ends[plan->end_count] =
                (struct msccl_end){end_key(block->from, lane, sent, false), block->gpu,
                                   plan->end_count, step->chunks * chunk_bytes};
            plan->ends[plan->end_count + 1].key = end_key(block->gpu, lane, sent, true);
            plan->end_count += 2;
            round = max_u32(round, sent + 1);
        }
        rounds[file->order[i]] = round;
    }
}

static int compare_ends(const void *a, const void *b) {
    const struct msccl_end *left = a, *right = b;
    if (left->key != right->key)
        return left->key < right->key ? -1 : 1;
    return (left->serial > right->serial) - (left->serial < right->serial);
}

static void lay_messages(struct msccl_plan *plan, struct arena *arena) {
    const struct msccl_file *file = plan->file;
    struct schedule *schedule = &plan->plan.collective.schedule;
    uint64_t chunk_bytes = divide_up(plan->plan.collective.size_bytes, file->chunks);
    size_t messages = 0;
    for (size_t i = 0; i < file->steps.count; i++)
        messages += file->steps.at[i].action->sends;
    uint32_t most = min_u32(MAX_LOOPS, MAX_MSCCL_STEPS / max_u32(1, (uint32_t)messages));
    uint32_t loops = max_u32(1, min_u32(most, (uint32_t)divide_up(chunk_bytes, LOOP_BYTES)));
    plan->ends = arena_allocate(arena, 2 * messages * loops, sizeof *plan->ends);
    uint32_t *lanes = find_lanes(file, &schedule->max_lanes);
    uint32_t *rounds = allocate(file->steps.count, sizeof *rounds);
    for (uint32_t loop = 0; loop < loops; loop++)
        add_loop(plan, lanes, rounds, even_part(chunk_bytes, loops, loop));
    qsort(plan->ends, plan->end_count, sizeof *plan->ends, compare_ends);
    free(lanes);
    free(rounds);
    schedule->messages_at_once = (double)file->blocks.count / file->gpus;
    schedule->hops_per_chip =
        (double)messages * loops / file->gpus * shape_path(&plan->plan.shape).hops;
}

static int64_t longest_delay_ps(const struct msccl_plan *plan) {
    const struct msccl_file *file = plan->file;
    const struct group *group = &plan->plan.collective.group;
    int64_t *delays_ps = allocate(file->steps.count, sizeof *delays_ps), longest_ps = 0;
    for (size_t i = 0; i < file->steps.count; i++) {
        const struct msccl_step *step = &file->steps.at[file->order[i]];
        const struct msccl_block *block = &file->blocks.at[step->block];
        int64_t *delay_ps = &delays_ps[file->order[i]];
        if (step->action->receives) {
            struct message message = {.to = group_chip_at(group, 0, block->gpu)};
            plan_charge(&plan->plan, group_chip_at(group, 0, block->from), false, &message);
            *delay_ps = delays_ps[step->after[AFTER_SEND]] + message.delay_ps;
        }
        for (uint32_t wait = 0; wait < AFTER_SEND; wait++)
            if (step->after[wait] != MSCCL_NONE)
                *delay_ps = max_i64(*delay_ps, delays_ps[step->after[wait]]);
        longest_ps = max_i64(longest_ps, *delay_ps);
    }
    free(delays_ps);
    return longest_ps;
}

bool msccl_serves(const struct msccl_file *file, const struct collective_request *request,
                  struct error *err) {
    return (file->op == request->op && file->gpus == request->group.size) ||
           FAIL_INPUT(err,
                      "%s is for %s on %u chips, not %s on %u; change the operation, --system or "
                      "--axes",
                      file->path, collective_op_names[file->op], file->gpus,
                      collective_op_names[request->op], request->group.size);
}

struct collective *plan_msccl(const struct plan_input *input, const struct msccl_file *file) {
    static const struct schedule_ops ops = {plan_all_lanes, msccl_rounds, msccl_message,
                                            plan_involves};
    static const struct collective_data data = {.prove = prove_file};
    struct msccl_plan *plan = plan_new(input, sizeof *plan, &ops, &data);
    struct collective *collective = &plan->plan.collective;
    struct library_costs *costs = &plan->plan.costs;
    plan->file = file;
    collective->algorithm = "msccl";
    if (runs_nccl(input->machine)) {
        collective->protocol = file->protocol;
        *costs = nccl_protocol_costs(input->machine->system, file->protocol);
    }
    group_pin_ranks(&collective->group, &collective->schedule.symmetry);
    lay_messages(plan, input->arena);
    collective->schedule.launch_ps = costs->launch_ps + longest_delay_ps(plan);
    costs->inside.delay_ps = costs->across.delay_ps = 0;
    /* No formula knows the time on the wire, but the flow fidelity finds it from the routes. */
    collective->estimate_s = s_from_ps(collective->schedule.launch_ps);
    return collective;
}
