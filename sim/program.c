#include "sim/program.h"

#include "base/integers.h"
#include "base/numbering.h"
#include "sim/time.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_DEPENDENCIES = 4 * MAX_OPS
};

struct dependency {
    uint32_t op, earlier;
};

struct role_draft {
    struct role role;
    size_t op_capacity;
    struct dependency *dependencies;
    size_t dependency_count, dependency_capacity;
};

struct program {
    uint32_t chips;
    struct coordinates role_coordinates;
    uint32_t *role_of_chip; /* NULL when the coordinates give it */
    struct role_draft *drafts;
    size_t draft_count, draft_capacity;
    struct numbering labels; /* each key is the name, a zero byte and the group */
    uint64_t tag_count, op_count, dependency_count;
    struct symmetry symmetry;
    struct arena arena;
};

struct program *program_new(uint32_t chips) {
    struct program *program = allocate(1, sizeof *program);
    program->chips = chips;
    program_label(program, "", "");
    return program;
}

void program_free(struct program *program) {
    if (!program)
        return;
    for (size_t i = 0; i < program->draft_count; i++) {
        struct role_draft *draft = &program->drafts[i];
        free(draft->role.ops);
        free(draft->role.edges);
        free(draft->role.followers);
        free(draft->dependencies);
    }
    free(program->drafts);
    free(program->role_of_chip);
    numbering_free(&program->labels);
    arena_free(&program->arena);
    free(program);
}

struct arena *program_arena(struct program *program) {
    return &program->arena;
}

void program_roles_by_coordinates(struct program *program, const struct coordinates *coordinates) {
    program->role_coordinates = *coordinates;
    for (uint32_t i = 0; i < coordinates->count; i++)
        symmetry_pin(&program->symmetry, coordinates->at[i]);
}

void program_set_role(struct program *program, uint32_t chip, uint32_t role) {
    assert(chip < program->chips);
    if (!program->role_of_chip) {
        program->role_of_chip = allocate(program->chips, sizeof(uint32_t));
        for (uint32_t i = 0; i < program->chips; i++)
            program->role_of_chip[i] = NO_ROLE;
        program->symmetry.broken = true;
    }
    program->role_of_chip[chip] = role;
}

uint32_t program_role_of(const struct program *program, uint32_t chip) {
    return program->role_of_chip ? program->role_of_chip[chip]
                                 : coordinates_index(&program->role_coordinates, chip);
}

uint32_t program_label(struct program *program, const char *name, const char *group) {
    size_t name_bytes = strlen(name) + 1;
    size_t group_bytes = strlen(group) + 1;
    char *key = allocate(name_bytes + group_bytes, 1);
    memcpy(key, name, name_bytes);
    memcpy(key + name_bytes, group, group_bytes);
    uint32_t label = numbering_add(&program->labels, key, name_bytes + group_bytes);
    free(key);
    return label;
}

uint32_t program_label_count(const struct program *program) {
    return program->labels.count;
}

const char *program_label_name(const struct program *program, uint32_t label) {
    return numbering_key(&program->labels, label);
}

const char *program_label_group(const struct program *program, uint32_t label) {
    const char *name = program_label_name(program, label);
    return name + strlen(name) + 1;
}

uint32_t program_new_tags(struct program *program, uint32_t count) {
    program->tag_count += count;
    return (uint32_t)(program->tag_count - count);
}

static struct role_draft *draft_of(struct program *program, uint32_t role) {
    assert(role < MAX_CHIPS);
    program->drafts = reserve(program->drafts, &program->draft_capacity, (size_t)role + 1,
                              sizeof *program->drafts);
    while (program->draft_count <= role)
        program->drafts[program->draft_count++] = (struct role_draft){0};
    return &program->drafts[role];
}

bool program_is_too_big(const struct program *program) {
    return program->op_count > MAX_OPS || program->dependency_count > MAX_DEPENDENCIES ||
           program->tag_count > MAX_TAGS || program->labels.count > MAX_LABELS;
}

uint32_t program_add(struct program *program, uint32_t role, struct op op) {
    assert(op.stream < MAX_STREAMS && op.duration_ps >= 0);
    assert((op.kind == OP_TRANSFER || op.kind == OP_AWAIT) == (op.schedule != NULL));
    program->op_count++;
    if (program_is_too_big(program))
        return 0;
    struct role_draft *draft = draft_of(program, role);
    uint32_t number = draft->role.op_count++;
    draft->role.ops = reserve(draft->role.ops, &draft->op_capacity, (size_t)number + 1, sizeof op);
    op.duration_ps = min_i64(op.duration_ps, TIME_LIMIT_PS);
    draft->role.ops[number] = op;
    return number;
}

void program_after(struct program *program, uint32_t role, uint32_t op, uint32_t earlier) {
    if (op == NO_OP || earlier == NO_OP)
        return;
    program->dependency_count++;
    if (program_is_too_big(program))
        return;
    struct role_draft *draft = draft_of(program, role);
    draft->dependencies = reserve(draft->dependencies, &draft->dependency_capacity,
                                  draft->dependency_count + 1, sizeof *draft->dependencies);
    draft->dependencies[draft->dependency_count++] = (struct dependency){op, earlier};
}

/* A counting sort of the dependencies by their earlier operation. */
static void link_followers(struct role_draft *draft) {
    struct role *role = &draft->role;
    role->edges = allocate((size_t)role->op_count + 1, sizeof *role->edges);
    role->followers = allocate(draft->dependency_count, sizeof *role->followers);
    for (size_t i = 0; i < draft->dependency_count; i++) {
        struct dependency dependency = draft->dependencies[i];
        assert(dependency.op < role->op_count && dependency.earlier < role->op_count);
        role->edges[dependency.op].leaders++;
        role->edges[dependency.earlier].first_follower++;
    }
    uint32_t end = 0;
    for (uint32_t op = 0; op <= role->op_count; op++) {
        struct op_edges *edges = &role->edges[op];
        end = edges->first_follower += end;
        edges->join = edges->leaders > 1 ? role->join_count++ : NO_JOIN;
    }
    for (size_t i = draft->dependency_count; i-- > 0;) {
        struct dependency dependency = draft->dependencies[i];
        role->followers[--role->edges[dependency.earlier].first_follower] = dependency.op;
    }
}

/* The first operation that can never start, or NO_OP. */
static uint32_t first_blocked_op(const struct role *role) {
    uint32_t *released = allocate(role->op_count, sizeof *released);
    uint32_t *ready = allocate(role->op_count, sizeof *ready);
    uint32_t ready_count = 0;
    for (uint32_t op = 0; op < role->op_count; op++)
        if (!role->edges[op].leaders)
            ready[ready_count++] = op;
    for (uint32_t i = 0; i < ready_count; i++) {
        const struct op_edges *edges = &role->edges[ready[i]];
        for (uint32_t k = edges[0].first_follower; k < edges[1].first_follower; k++)
            if (++released[role->followers[k]] == role->edges[role->followers[k]].leaders)
                ready[ready_count++] = role->followers[k];
    }
    uint32_t op = 0;
    while (op < role->op_count && released[op] == role->edges[op].leaders)
        op++;
    free(released);
    free(ready);
    return op < role->op_count ? op : NO_OP;
}

static void survey_ops(struct program *program, struct role *role) {
    for (uint32_t i = 0; i < role->op_count; i++) {
        const struct op *op = &role->ops[i];
        role->stream_count = max_u32(role->stream_count, op->stream + 1);
        if (!op->schedule)
            continue;
        symmetry_meet(&program->symmetry, &op->schedule->symmetry);
        role->hops_per_chip += op->schedule->hops_per_chip;
        role->messages_at_once = fmax(role->messages_at_once, op->schedule->messages_at_once);
    }
}

bool program_finish(struct program *program, struct error *err) {
    if (program_is_too_big(program))
        return FAIL_INPUT(err,
                          "the program is too long: the limits are %d operations, %d transfers, "
                          "%d dependencies and %d names; use fewer repeats or micro-batches",
                          MAX_OPS, MAX_TAGS, MAX_DEPENDENCIES, MAX_LABELS);
    for (uint32_t number = 0; number < program->draft_count; number++) {
        struct role_draft *draft = &program->drafts[number];
        link_followers(draft);
        free(draft->dependencies);
        draft->dependencies = NULL;
        uint32_t op = first_blocked_op(&draft->role);
        if (op != NO_OP)
            return FAIL_INPUT(err,
                              "operation %u ('%s') can never start: its dependencies form a cycle; "
                              "remove one of them",
                              op, program_label_name(program, draft->role.ops[op].label));
        survey_ops(program, &draft->role);
    }
    for (uint32_t chip = 0; chip < program->chips; chip++) {
        uint32_t role = program_role_of(program, chip);
        if (role < program->draft_count)
            program->drafts[role].role.chips++;
    }
    return true;
}

uint32_t program_role_count(const struct program *program) {
    return (uint32_t)program->draft_count;
}

const struct role *program_role(const struct program *program, uint32_t role) {
    static const struct role idle = {0};
    return role < program->draft_count ? &program->drafts[role].role : &idle;
}

const struct symmetry *program_symmetry(const struct program *program) {
    return &program->symmetry;
}
