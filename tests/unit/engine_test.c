/* Small programs whose times follow from arithmetic. */
#include "tests/unit/support/rig.h"
#include "tests/unit/support/test.h"

#define SLOW_LINKS "link.bandwidth=50GB/s"

static uint32_t add_compute(struct rig *rig, uint32_t stream, int64_t duration_ps,
                            uint32_t earlier) {
    uint32_t op =
        program_add(rig->program, 0, (struct op){OP_COMPUTE, stream, .duration_ps = duration_ps});
    program_after(rig->program, 0, op, earlier);
    return op;
}

static const struct schedule *ring_all_reduce(struct rig *rig, uint64_t bytes) {
    return rig_plan(
        rig, (struct collective_request){COLLECTIVE_ALL_REDUCE, all_chips(rig), bytes, "ring"});
}

/* Each chip has the role of its own number. */
static void add_send(struct rig *rig, uint32_t src, uint32_t dst, uint64_t bytes) {
    uint32_t tag = program_new_tags(rig->program, 1);
    program_set_role(rig->program, src, src);
    program_set_role(rig->program, dst, dst);
    rig_transfer(rig, src, transfer_between(rig->planner, src, dst, bytes), tag, NO_OP);
    rig_transfer(rig, dst, transfer_between(rig->planner, src, dst, bytes), tag, NO_OP);
}

static struct run *must_run(struct rig *rig) {
    struct run *run = rig_run(rig);
    assert_string_equal(rig->err.message, "");
    return run;
}

static void note_finish(void *finishes_ps, const struct chip_stats *chip) {
    ((int64_t *)finishes_ps)[chip->chip] = chip->finish_ps;
}

TEST(dependent_work_adds_up_and_independent_work_overlaps) {
    for (int depends = 0; depends < 2; depends++) {
        struct rig rig = rig_open("torus:8", SLOW_LINKS);
        uint32_t compute = add_compute(&rig, 1, 10 * MS, NO_OP);
        rig_transfer(&rig, 0, ring_all_reduce(&rig, 800000000), 0, depends ? compute : NO_OP);
        struct run *run = must_run(&rig);
        assert_int_equal(run_totals(run)->time_ps, depends ? 38014 * US : 28014 * US);
        assert_near(run_totals(run)->compute_s, 10e-3, 1e-12);
        assert_near(run_totals(run)->exposed_comm_s, depends ? 28.014e-3 : 18.014e-3, 1e-12);
        rig_close(&rig, run);
    }
}

TEST(a_stream_takes_the_ready_operation_that_was_added_first) {
    struct rig rig = rig_open("torus:1", NULL);
    uint32_t gate = add_compute(&rig, 2, 1 * MS, NO_OP);
    uint32_t gated = add_compute(&rig, 1, 1 * MS, gate);
    add_compute(&rig, 1, 2 * MS, NO_OP);
    add_compute(&rig, 1, 4 * MS, NO_OP);
    add_compute(&rig, 2, 10 * MS, gated);
    struct run *run = must_run(&rig);
    assert_int_equal(run_totals(run)->time_ps, (2 + 1 + 10) * MS);
    rig_close(&rig, run);
}

TEST(a_picosecond_does_not_change_the_order_of_a_stream) {
    for (int64_t late_ps = -1; late_ps <= 1; late_ps++) {
        struct rig rig = rig_open("torus:1", NULL);
        uint32_t other_gate = add_compute(&rig, 2, MS, NO_OP);
        uint32_t first = add_compute(&rig, 1, MS, add_compute(&rig, 3, MS + late_ps, NO_OP));
        add_compute(&rig, 1, 10 * MS, other_gate);
        add_compute(&rig, 2, 10 * MS, first);
        struct run *run = must_run(&rig);
        assert_int_equal(run_totals(run)->time_ps, 12 * MS + late_ps);
        rig_close(&rig, run);
    }
}

TEST(messages_on_one_link_share_it_fairly) {
    for (uint32_t second_dst = 2; second_dst <= 7; second_dst += 5) {
        struct rig rig = rig_open("torus:8", SLOW_LINKS);
        add_send(&rig, 0, 1, 1000000000);
        add_send(&rig, 0, second_dst, 1000000000);
        struct run *run = must_run(&rig);
        int64_t finishes_ps[8];
        run_each_chip(run, note_finish, finishes_ps);
        int64_t expected_ps = second_dst == 2 ? 40 * MS : 20 * MS;
        assert_near(finishes_ps[1], expected_ps, 0.02);
        assert_near(finishes_ps[second_dst], expected_ps, 0.02);
        rig_close(&rig, run);
    }
}

TEST(a_lone_message_takes_its_latencies_and_its_slowest_link) {
    const char *fault = "chip1-chip2=25%";
    for (uint64_t bytes = 1; bytes < 10000000000; bytes *= 37) {
        struct rig rig = rig_open_request(&(struct machine_request){"mesh:4", .faults = &fault, 1});
        add_send(&rig, 0, 3, bytes);
        struct run *run = must_run(&rig);
        assert_int_equal(run_totals(run)->time_ps, 3 * US + 40 * bytes);
        rig_close(&rig, run);
    }
}

TEST(what_follows_empty_work_goes_on) {
    struct rig rig = rig_open("torus:4", NULL);
    struct collective_request alone = {COLLECTIVE_ALL_GATHER, {.size = 1}, 1000};
    uint32_t last = rig_transfer(&rig, 0, ring_all_reduce(&rig, 0), 0, NO_OP);
    last = rig_transfer(&rig, 0, rig_plan(&rig, alone), 1, last);
    add_compute(&rig, 1, 3000 * MS, last);
    struct run *run = must_run(&rig);
    assert_int_equal(run_totals(run)->time_ps, 3000 * MS + 6 * US);
    assert_true(run_totals(run)->link_bytes == 0);
    rig_close(&rig, run);
}

TEST(a_run_past_the_time_limit_is_refused) {
    struct rig rig = rig_open("torus:2", NULL);
    for (uint32_t i = 0, last = NO_OP; i < 5; i++)
        last = add_compute(&rig, 1, TIME_LIMIT_PS - 1, last);
    assert_null(rig_run(&rig));
    assert_contains(rig.err.message, TIME_LIMIT_TEXT);
    rig_close(&rig, NULL);
}

TEST(a_cycle_is_refused) {
    struct rig rig = rig_open("torus:2", NULL);
    uint32_t first = add_compute(&rig, 1, US, NO_OP);
    program_after(rig.program, 0, first, add_compute(&rig, 1, US, first));
    assert_null(rig_run(&rig));
    assert_contains(rig.err.message, "cycle");
    rig_close(&rig, NULL);
}

static uint32_t add_named(struct rig *rig, uint32_t role, const char *name, uint32_t tag,
                          uint32_t earlier) {
    struct op op = {OP_TRANSFER, .label = program_label(rig->program, name, ""), .tag = tag,
                    .schedule = ring_all_reduce(rig, 1000)};
    uint32_t number = program_add(rig->program, role, op);
    program_after(rig->program, role, number, earlier);
    return number;
}

TEST(a_deadlock_names_who_waits_for_whom) {
    struct rig rig = rig_open("torus:4", NULL);
    for (uint32_t chip = 0; chip < 4; chip++)
        program_set_role(rig.program, chip, chip == 2);
    add_named(&rig, 0, "second", 1, add_named(&rig, 0, "first", 0, NO_OP));
    add_named(&rig, 1, "first", 0, add_named(&rig, 1, "second", 1, NO_OP));
    assert_null(rig_run(&rig));
    assert_int_equal(rig.err.kind, ERROR_RUN);
    assert_contains(rig.err.message,
                    "chip0 waits in first for chip2; chip2 waits in second for chip0");
    rig_close(&rig, NULL);
}

TEST(a_chip_that_skips_a_collective_is_named) {
    struct rig rig = rig_open("torus:4", NULL);
    for (uint32_t chip = 0; chip < 3; chip++)
        program_set_role(rig.program, chip, 0);
    add_named(&rig, 0, "gradients", 0, NO_OP);
    assert_null(rig_run(&rig));
    assert_contains(rig.err.message, "chip0 waits in gradients for chip3; chip3 has finished");
    rig_close(&rig, NULL);
}

TEST(a_send_that_nobody_receives_fails) {
    struct rig rig = rig_open("torus:4", NULL);
    program_set_role(rig.program, 0, 0);
    rig_transfer(&rig, 0, transfer_between(rig.planner, 0, 2, 1000), 0, NO_OP);
    assert_null(rig_run(&rig));
    assert_contains(rig.err.message, "chip2 finished without receiving");
    rig_close(&rig, NULL);
}

TEST(a_permutation_folds_only_where_it_is_a_translation) {
    uint32_t targets[16];
    for (int is_shift = 0; is_shift < 2; is_shift++) {
        struct rig rig = rig_open("torus:4x4", NULL);
        for (uint32_t chip = 0; chip < 16; chip++)
            targets[chip] = is_shift ? (chip + 4) % 16 : chip % 4 * 4 + chip / 4;
        rig_transfer(&rig, 0, transfer_permute(rig.planner, targets, 1000), 0, NO_OP);
        struct run *full = must_run(&rig);
        struct run *run = run_simulate(rig.machine->fabric, rig.program,
                                       &(struct run_options){.fold = true}, &rig.err);
        assert_int_equal(run_totals(run)->engine.folded, is_shift);
        assert_int_equal(run_totals(run)->digest, run_totals(full)->digest);
        /* Transposing takes eight chips two hops, and four chips four. */
        assert_int_equal((uint64_t)run_totals(run)->link_bytes, is_shift ? 16000 : 32000);
        run_free(full);
        rig_close(&rig, run);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dependent_work_adds_up_and_independent_work_overlaps),
        cmocka_unit_test(a_stream_takes_the_ready_operation_that_was_added_first),
        cmocka_unit_test(a_picosecond_does_not_change_the_order_of_a_stream),
        cmocka_unit_test(messages_on_one_link_share_it_fairly),
        cmocka_unit_test(a_lone_message_takes_its_latencies_and_its_slowest_link),
        cmocka_unit_test(what_follows_empty_work_goes_on),
        cmocka_unit_test(a_run_past_the_time_limit_is_refused),
        cmocka_unit_test(a_cycle_is_refused),
        cmocka_unit_test(a_deadlock_names_who_waits_for_whom),
        cmocka_unit_test(a_chip_that_skips_a_collective_is_named),
        cmocka_unit_test(a_send_that_nobody_receives_fails),
        cmocka_unit_test(a_permutation_folds_only_where_it_is_a_translation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
