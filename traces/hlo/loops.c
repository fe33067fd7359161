/* loops.c - how often an HLO while loop runs. */
#include "traces/hlo/module.h"

#include <math.h>

/* A value of the condition or the body: a constant, or an element of the loop's state. */
struct term {
    enum {
        TERM_UNKNOWN,
        TERM_CONSTANT,
        TERM_STATE
    } kind;
    double constant;
    uint64_t index;
};

static const struct instruction *through_copies(const struct computation *computation,
                                                const struct instruction *instruction) {
    while (instruction->operand_count == 1 &&
           has_opcode_among(instruction, "copy convert bitcast reshape"))
        instruction = operand_of(computation, instruction, 0);
    return instruction;
}

static struct term term_of(const struct computation *computation,
                           const struct instruction *instruction) {
    instruction = through_copies(computation, instruction);
    struct term term = {TERM_UNKNOWN, (double)instruction->number};
    const char *index = attribute_of(instruction, "index");
    if (has_opcode(instruction, "constant") && instruction->has_number)
        term.kind = TERM_CONSTANT;
    else if (has_opcode(instruction, "get-tuple-element") && instruction->operand_count == 1 &&
             has_opcode(operand_of(computation, instruction, 0), "parameter") && index &&
             take_number(&index, &term.index))
        term.kind = TERM_STATE;
    return term;
}

/* Find the instruction with two operands that `instruction` is, or that it wraps in a fusion. */
static const struct instruction *unwrap(const struct hlo_module *module,
                                        const struct computation *computation,
                                        const struct instruction *instruction,
                                        struct term terms[2]) {
    const struct instruction *outer = through_copies(computation, instruction), *inner = outer;
    const struct computation *scope = computation;
    uint32_t callee;
    struct error no_callee;
    if (has_opcode(outer, "fusion") && module_callee(module, outer, "calls", &callee, &no_callee)) {
        scope = &module->computations.at[callee];
        inner = &scope->instructions[scope->root];
    }
    if (inner->operand_count != 2)
        return NULL;
    for (uint32_t i = 0; i < 2; i++) {
        const struct instruction *operand = operand_of(scope, inner, i);
        bool is_passed = inner != outer && has_opcode(operand, "parameter") &&
                         (uint64_t)operand->number < outer->operand_count;
        terms[i] = is_passed ? term_of(computation,
                                       operand_of(computation, outer, (uint32_t)operand->number))
                             : term_of(scope, operand);
    }
    return inner;
}

/* NULL unless `tuple` is put together right there. */
static const struct instruction *element_of(const struct computation *computation,
                                            const struct instruction *tuple, uint64_t index) {
    tuple = through_copies(computation, tuple);
    bool is_there = has_opcode(tuple, "tuple") && index < tuple->operand_count;
    return is_there ? operand_of(computation, tuple, (uint32_t)index) : NULL;
}

static struct term initial_value(const struct while_loop *loop, struct term term) {
    if (term.kind != TERM_STATE)
        return term;
    const struct instruction *state = operand_of(loop->caller, loop->instruction, 0);
    const struct instruction *element = element_of(loop->caller, state, term.index);
    return element ? term_of(loop->caller, element) : (struct term){TERM_UNKNOWN};
}

/* What the body adds to the term in one trip. NAN if that is not plain. */
static double step_of(const struct hlo_module *module, const struct while_loop *loop,
                      struct term term) {
    if (term.kind != TERM_STATE)
        return term.kind == TERM_CONSTANT ? 0 : NAN;
    const struct instruction *next =
        element_of(loop->body, &loop->body->instructions[loop->body->root], term.index);
    if (!next)
        return NAN;
    struct term terms[2] = {term_of(loop->body, next)};
    if (terms[0].kind == TERM_STATE && terms[0].index == term.index)
        return 0;
    const struct instruction *sum = unwrap(module, loop->body, next, terms);
    if (!sum || !has_opcode_among(sum, "add subtract"))
        return NAN;
    bool is_second = has_opcode(sum, "subtract") || terms[1].kind == TERM_CONSTANT;
    struct term step = is_second ? terms[1] : terms[0];
    if (step.kind != TERM_CONSTANT)
        return NAN;
    return has_opcode(sum, "add") ? step.constant : -step.constant;
}

static bool count_from_condition(const struct hlo_module *module, const struct while_loop *loop,
                                 double *trips) {
    const struct computation *condition = loop->condition;
    struct term sides[2];
    const struct instruction *test =
        unwrap(module, condition, &condition->instructions[condition->root], sides);
    const char *direction = test ? attribute_of(test, "direction") : NULL;
    if (!direction || !has_word("LT LE GT GE", direction) || !loop->instruction->operand_count)
        return false;

    /* The loop runs while `low` is below `high`. */
    bool is_less = direction[0] == 'L', may_equal = direction[1] == 'E';
    struct term low = sides[is_less ? 0 : 1], high = sides[is_less ? 1 : 0];
    struct term start = initial_value(loop, low), end = initial_value(loop, high);
    double step = step_of(module, loop, low) - step_of(module, loop, high);
    if (low.kind == TERM_STATE && high.kind == TERM_CONSTANT) { /* the usual scan */
        start = start.kind == TERM_CONSTANT ? start : (struct term){TERM_CONSTANT, 0};
        step = isnan(step) ? 1 : step;
    }
    if (start.kind != TERM_CONSTANT || end.kind != TERM_CONSTANT || !(step > 0))
        return false;
    *trips = fmax(0, ceil((end.constant - start.constant + may_equal) / step));
    return true;
}

bool loop_trip_count(const struct hlo_module *module, const struct while_loop *loop,
                     double *trips) {
    const char *known = config_value(loop->instruction, "known_trip_count");
    uint64_t count = 0; /* JSON leaves out a zero */
    if (!known)
        return count_from_condition(module, loop, trips);
    take_listed_number(&known, &count);
    *trips = (double)count;
    return true;
}
