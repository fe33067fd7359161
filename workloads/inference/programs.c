/* programs.c - a deployment that has the whole machine has a role for each stage, and folds. In a
 * pool a role is numbered as its first chip is, and the next chips share it while their groups have
 * the same shape. */
#include "workloads/inference/programs.h"

#include "collectives/point_to_point.h"
#include "workloads/role_writer.h"

#include <math.h>
#include <stdlib.h>

enum {
    TRANSFER_STREAM = COMPUTE_STREAM + 1,
    EXPERT_STREAM,

    /* DeepEP's low-latency kernels send a token to each of its experts, and are meant for up to
     * this many tokens a chip. Its others send it to each node once. */
    LOW_LATENCY_TOKENS = 256,

    CROWDED_GROUPS = 24, /* in an all-to-all through switches */
};

bool serving_sends(const struct deployment *deployment, const struct operator_transfer *transfer) {
    if (transfer->values[FORWARD] == 0 || transfer->group == GROUP_CONTEXT)
        return false;
    return transfer->group == GROUP_EXPERT || deployment->job.layout.tp > 1;
}

struct operator_transfer serving_handover(const struct deployment *deployment) {
    return (struct operator_transfer){
        GROUP_PIPELINE, {COLLECTIVE_SEND_RECV}, {deployment->job.model->transformer.hidden}};
}

static bool is_dispatch(const struct deployment *deployment, const struct graph_op *op) {
    return op->transfer.group == GROUP_EXPERT && serving_sends(deployment, &op->transfer);
}

bool serving_dispatches(const struct deployment *deployment, uint32_t type) {
    for (const struct graph_op *op = deployment->graphs[type].ops; op; op = op->next)
        if (is_dispatch(deployment, op))
            return true;
    return false;
}

struct serving_builder {
    const struct deployment *deployment;
    struct program *program;
    struct planner *library;
    struct planner *direct;      /* for the engine's own kernels; NULL where it can have none */
    double *direct_latency_s;    /* that the next of its plans takes */
    uint32_t first_handover_tag; /* stage s sends with this tag plus s */
    bool failed;
    struct error *err;

    /* Of the role being written. */
    struct role_writer writer;
    uint32_t stage;
    struct group tensor_group, expert_group;
    bool repeats_tags; /* it is not the first role of its stage */
    uint32_t first_tag, next_tag;
};

/* The engine's own kernels are direct sends on the same links, with none of the library's costs. */
static void add_direct_planner(struct serving_builder *builder, struct arena *arena) {
    const struct machine *machine = builder->deployment->job.machine;
    if (machine->system->collectives.library != LIBRARY_NCCL)
        return;
    struct system *system = arena_copy(arena, machine->system, 1, sizeof *system);
    system->collectives.library = LIBRARY_IDEAL;
    system->collectives.step_s = 0;
    builder->direct_latency_s = &system->collectives.launch_s;
    struct machine *bare = arena_copy(arena, machine, 1, sizeof *bare);
    bare->system = system;
    builder->direct = planner_new(bare, arena);
}

static struct serving_builder builder_new(struct program *program,
                                          const struct deployment *deployment, struct error *err) {
    const struct serving_job *job = &deployment->job;
    struct arena *arena = program_arena(program);
    if (!deployment_is_pool(deployment))
        program_roles_by_coordinates(program, &deployment->axes[SERVING_STAGE].coordinates);
    struct serving_builder builder = {
        .deployment = deployment,
        .program = program,
        .library = planner_new(job->machine, arena),
        .first_handover_tag = program_new_tags(program, job->layout.pp),
        .err = err,
    };
    add_direct_planner(&builder, arena);
    return builder;
}

/* At most. */
static uint32_t role_count(const struct deployment *deployment) {
    return deployment_is_pool(deployment) ? deployment->job.chips : deployment->job.layout.pp;
}

/* The run of `size` chips of a pool that holds the one at `offset`. */
static struct group run_of_chips(struct serving_builder *builder, uint32_t offset, uint32_t size) {
    uint32_t *members = arena_allocate(program_arena(builder->program), size, sizeof *members);
    for (uint32_t rank = 0; rank < size; rank++)
        members[rank] = builder->deployment->job.first_chip + offset / size * size + rank;
    /* Coordinates stand for groups all over the machine, so they must divide it. */
    if (builder->deployment->job.machine->chips % size)
        return (struct group){.size = size, .members = members};
    return group_of_members(members, size);
}

/* Runs of one length that are given by coordinates all have the same. */
static bool same_runs(const struct group *a, const struct group *b) {
    return a->members == b->members;
}

/* False if the chip of a pool shares the role that was written last. */
static bool begin_role(struct serving_builder *builder, uint32_t index) {
    const struct deployment *deployment = builder->deployment;
    if (!deployment_is_pool(deployment)) {
        const struct coordinates *tensor = &deployment->axes[SERVING_TENSOR].coordinates;
        struct coordinates stage =
            placement_join(tensor, &deployment->axes[SERVING_GROUP].coordinates);
        builder->writer = role_begin(builder->program, builder->stage = index);
        builder->tensor_group = group_of_coordinates(tensor);
        builder->expert_group = group_of_coordinates(&stage);
        return true;
    }
    struct serving_layout layout = deployment->job.layout;
    uint32_t chip = deployment->job.first_chip + index;
    uint32_t stage_chips = deployment_stage_chips(deployment);
    struct group tensor = builder->tensor_group, expert = builder->expert_group;
    if (index % layout.tp == 0)
        builder->tensor_group = run_of_chips(builder, index, layout.tp);
    if (index % stage_chips == 0)
        builder->expert_group = run_of_chips(builder, index, stage_chips);
    /* Flows time each role's collectives apart, which is far quicker for crowded all-to-alls. */
    bool is_crowded =
        deployment->groups >= (machine_is_torus(deployment->job.machine) ? 2 : CROWDED_GROUPS);
    bool stands_apart = is_crowded && index % stage_chips == 0;
    bool same_experts = index > 0 && !stands_apart && same_runs(&expert, &builder->expert_group);
    if (same_experts && same_runs(&tensor, &builder->tensor_group) && layout.pp == 1) {
        program_set_role(builder->program, chip, builder->writer.role);
        return false;
    }
    program_set_role(builder->program, chip, chip);
    builder->writer = role_begin(builder->program, chip);
    builder->stage = index / stage_chips % layout.pp;
    builder->repeats_tags = index % stage_chips > 0;
    if (!builder->repeats_tags)
        builder->first_tag = program_new_tags(builder->program, 1) + 1;
    builder->next_tag = builder->first_tag;
    return true;
}

static uint32_t take_tag(struct serving_builder *builder) {
    return builder->repeats_tags ? builder->next_tag++ : program_new_tags(builder->program, 1);
}

static double tokens_sent(const struct serving_builder *builder,
                          const struct operator_transfer *transfer, uint64_t tokens) {
    const struct serving_job *job = &builder->deployment->job;
    uint32_t nodes = (uint32_t)divide_up(job->layout.ep, machine_domain_chips(job->machine));
    if (transfer->group != GROUP_EXPERT || !builder->direct ||
        job->stack->dispatch_latency_s == 0 || nodes == 1 || tokens <= LOW_LATENCY_TOKENS)
        return (double)tokens;
    const struct transformer *shape = &job->model->transformer;
    return LOW_LATENCY_TOKENS + (double)(tokens - LOW_LATENCY_TOKENS) *
                                    nodes_visited_per_token(shape, nodes) /
                                    shape->experts_per_token;
}

static uint64_t transfer_bytes(const struct serving_builder *builder,
                               const struct operator_transfer *transfer,
                               const struct serving_step *step) {
    double values = tokens_sent(builder, transfer, serving_step_tokens(step, transfer->rows)) *
                    transfer->values[FORWARD];
    double bytes = ceil(values * dtype_bytes(dtype_of_activations(builder->deployment->job.dtype)));
    return (uint64_t)fmin(bytes, 2 * MAX_COLLECTIVE_BYTES); /* past the limit, but no overflow */
}

static const struct schedule *handover_schedule(struct serving_builder *builder,
                                                enum transfer_side side, uint64_t bytes) {
    const struct deployment *deployment = builder->deployment;
    if (deployment_is_pool(deployment)) {
        uint32_t apart = deployment_stage_chips(deployment);
        uint32_t from = builder->writer.role - (side == SIDE_SEND ? 0 : apart);
        return transfer_between(builder->library, from, from + apart, bytes);
    }
    struct group stages = group_of_coordinates(&deployment->axes[SERVING_STAGE].coordinates);
    return transfer_along(builder->library, &stages, 1, side, bytes);
}

static void append_handover(struct serving_builder *builder, const struct serving_step *step,
                            enum transfer_side side) {
    struct operator_transfer handover = serving_handover(builder->deployment);
    bool sends = side == SIDE_SEND;
    if (builder->stage == (sends ? builder->deployment->job.layout.pp - 1 : 0))
        return;
    struct op op = {
        .kind = sends ? OP_TRANSFER : OP_AWAIT,
        .stream = TRANSFER_STREAM,
        .label = program_label(builder->program, sends ? "send" : "receive", "pp"),
        .tag = builder->first_handover_tag + builder->stage - !sends,
        .schedule = handover_schedule(builder, side, transfer_bytes(builder, &handover, step)),
    };
    role_wait(&builder->writer, role_start(&builder->writer, op, NO_OP));
}

/* Whether every chip of the group can write to the memory of every other at full speed. */
static bool are_peers(const struct serving_builder *builder, const struct group *group) {
    const struct machine *machine = builder->deployment->job.machine;
    uint32_t domain = machine_domain_chips(machine);
    uint32_t chip = deployment_is_pool(builder->deployment) ? builder->writer.role : 0;
    enum node_wiring wiring = machine->system->node.wiring;
    return (group->size == 2 || wiring == NODE_SWITCH || wiring == NODE_MESH) &&
           group_chip_at(group, chip, 0) / domain ==
               group_chip_at(group, chip, group->size - 1) / domain;
}

/* What the engine's own kernel takes beyond the links; 0 if it has none for this. */
static double own_kernel_s(const struct serving_builder *builder,
                           const struct operator_transfer *transfer,
                           const struct collective_request *request) {
    const struct serving_stack *stack = builder->deployment->job.stack;
    double bytes = (double)request->size_bytes;
    if (!builder->direct)
        return 0;
    if (transfer->group == GROUP_EXPERT)
        return stack->dispatch_latency_s;
    if (request->op != COLLECTIVE_ALL_REDUCE || stack->all_reduce_latency_s == 0 ||
        bytes > stack->all_reduce_limit_bytes || !are_peers(builder, &request->group))
        return 0;
    return stack->all_reduce_latency_s +
           (stack->all_reduce_Bps > 0 ? bytes / stack->all_reduce_Bps : 0);
}

/* An all-reduce goes by the engine's kernel only where the library's is no quicker. */
static const struct collective *plan_transfer(struct serving_builder *builder,
                                              const struct operator_transfer *transfer,
                                              const struct serving_step *step) {
    bool dispatches = transfer->group == GROUP_EXPERT;
    struct collective_request request = {
        .op = transfer->op[FORWARD],
        .group = dispatches ? builder->expert_group : builder->tensor_group,
        .size_bytes = transfer_bytes(builder, transfer, step),
    };
    double own_s = own_kernel_s(builder, transfer, &request);
    const struct collective *usual = NULL;
    if (own_s == 0 || !dispatches)
        usual = collective_plan(builder->library, &request, builder->err);
    if (own_s == 0)
        return usual;
    *builder->direct_latency_s = own_s;
    request.algorithm = algorithm_names[ALGORITHM_DIRECT];
    const struct collective *own = collective_plan(builder->direct, &request, builder->err);
    return own && (!usual || own->estimate_s < usual->estimate_s) ? own : usual;
}

static uint32_t start_collective(struct serving_builder *builder,
                                 const struct operator_transfer *transfer,
                                 const struct serving_step *step) {
    if (builder->failed || !serving_sends(builder->deployment, transfer) ||
        !serving_step_tokens(step, transfer->rows))
        return NO_OP;
    const struct collective *collective = plan_transfer(builder, transfer, step);
    if (!collective) {
        builder->failed = true;
        return NO_OP;
    }
    bool dispatches = transfer->group == GROUP_EXPERT;
    struct op op = {
        .kind = OP_TRANSFER,
        .stream = dispatches ? EXPERT_STREAM : TRANSFER_STREAM,
        .label = program_label(builder->program, collective_op_names[transfer->op[FORWARD]],
                               dispatches ? "ep" : "tp"),
        .tag = take_tag(builder),
        .schedule = &collective->schedule,
    };
    return role_start(&builder->writer, op, NO_OP);
}

/* An operator's kernels in one batch. */
struct priced_operator {
    uint32_t label;
    double time_s;
};

/* A batch with what it takes in each type of layer, which is the same for all layers and roles. */
struct written_batch {
    struct serving_step step;
    const struct priced_operator *layers[MAX_LAYER_TYPES]; /* by operator; NULL until needed */
};

static const struct priced_operator *price_layer(struct serving_builder *builder, uint32_t type,
                                                 const struct serving_step *step) {
    const struct deployment *deployment = builder->deployment;
    const struct layer_graph *graph = &deployment->graphs[type];
    size_t count = 0;
    for (const struct graph_op *op = graph->ops; op; op = op->next)
        count++;
    struct priced_operator *all =
                               arena_allocate(program_arena(builder->program), count, sizeof *all),
                           *own = all;
    for (const struct graph_op *op = graph->ops; op; op = op->next, own++) {
        own->label = program_label(builder->program, op->label, "");
        own->time_s =
            serving_operator_s(deployment, graph, op, serving_step_tokens(step, op->rows));
        for (const struct kernel_call *call = op->kernels; call; call = call->next)
            if (call->kind == KERNEL_ATTENTION)
                own->time_s += serving_attention_s(
                    deployment, deployment_attention_index(deployment, call), step);
    }
    return all;
}

/* With `overlaps`, the dispatch and the combine are the other half's, and run beside it all. */
static void append_layer(struct serving_builder *builder, uint32_t type,
                         struct written_batch *batch, bool overlaps) {
    const struct deployment *deployment = builder->deployment;
    const struct layer_graph *graph = &deployment->graphs[type];
    if (!batch->layers[type])
        batch->layers[type] = price_layer(builder, type, &batch->step);
    uint32_t beside = NO_OP;
    for (const struct graph_op *op = graph->ops; overlaps && op; op = op->next)
        if (is_dispatch(deployment, op))
            beside = start_collective(builder, &op->transfer, &batch->step);
    const struct priced_operator *priced = batch->layers[type];
    for (const struct graph_op *op = graph->ops; op; op = op->next, priced++) {
        if (!op->transfer.first)
            role_compute(&builder->writer, priced->label, priced->time_s);
        if (!overlaps || !is_dispatch(deployment, op))
            role_wait(&builder->writer, start_collective(builder, &op->transfer, &batch->step));
        if (op->transfer.first)
            role_compute(&builder->writer, priced->label, priced->time_s);
    }
    role_wait(&builder->writer, beside);
}

/* `half` is NULL unless the step is halved. */
static void append_stage(struct serving_builder *builder, struct written_batch *whole,
                         struct written_batch *half) {
    const struct deployment *deployment = builder->deployment;
    const struct serving_stage *stage = &deployment->stages[builder->stage];
    for (uint32_t position = stage->first; position < stage->end; position++) {
        uint32_t type = deployment->job.model->type_at[position];
        bool overlaps = half && serving_dispatches(deployment, type);
        for (int pass = 0; pass < (overlaps ? 2 : 1); pass++)
            append_layer(builder, type, overlaps ? half : whole, overlaps);
    }
}

static void append_drafts(struct serving_builder *builder, struct written_batch *draft) {
    const struct deployment *deployment = builder->deployment;
    for (uint32_t token = 0; draft->step.tokens > 0 && token < deployment->job.draft_tokens;
         token++)
        for (uint32_t layer = 0; layer < DRAFT_LAYERS; layer++)
            append_layer(builder, deployment_draft_types(deployment)[layer], draft, false);
}

bool serving_add_step(struct program *program, const struct deployment *deployment,
                      const struct serving_step *step, bool halved, uint32_t end_label,
                      struct error *err) {
    struct serving_builder builder = builder_new(program, deployment, err);
    struct written_batch whole = {*step}, half = {serving_step_half(step)},
                         draft = {serving_step_draft(step, deployment)};
    for (uint32_t index = 0; index < role_count(deployment); index++) {
        if (!begin_role(&builder, index))
            continue;
        append_handover(&builder, step, SIDE_RECEIVE);
        append_stage(&builder, &whole, halved ? &half : NULL);
        append_handover(&builder, step, SIDE_SEND);
        if (builder.stage + 1 == deployment->job.layout.pp)
            append_drafts(&builder, &draft);
        if (end_label)
            role_start(&builder.writer, (struct op){OP_DELAY, TRANSFER_STREAM, end_label}, NO_OP);
        role_wait_all(&builder.writer);
    }
    return !builder.failed;
}

/* Pieces of one size that go side by side, each between two chips of its own. */
struct piece_wave {
    struct program *program;
    struct planner *planner;
    uint32_t chips;
    uint32_t *targets; /* by chip */
    bool *is_target;
    uint64_t bytes; /* 0 while there is none */
};

static void clear_wave(struct piece_wave *wave) {
    for (uint32_t chip = 0; chip < wave->chips; chip++) {
        wave->targets[chip] = NO_NODE;
        wave->is_target[chip] = false;
    }
    wave->bytes = 0;
}

static void send_wave(struct piece_wave *wave) {
    struct op op = {
        .kind = OP_TRANSFER,
        .label = program_label(wave->program, "send", "KV cache"),
        .tag = program_new_tags(wave->program, 1),
        .schedule = transfer_permute(wave->planner, wave->targets, wave->bytes),
    };
    /* The chips of a role are in a row. */
    for (uint32_t chip = 0, last = NO_ROLE; chip < wave->chips; chip++) {
        uint32_t role = program_role_of(wave->program, chip);
        if (role != last && (wave->targets[chip] != NO_NODE || wave->is_target[chip]))
            program_add(wave->program, last = role, op);
    }
    clear_wave(wave);
}

static void add_piece(struct piece_wave *wave, struct cache_piece piece, double caches) {
    uint64_t bytes = (uint64_t)ceil(caches * piece.bytes);
    if (wave->bytes && (bytes != wave->bytes || wave->targets[piece.from_chip] != NO_NODE ||
                        wave->is_target[piece.to_chip]))
        send_wave(wave);
    wave->bytes = bytes;
    wave->targets[piece.from_chip] = piece.to_chip;
    wave->is_target[piece.to_chip] = true;
}

void serving_add_cache_moves(struct program *program, const struct deployment *from,
                             const struct deployment *to, uint32_t count, uint64_t tokens) {
    const struct machine *machine = from->job.machine;
    struct piece_wave wave = {program, planner_new(machine, program_arena(program)), machine->chips,
                              allocate(machine->chips, sizeof(uint32_t)),
                              allocate(machine->chips, sizeof(bool))};
    clear_wave(&wave);
    uint32_t senders = from->replicas * from->groups, receivers = to->replicas * to->groups;
    uint32_t moves = min_u32(count, max_u32(senders, receivers)),
             abreast = min_u32(senders, receivers);
    uint32_t pieces = cache_move_pieces((struct cache_move){from, to});
    /* Pieces so far apart share no chip. */
    uint32_t apart = pieces / min_u32(deployment_cache_chips(from), deployment_cache_chips(to));
    for (uint32_t first = 0; first < moves; first += abreast)
        for (uint32_t offset = 0; offset < apart; offset++)
            for (uint32_t piece = offset; piece < pieces; piece += apart)
                for (uint32_t i = first; i < min_u32(first + abreast, moves); i++) {
                    struct cache_move move = {from, to, i % senders, i % receivers};
                    add_piece(&wave, cache_move_piece(move, piece, tokens), (double)count / moves);
                }
    if (wave.bytes)
        send_wave(&wave);
    free(wave.targets);
    free(wave.is_target);
}

bool serving_is_ragged(const struct machine *machine, uint32_t replica_chips) {
    uint32_t domain = machine_domain_chips(machine);
    return machine_is_torus(machine) || (domain % replica_chips && replica_chips % domain);
}

/* A pool whose replicas line up with those of the whole machine does as that would, which folds
 * if it is healthy. */
static struct deployment widen_pool(const struct deployment *pool) {
    const struct serving_job *job = &pool->job;
    uint32_t replica_chips = job->chips / pool->replicas;
    struct deployment whole = *pool;
    if (!job->is_pool || serving_is_ragged(job->machine, replica_chips) ||
        job->machine->fabric->healthy_ops || job->machine->chips % replica_chips ||
        job->first_chip % replica_chips)
        return whole;
    struct error impossible;
    whole.job.is_pool = false;
    whole.axes[SERVING_REPLICA].size = job->machine->chips / replica_chips;
    placement_assign(job->machine, whole.axes, SERVING_AXES, NULL, &impossible);
    return whole;
}

struct program *serving_transfer_program(const struct deployment *deployment,
                                         const struct operator_transfer *transfer, uint64_t tokens,
                                         struct error *err) {
    struct serving_step step = {.tokens = (double)tokens, .sampled = (double)tokens};
    struct deployment widened = widen_pool(deployment);
    deployment = &widened;
    struct program *program = program_new(deployment->job.machine->chips);
    struct serving_builder builder = builder_new(program, deployment, err);
    for (uint32_t index = 0; index < role_count(deployment); index++) {
        if (!begin_role(&builder, index))
            continue;
        if (transfer->group == GROUP_PIPELINE) {
            append_handover(&builder, &step, SIDE_SEND);
            append_handover(&builder, &step, SIDE_RECEIVE);
        } else {
            start_collective(&builder, transfer, &step);
        }
    }
    if (!builder.failed && program_finish(program, err))
        return program;
    program_free(program);
    return NULL;
}

static double handover_estimate_s(const struct deployment *deployment, uint64_t bytes) {
    const struct coordinates *stages = &deployment->axes[SERVING_STAGE].coordinates;
    uint32_t next = stages->count ? stages->at[0].stride : deployment_stage_chips(deployment);
    return (double)bytes /
           fabric_survey_route(deployment->job.machine->fabric, 0, next).slowest_Bps;
}

double serving_transfer_estimate_s(const struct deployment *deployment,
                                   const struct operator_transfer *transfer, uint64_t tokens) {
    struct serving_step step = {.tokens = (double)tokens, .sampled = (double)tokens};
    struct program *program = program_new(deployment->job.machine->chips);
    struct error ignored;
    struct serving_builder builder = builder_new(program, deployment, &ignored);
    begin_role(&builder, 0);
    double estimate_s;
    if (transfer->group == GROUP_PIPELINE) {
        estimate_s = handover_estimate_s(deployment, transfer_bytes(&builder, transfer, &step));
    } else {
        const struct collective *collective = plan_transfer(&builder, transfer, &step);
        estimate_s = collective ? collective->estimate_s : INFINITY;
    }
    program_free(program);
    return estimate_s;
}
