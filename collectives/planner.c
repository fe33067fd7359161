/* planner.c - choose who plans a request, and keep each schedule for the next equal request. */
#include "base/numbering.h"
#include "base/suggest.h"
#include "base/text.h"
#include "base/units.h"
#include "collectives/generic/generic.h"
#include "collectives/generic/stages.h"
#include "collectives/msccl/msccl.h"
#include "collectives/nccl/nccl.h"
#include "collectives/point_to_point.h"

#include <stdlib.h>

struct planner {
    const struct machine *machine;
    struct arena *arena;
    struct numbering requests, paths;
    LIST_OF(const struct msccl_file *) files; /* by the path's number; NULL until read */
    LIST_OF(void *) places;                   /* by the request's number */
};

enum request_kind {
    REQUEST_GROUP,
    REQUEST_COLLECTIVE,
    REQUEST_ALONG,
    REQUEST_BETWEEN,
    REQUEST_PERMUTE
};

static void release_planner(void *object) {
    struct planner *planner = object;
    numbering_free(&planner->requests);
    numbering_free(&planner->paths);
    free(planner->files.at);
    free(planner->places.at);
}

struct planner *planner_new(const struct machine *machine, struct arena *arena) {
    struct planner *planner = arena_allocate(arena, 1, sizeof *planner);
    *planner = (struct planner){.machine = machine, .arena = arena};
    arena_adopt(arena, planner, release_planner);
    return planner;
}

/* Where the answer to this request is kept: NULL there until it is made. `details` tell apart
 * requests of one kind. */
static void *planner_place(struct planner *planner, enum request_kind kind,
                           const struct group *group, uint64_t bytes, int64_t details) {
    uint64_t head[] = {kind, bytes, (uint64_t)details, group->members != NULL};
    struct text key = {0};
    text_add_bytes(&key, head, sizeof head);
    if (group->members)
        text_add_bytes(&key, group->members, group->size * sizeof *group->members);
    else
        text_add_bytes(&key, group->coordinates.at,
                       group->coordinates.count * sizeof(struct coordinate));
    uint32_t number = numbering_add(&planner->requests, key.data, key.length);
    text_free(&key);
    if (number == planner->places.count)
        LIST_ADD(planner->places, arena_allocate(planner->arena, 1, sizeof(void *)));
    return planner->places.at[number];
}

static struct library_costs library_costs(const struct machine *machine) {
    return runs_nccl(machine) ? nccl_costs(machine->system) : generic_costs(machine->system);
}

/* The input for planning `request`, whose members it moves into the planner's arena. */
static struct plan_input planner_input(struct planner *planner,
                                       struct collective_request *request) {
    struct group *group = &request->group;
    if (group->members)
        group->members = arena_copy(planner->arena, group->members, group->size, sizeof(uint32_t));
    return (struct plan_input){.machine = planner->machine,
                               .arena = planner->arena,
                               .request = request,
                               .shape = shape_of(planner->machine, group),
                               .costs = library_costs(planner->machine),
                               .group_memo = planner_place(planner, REQUEST_GROUP, group, 0, 0)};
}

static struct collective *plan_alone(const struct plan_input *input) {
    static const struct schedule_ops ops = {.involves = plan_involves};
    static const struct collective_data data = {0};
    struct collective *collective = plan_new(input, sizeof(struct plan), &ops, &data);
    collective->schedule = (struct schedule){.ops = &ops};
    collective->algorithm =
        algorithm_names[is_automatic(input->asked) ? ALGORITHM_DIRECT : input->asked];
    collective->estimate_s = 0;
    return collective;
}

/* Never NULL: the library does every half on any group. */
static const struct collective *plan_inside(struct planner *planner, const struct plan_input *input,
                                            const struct group *inside, enum collective_op op) {
    struct collective_request request = {op, *inside, input->request->size_bytes,
                                         is_automatic(input->asked) ? algorithm_names[input->asked]
                                                                    : NULL};
    struct error never;
    return collective_plan(planner, &request, &never);
}

static struct collective *plan_by_sites(struct planner *planner, const struct plan_input *input,
                                        const struct site_groups *groups) {
    struct site_halves halves = {0};
    enum collective_op op = input->request->op;
    if (op != COLLECTIVE_ALL_GATHER)
        halves.before = plan_inside(planner, input, &groups->inside,
                                    op == COLLECTIVE_BROADCAST ? op : COLLECTIVE_REDUCE_SCATTER);
    if (op != COLLECTIVE_REDUCE_SCATTER)
        halves.after = plan_inside(planner, input, &groups->inside, COLLECTIVE_ALL_GATHER);
    return plan_across_sites(input, groups, halves);
}

static struct collective *plan_as_asked(struct planner *planner, const struct plan_input *input,
                                        struct error *err) {
    struct site_groups groups;
    /* Between slices, relay.c's broadcast enters each site once already. */
    bool is_relayed = input->request->op == COLLECTIVE_BROADCAST && !runs_nccl(input->machine);
    if ((is_automatic(input->asked) || input->asked == ALGORITHM_HIERARCHICAL) && !is_relayed &&
        split_by_sites(input, &groups))
        return plan_by_sites(planner, input, &groups);
    if (input->request->group.size == 1)
        return plan_alone(input);
    if (input->request->op != COLLECTIVE_SEND_RECV)
        return runs_nccl(input->machine) ? plan_nccl(input, err) : plan_generic(input, err);
    if (is_automatic(input->asked) || input->asked == ALGORITHM_DIRECT)
        return plan_send_recv(input);
    return refuse(input, "one chip sends straight to another", err);
}

/* Found by trying each, so that the advice is never refused in its turn. */
static void append_valid_names(struct planner *planner, struct plan_input input,
                               struct error *err) {
    error_append(err, "; use auto");
    for (input.asked = 0; input.asked < ALGORITHM_COUNT; input.asked++) {
        struct error reason;
        if (!is_automatic(input.asked) && plan_as_asked(planner, &input, &reason))
            error_append(err, ", %s", algorithm_names[input.asked]);
    }
}

bool algorithm_is_file(const char *word) {
    return word && strpbrk(word, "./");
}

/* The number of the file at `path`, which is read once; NO_NUMBER if that fails. */
static uint32_t planner_file(struct planner *planner, const char *path, struct error *err) {
    uint32_t number = numbering_add_text(&planner->paths, path);
    if (number == planner->files.count)
        LIST_ADD(planner->files, NULL);
    if (!planner->files.at[number])
        planner->files.at[number] = msccl_read(planner->arena, path, err);
    return planner->files.at[number] ? number : NO_NUMBER;
}

/* Files are numbered after the built-in algorithms. */
static bool find_algorithm(struct planner *planner, const struct collective_request *request,
                           size_t *algorithm, struct error *err) {
    if (request->algorithm_file) {
        uint32_t file = planner_file(planner, request->algorithm_file, err);
        if (file == NO_NUMBER)
            return false;
        struct error passed_over;
        *algorithm = ALGORITHM_COUNT + file;
        if (msccl_serves(planner->files.at[file], request, request->algorithm ? &passed_over : err))
            return true;
        if (!request->algorithm)
            return false;
    }
    *algorithm = ALGORITHM_AUTO;
    return !request->algorithm || find_name("algorithm", request->algorithm, algorithm_names,
                                            ALGORITHM_COUNT, algorithm, err);
}

const struct collective *collective_plan(struct planner *planner,
                                         const struct collective_request *request,
                                         struct error *err) {
    size_t algorithm = ALGORITHM_AUTO;
    if (!find_algorithm(planner, request, &algorithm, err))
        return NULL;
    if (request->size_bytes > MAX_COLLECTIVE_BYTES) {
        error_set(err, ERROR_INPUT, "a size of %s is past the limit of %s for one collective",
                  format_bytes(request->size_bytes).text, format_bytes(MAX_COLLECTIVE_BYTES).text);
        return NULL;
    }
    int64_t details = (int64_t)algorithm * COLLECTIVE_OP_COUNT + request->op;
    const struct schedule **place =
        planner_place(planner, REQUEST_COLLECTIVE, &request->group, request->size_bytes, details);
    if (!*place) {
        struct collective_request own = *request;
        struct plan_input input = planner_input(planner, &own);
        bool is_file = algorithm >= ALGORITHM_COUNT;
        input.asked = is_file ? ALGORITHM_AUTO : (enum algorithm)algorithm;
        struct collective *plan =
            is_file ? plan_msccl(&input, planner->files.at[algorithm - ALGORITHM_COUNT])
                    : plan_as_asked(planner, &input, err);
        if (plan)
            plan->schedule.healthy_ps = ps_from_s(plan->estimate_s);
        else
            append_valid_names(planner, input, err);
        *place = (const struct schedule *)plan;
    }
    return (const struct collective *)*place;
}

void collective_add_alone(struct program *program, const struct collective *collective) {
    const struct group *group = &collective->group;
    for (uint32_t i = 0; group->members && i < group->size; i++)
        program_set_role(program, group->members[i], 0);
    program_add(
        program, 0,
        (struct op){.kind = OP_TRANSFER,
                    .label = program_label(program, collective_op_names[collective->op], ""),
                    .tag = program_new_tags(program, 1),
                    .schedule = &collective->schedule});
}

const struct schedule *transfer_between(struct planner *planner, uint32_t src, uint32_t dst,
                                        uint64_t bytes) {
    uint32_t pair[] = {src, dst};
    struct collective_request request = {COLLECTIVE_SEND_RECV, {.size = 2, .members = pair}, bytes};
    const struct schedule **place =
        planner_place(planner, REQUEST_BETWEEN, &request.group, bytes, 0);
    if (!*place) {
        struct plan_input input = planner_input(planner, &request);
        *place = &plan_send_recv(&input)->schedule;
    }
    return *place;
}

const struct schedule *transfer_along(struct planner *planner, const struct group *group,
                                      int32_t steps, enum transfer_side side, uint64_t bytes) {
    uint32_t forward =
        (uint32_t)(steps % (int32_t)group->size + (int32_t)group->size) % group->size;
    const struct schedule **place = planner_place(planner, REQUEST_ALONG, group, bytes,
                                                  (int64_t)forward * (SIDE_BOTH + 1) + side);
    if (!*place) {
        struct collective_request request = {COLLECTIVE_SEND_RECV, *group, bytes};
        struct plan_input input = planner_input(planner, &request);
        *place = plan_shift(&input, side, forward);
    }
    return *place;
}

const struct schedule *transfer_permute(struct planner *planner, const uint32_t *targets,
                                        uint64_t bytes) {
    struct group table = {.size = planner->machine->chips, .members = targets};
    const struct schedule **place = planner_place(planner, REQUEST_PERMUTE, &table, bytes, 0);
    if (!*place) {
        struct collective_request request = {COLLECTIVE_SEND_RECV, group_of_all(table.size), bytes};
        struct plan_input input = planner_input(planner, &request);
        *place = plan_permutation(&input, targets);
    }
    return *place;
}
