#include "run/simulate/timeline.h"

#include "base/numbering.h"

#include <stdlib.h>

enum {
    MAX_ROLE_CHIPS = MAX_TIMELINE_CHIPS - 1
};

static uint32_t slowest_chip(const struct fabric *fabric) {
    uint32_t slowest = 0;
    double most = fabric->ops->compute_stretch(fabric, 0);
    for (uint32_t chip = 1; chip < fabric->chips; chip++) {
        double stretch = fabric->ops->compute_stretch(fabric, chip);
        slowest = stretch > most ? chip : slowest;
        most = stretch > most ? stretch : most;
    }
    return slowest;
}

/* The first chip of each role, in rising order. The caller frees them. */
static uint32_t *first_chips(const struct fabric *fabric, const struct program *program,
                             uint32_t *count) {
    uint32_t *firsts = NULL;
    size_t capacity = 0;
    struct numbering roles = {0};
    *count = 0;
    for (uint32_t chip = 0; chip < fabric->chips; chip++) {
        uint32_t role = program_role_of(program, chip);
        if (role == NO_ROLE || numbering_add(&roles, &role, sizeof role) < *count)
            continue;
        firsts = reserve(firsts, &capacity, *count + 1, sizeof *firsts);
        firsts[(*count)++] = chip;
    }
    numbering_free(&roles);
    return firsts;
}

uint32_t timeline_choose_chips(const struct fabric *fabric, const struct program *program,
                               uint32_t chips[MAX_TIMELINE_CHIPS]) {
    uint32_t roles = 0, *firsts = first_chips(fabric, program, &roles);
    uint32_t count = min_u32(roles, MAX_ROLE_CHIPS), slowest = slowest_chip(fabric);
    bool has_slowest = false;
    for (uint32_t i = 0; i < count; i++) {
        chips[i] = firsts[i > 0 ? (uint64_t)i * (roles - 1) / (count - 1) : 0];
        has_slowest |= chips[i] == slowest;
    }
    free(firsts);
    if (!has_slowest)
        chips[count++] = slowest;
    return count;
}

static void keep_span(void *context, const struct op_span *span) {
    struct span_list *spans = context;
    if (span->kind == OP_DELAY && span->end_ps == span->start_ps)
        return; /* a join */
    spans->at = reserve(spans->at, &spans->capacity, spans->count + 1, sizeof *span);
    spans->at[spans->count++] = *span;
}

static int compare_spans(const void *left, const void *right) {
    const struct op_span *a = left, *b = right;
    const int64_t differences[] = {
        (int64_t)a->chip - b->chip, (int64_t)a->stream - b->stream, a->start_ps - b->start_ps,
        a->end_ps - b->end_ps,      (int64_t)a->label - b->label,   (int64_t)a->kind - b->kind,
    };
    for (size_t i = 0; i < COUNT_OF(differences); i++)
        if (differences[i] != 0)
            return differences[i] > 0 ? 1 : -1;
    return 0;
}

struct span_list timeline_spans(const struct run *run) {
    struct span_list spans = {0};
    run_each_span(run, keep_span, &spans);
    if (spans.count > 0)
        qsort(spans.at, spans.count, sizeof *spans.at, compare_spans);
    return spans;
}

const char *timeline_kind_name(const struct op_span *span) {
    static const char *const kind_names[] = {[OP_DELAY] = "delay",
                                             [OP_COMPUTE] = "compute",
                                             [OP_TRANSFER] = "transfer",
                                             [OP_AWAIT] = "wait"};
    return kind_names[span->kind];
}

const char *timeline_stream_name(const struct program *program, const struct op_span *span) {
    const char *group = span->kind == OP_COMPUTE ? "" : program_label_group(program, span->label);
    return *group ? group : timeline_kind_name(span);
}
