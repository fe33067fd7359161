/* Each schedule's lists, played with free sends, against the published closed forms. */
#include "tests/unit/support/test.h"

#include "base/integers.h"
#include "workloads/training/pipeline.h"

#include <stdlib.h>

enum {
    MOST = 32,
    COPIES = 2
};

struct played_pipeline {
    struct pipeline_shape shape;
    uint32_t chunks;
    struct stage_times times;                                     /* of one chunk */
    double ended_s[PASS_WEIGHT_GRADIENT + 1][COPIES][MOST][MOST]; /* 0 until it has */
};

static double *end_of(struct played_pipeline *played, struct stage_pass pass, enum pass_kind kind,
                      uint32_t chunk) {
    return &played->ended_s[kind][pass.mirrored][chunk][pass.micro_batch];
}

/* When the pass can start; infinite if what it needs has not run. */
static double ready_s(struct played_pipeline *played, struct stage_pass pass) {
    double needed_s = 0;
    if (pass.kind == PASS_FORWARD && pass.chunk == 0)
        return 0;
    if (pass.kind == PASS_FORWARD)
        needed_s = *end_of(played, pass, PASS_FORWARD, pass.chunk - 1);
    else if (pass.kind == PASS_WEIGHT_GRADIENT)
        needed_s = *end_of(played, pass, PASS_INPUT_GRADIENT, pass.chunk);
    else if (pass.chunk + 1 == played->chunks)
        needed_s = *end_of(played, pass, PASS_FORWARD, pass.chunk);
    else
        needed_s = *end_of(played, pass, PASS_INPUT_GRADIENT, pass.chunk + 1);
    return needed_s > 0 ? needed_s : INFINITY;
}

static double duration_s(struct stage_times times, enum pass_kind kind) {
    return (kind & PASS_FORWARD ? times.forward_s : 0) +
           (kind & PASS_INPUT_GRADIENT ? times.input_gradient_s : 0) +
           (kind & PASS_WEIGHT_GRADIENT ? times.weight_gradient_s : 0);
}

/* Runs the pass, and any that it is joined to. Returns how many ran. */
static size_t play(struct played_pipeline *played, const struct stage_pass *passes, double *now_s) {
    size_t count = 1 + passes->joins_next;
    double end_s = *now_s;
    for (size_t i = 0; i < count; i++)
        end_s = fmax(end_s, ready_s(played, passes[i]));
    if (isinf(end_s))
        return 0;
    for (size_t i = 0; i < count; i++)
        end_s += duration_s(played->times, passes[i].kind);
    for (size_t i = 0; i < count; i++)
        for (enum pass_kind part = PASS_FORWARD; part <= PASS_WEIGHT_GRADIENT; part *= 2)
            if (passes[i].kind & part) {
                assert_true(*end_of(played, passes[i], part, passes[i].chunk) == 0);
                *end_of(played, passes[i], part, passes[i].chunk) = end_s;
            }
    *now_s = end_s;
    return count;
}

static stage_pass_list checked_passes(const struct pipeline_schedule *schedule,
                                      const struct pipeline_shape *shape, uint32_t stage) {
    stage_pass_list passes = {0};
    schedule->list_passes(shape, stage, &passes);
    uint32_t forwards = 0, finished = 0, most = 0;
    for (const struct stage_pass *pass = passes.at; pass < passes.at + passes.count; pass++) {
        assert_int_equal(pass->chunk % shape->stages,
                         pass->mirrored ? shape->stages - 1 - stage : stage);
        assert_in_range(pass->micro_batch, 0, shape->micro_batches - 1);
        forwards += pass->kind == PASS_FORWARD;
        finished += (pass->kind & PASS_WEIGHT_GRADIENT) != 0;
        most = max_u32(most, forwards - finished);
    }
    assert_int_equal(forwards, shape->chunks_per_stage * shape->micro_batches);
    assert_int_equal(finished, forwards);
    assert_int_equal(most, schedule->in_flight(shape, stage));
    return passes;
}

/* `times` are of one chunk. Fails if the lists deadlock. */
static double bubble_s(enum schedule_kind kind, struct pipeline_shape shape,
                       struct stage_times times) {
    struct played_pipeline *played = allocate(1, sizeof *played);
    played->shape = shape;
    played->chunks = shape.stages * (kind == SCHEDULE_DUALPIPE ? 1 : shape.chunks_per_stage);
    played->times = times;
    stage_pass_list passes[MOST];
    size_t next[MOST] = {0}, left = 0;
    double now_s[MOST] = {0}, end_s = 0;
    for (uint32_t stage = 0; stage < shape.stages; stage++) {
        passes[stage] = checked_passes(&pipeline_schedules[kind], &shape, stage);
        left += passes[stage].count;
    }
    while (left > 0) {
        size_t left_before = left;
        for (uint32_t stage = 0; stage < shape.stages; stage++) {
            size_t ran = next[stage] < passes[stage].count
                             ? play(played, &passes[stage].at[next[stage]], &now_s[stage])
                             : 0;
            next[stage] += ran;
            left -= ran;
            end_s = fmax(end_s, now_s[stage]);
        }
        assert_true(left < left_before);
    }
    for (uint32_t stage = 0; stage < shape.stages; stage++)
        free(passes[stage].at);
    free(played);
    return end_s - shape.chunks_per_stage * shape.micro_batches *
                       duration_s(times, PASS_FORWARD | PASS_BACKWARD);
}

static const struct stage_times TIMES[] = {{1, 1, 1}, {4, 5, 3}, {5, 7, 2}};

static void check_bubble(enum schedule_kind kind, struct pipeline_shape shape,
                         struct stage_times each, double expected_s) {
    double played_s = bubble_s(kind, shape, each),
           rounds = kind == SCHEDULE_DUALPIPE ? 1 : shape.chunks_per_stage;
    if (shape.micro_batches < shape.stages &&
        (shape.chunks_per_stage > 1 || kind == SCHEDULE_ZERO_BUBBLE))
        return; /* the closed forms are of pipelines that fill */
    struct stage_times of_stage = {rounds * each.forward_s, rounds * each.input_gradient_s,
                                   rounds * each.weight_gradient_s};
    if (played_s != expected_s || pipeline_schedules[kind].bubble_s(&shape, of_stage) != expected_s)
        fail_msg("%s, %u stages of %u chunks, %u micro-batches, forward %g: %g, not %g",
                 schedule_names[kind], shape.stages, shape.chunks_per_stage, shape.micro_batches,
                 each.forward_s, played_s, expected_s);
}

/* arXiv:2104.04473, and table 2 of arXiv:2401.10241. */
TEST(one_way_pipelines_have_the_bubbles_of_their_formulas) {
    for (const struct stage_times *t = TIMES; t < TIMES + COUNT_OF(TIMES); t++)
        for (uint32_t stages = 2; stages <= 6; stages++)
            for (uint32_t rounds = 1; rounds <= 4; rounds++)
                for (uint32_t batches = 1; batches <= 14; batches++) {
                    struct pipeline_shape shape = {stages, rounds, batches};
                    double through_s = t->forward_s + t->input_gradient_s;
                    check_bubble(SCHEDULE_1F1B, shape, *t,
                                 (stages - 1) * (through_s + t->weight_gradient_s));
                    check_bubble(SCHEDULE_GPIPE, shape, *t,
                                 (stages - 1) * (through_s + t->weight_gradient_s));
                    check_bubble(SCHEDULE_ZERO_BUBBLE, shape, *t,
                                 (stages - 1) * (through_s - t->weight_gradient_s));
                }
}

/* Table 2 of arXiv:2412.19437. */
TEST(dualpipe_has_the_bubble_of_its_formula) {
    for (const struct stage_times *t = TIMES; t < TIMES + COUNT_OF(TIMES); t++)
        for (uint32_t stages = 2; stages <= 16; stages += 2)
            for (uint32_t batches = stages; batches <= stages + 5; batches++) {
                double backward_s = t->input_gradient_s + t->weight_gradient_s,
                       pair_s = t->forward_s + backward_s;
                check_bubble(SCHEDULE_DUALPIPE, (struct pipeline_shape){stages, 2, batches}, *t,
                             (stages / 2.0 - 1) * (pair_s + backward_s - 3 * t->weight_gradient_s));
            }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_way_pipelines_have_the_bubbles_of_their_formulas),
        cmocka_unit_test(dualpipe_has_the_bubble_of_its_formula),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
