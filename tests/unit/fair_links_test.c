/* Transfers that meet on links, against closed forms and the textbook's max-min fair fluid. */
#include "base/hash.h"
#include "tests/unit/support/reference_engine.h"
#include "tests/unit/support/rig.h"
#include "tests/unit/support/test.h"

#define GB UINT64_C(1000000000)

enum {
    MOST_CHIPS = 64,
    SEEDS = 120
};

static uint32_t draw(uint64_t *dice, uint32_t sides) {
    *dice = hash_add(*dice, sides);
    return (uint32_t)(*dice % sides);
}

/* Each chip has the role of its own number. */
static void add_send(struct rig *rig, uint32_t src, uint32_t dst, uint64_t bytes,
                     int64_t start_ps) {
    uint32_t tag = program_new_tags(rig->program, 1);
    program_set_role(rig->program, src, src);
    program_set_role(rig->program, dst, dst);
    uint32_t wait = program_add(rig->program, src, (struct op){OP_DELAY, .duration_ps = start_ps});
    rig_transfer(rig, src, transfer_between(rig->planner, src, dst, bytes), tag, wait);
    rig_transfer(rig, dst, transfer_between(rig->planner, src, dst, bytes), tag, NO_OP);
}

static void note_finish(void *finishes_ps, const struct chip_stats *chip) {
    ((int64_t *)finishes_ps)[chip->chip] = chip->finish_ps;
}

static struct run *finish_times(struct rig *rig, int64_t finishes_ps[MOST_CHIPS]) {
    struct run *run = rig_run(rig);
    assert_string_equal(rig->err.message, "");
    run_each_chip(run, note_finish, finishes_ps);
    return run;
}

static void check_against_reference(struct rig *rig, enum reference_rule rule, double tolerance) {
    int64_t finishes_ps[MOST_CHIPS];
    struct run *run = finish_times(rig, finishes_ps);
    struct reference_result reference =
        reference_simulate(rig->machine->fabric, rig->program, rule, program_arena(rig->program));
    for (uint32_t chip = 0; chip < rig->machine->chips; chip++)
        assert_near(finishes_ps[chip], reference.finish_ps[chip], tolerance);
    rig_close(rig, run);
}

TEST(a_small_send_does_not_wait_for_a_large_one) {
    struct rig rig = rig_open("mesh:4", NULL);
    int64_t finishes_ps[MOST_CHIPS];
    add_send(&rig, 0, 3, 10 * GB, 0);
    add_send(&rig, 1, 2, GB / 1000, MS);
    struct run *run = finish_times(&rig, finishes_ps);
    assert_int_equal(finishes_ps[2], MS + 20 * US + US);
    assert_int_equal(finishes_ps[3], 100 * MS + 10 * US + 3 * US);
    rig_close(&rig, run);
}

TEST(what_one_bottleneck_holds_back_is_left_to_others_at_the_next) {
    const char *fault = "chip3-chip4=25%";
    struct rig rig = rig_open_request(&(struct machine_request){"mesh:5", .faults = &fault, 1});
    int64_t finishes_ps[MOST_CHIPS];
    add_send(&rig, 0, 4, GB, 0);
    add_send(&rig, 1, 2, 3 * GB / 2, 0);
    struct run *run = finish_times(&rig, finishes_ps);
    assert_near(finishes_ps[2], 20 * MS + US, 1e-9);
    assert_near(finishes_ps[4], 40 * MS + 4 * US, 1e-9);
    rig_close(&rig, run);
}

static void add_wait(void *wait_s, const struct link_stats *link) {
    bool is_shared = link->name.node == 1 && link->bytes == 2 * GB;
    assert_true(is_shared || link->wait_s == 0);
    *(double *)wait_s += link->wait_s;
}

TEST(lost_time_counts_as_a_wait_for_the_shared_link) {
    struct rig rig = rig_open("mesh:4", NULL);
    add_send(&rig, 0, 3, GB, 0);
    add_send(&rig, 1, 2, GB, 0);
    struct run *run = rig_run(&rig);
    double wait_s = 0;
    run_each_link(run, add_wait, &wait_s);
    assert_near(wait_s, 2 * 10e-3, 1e-9);
    rig_close(&rig, run);
}

static struct rig random_machine(uint64_t *dice) {
    static const char *const systems[] = {"torus:8", "mesh:6", "torus:4x4", "switch:8", "mesh:3x4"};
    uint32_t index = draw(dice, COUNT_OF(systems));
    const char *fault = "chip1-chip2=30%";
    return rig_open_request(&(struct machine_request){
        systems[index], .faults = &fault, .fault_count = systems[index][0] != 's' && draw(dice, 2),
        .jitter = 0.3 * draw(dice, 2), .seed = *dice});
}

TEST(sends_of_any_size_and_start_get_their_max_min_shares) {
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        uint64_t dice = seed;
        struct rig rig = random_machine(&dice);
        uint32_t chips = rig.machine->chips;
        for (uint32_t sends = 2 + draw(&dice, 60); sends > 0; sends--) {
            uint32_t src = draw(&dice, chips), dst = (src + 1 + draw(&dice, chips - 1)) % chips;
            uint64_t bytes = (uint64_t)(1 + draw(&dice, 1000)) << (10 + draw(&dice, 11));
            add_send(&rig, src, dst, bytes, draw(&dice, 2) ? 0 : draw(&dice, 5000) * US);
        }
        check_against_reference(&rig, REFERENCE_FAIR_TO_MESSAGES, 0.01);
    }
}

TEST(collectives_side_by_side_get_their_max_min_shares) {
    static const char *const algorithms[] = {"ring", "direct", "halving-doubling", "torus"};
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        uint64_t dice = seed;
        struct rig rig = random_machine(&dice);
        for (uint32_t left = 2 + draw(&dice, 3); left > 0;) {
            struct collective_request request = {draw(&dice, COLLECTIVE_BROADCAST), all_chips(&rig),
                                                 (uint64_t)(1 + draw(&dice, 500)) << 20,
                                                 algorithms[draw(&dice, COUNT_OF(algorithms))]};
            const struct collective *plan =
                collective_plan(rig.planner, &request, &(struct error){0});
            if (!plan)
                continue;
            struct op wait = {OP_DELAY, .duration_ps = draw(&dice, 2) * draw(&dice, 2000) * US};
            rig_transfer(&rig, 0, &plan->schedule, left--, program_add(rig.program, 0, wait));
        }
        check_against_reference(&rig, REFERENCE_FAIR_TO_CONNECTIONS, 0.01);
    }
}

TEST(a_lone_crowd_queues_as_the_reference_does) {
    for (uint64_t seed = 0; seed < 2; seed++) {
        struct rig rig = rig_open_request(
            &(struct machine_request){"torus:4x4x4", .jitter = 0.1 * (double)seed, .seed = seed});
        struct collective_request request = {COLLECTIVE_ALL_TO_ALL, all_chips(&rig), 64 << 20};
        rig_transfer(&rig, 0, rig_plan(&rig, request), 0, NO_OP);
        check_against_reference(&rig, REFERENCE_QUEUES, 0);
    }
}

/* The second transfer sends nothing, but takes the run off the queues. */
TEST(between_neighbours_queues_give_the_same_as_fair_rates) {
    for (uint64_t seed = 0; seed < 20; seed++) {
        uint64_t digests[2];
        for (uint32_t has_second = 0; has_second < 2; has_second++) {
            struct rig rig = rig_open_request(&(struct machine_request){
                seed % 2 ? "torus:4x2x6" : "mesh:3x4", .jitter = 0.3, .seed = seed});
            struct collective_request request = {COLLECTIVE_ALL_REDUCE, all_chips(&rig),
                                                 UINT64_C(1000) << seed, "torus"};
            static const struct schedule nothing;
            rig_transfer(&rig, 0, rig_plan(&rig, request), 0, NO_OP);
            if (has_second)
                rig_transfer(&rig, 0, &nothing, 1, NO_OP);
            struct run *run = rig_run(&rig);
            digests[has_second] = run_totals(run)->digest;
            rig_close(&rig, run);
        }
        assert_int_equal(digests[0], digests[1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_small_send_does_not_wait_for_a_large_one),
        cmocka_unit_test(what_one_bottleneck_holds_back_is_left_to_others_at_the_next),
        cmocka_unit_test(lost_time_counts_as_a_wait_for_the_shared_link),
        cmocka_unit_test(sends_of_any_size_and_start_get_their_max_min_shares),
        cmocka_unit_test(collectives_side_by_side_get_their_max_min_shares),
        cmocka_unit_test(a_lone_crowd_queues_as_the_reference_does),
        cmocka_unit_test(between_neighbours_queues_give_the_same_as_fair_rates),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
