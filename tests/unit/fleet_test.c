#include "base/hash.h"
#include "base/heap.h"
#include "base/memory.h"
#include "base/statistics.h"
#include "run/fleet/simulation.h"
#include "run/fleet/slurm_fields.h"
#include "tests/unit/support/test.h"

static const struct reliability EVERY_9000_S = {
    .chip_mtbf_s = 9000, .checkpoint_s = 60, .restart_s = 300};

/* 4,096 chips in 64 cubes. */
static const struct pool_shape POD = {
    .pods = 1, .grid = {4, 4, 4}, .block_chips = 64, .host_chips = 4, .halves = true};

static double goodput(double interval_s) {
    return interval_s / (9000 * exp(300.0 / 9000) * (exp((interval_s + 60) / 9000) - 1));
}

TEST(the_best_interval_beats_its_neighbours) {
    double best_s = checkpoint_interval_s(&EVERY_9000_S, 1);
    assert_near(best_s, 1000, 0.01);
    assert_true(goodput(best_s) > goodput(best_s - 1) && goodput(best_s) > goodput(best_s + 1));
}

TEST(a_long_job_takes_its_work_over_the_goodput) {
    struct finish finish = finish_with_failures(&EVERY_9000_S, 1, 1e8);
    assert_near(1e8 / finish.mean_s, goodput(finish.interval_s), 1e-5);
    assert_near(1e8 / finish.median_s, 0.860, 1e-3);
}

/* One life of a job, stretch by stretch. */
static double play_job(double work_s, double interval_s, uint64_t seed) {
    const struct reliability *rates = &EVERY_9000_S;
    double time_s = 0, restart_s = 0;
    for (uint64_t draw = 0; work_s > 0; draw++) {
        double needed_s =
            restart_s + (work_s > interval_s ? interval_s + rates->checkpoint_s : work_s);
        double failure_s = rates->chip_mtbf_s * hash_exponential(hash_add(seed, draw));
        bool survives = failure_s >= needed_s;
        time_s += fmin(needed_s, failure_s);
        work_s -= survives ? interval_s : 0;
        restart_s = survives ? 0 : rates->restart_s;
    }
    return time_s;
}

TEST(percentiles_match_many_played_jobs) {
    enum {
        LIVES = 8000
    };
    static const double works_s[] = {100, 3000, 10000, 100000};
    static double times_s[LIVES];
    for (size_t i = 0; i < COUNT_OF(works_s); i++) {
        struct finish finish = finish_with_failures(&EVERY_9000_S, 1, works_s[i]);
        for (uint64_t life = 0; life < LIVES; life++)
            times_s[life] = play_job(works_s[i], finish.interval_s, hash_add(i, life));
        sort_numbers(times_s, LIVES);
        assert_near(finish.median_s, times_s[LIVES / 2], 0.01);
        assert_near(finish.p95_s, times_s[LIVES * 95 / 100], finish.failures < 2 ? 0.05 : 0.01);
    }
}

TEST(more_work_never_finishes_sooner) {
    double previous_s = 0;
    for (int step = 0; step < 5000; step++) {
        double median_s = finish_with_failures(&EVERY_9000_S, 1, 100 + 7.0 * step).median_s;
        assert_true(median_s > previous_s);
        previous_s = median_s;
    }
}

static bool has_room(struct pool *pool, uint32_t chips) {
    struct slice slice = {0};
    bool taken = pool_take(pool, 0, chips, 1, &slice);
    pool_release(pool, &slice);
    return taken;
}

/* Two dead cubes on a diagonal through the middle spoil every half of the pod. */
TEST(only_optical_switches_make_a_slice_around_dead_cubes) {
    for (int contiguous = 0; contiguous <= 1; contiguous++) {
        struct pool_shape shape = POD;
        shape.contiguous = contiguous;
        struct pool *pool = pool_create(&shape);
        pool_fail_host(pool, (1 + 4 + 16) * 16, 1);
        pool_fail_host(pool, (2 + 8 + 32) * 16, 1);
        assert_int_equal(has_room(pool, 2048), !contiguous);
        assert_int_equal(has_room(pool, 62 * 64), !contiguous);
        assert_true(has_room(pool, 1024));
        assert_false(has_room(pool, 63 * 64));
        pool_free(pool);
    }
}

TEST(jobs_are_rounded_up_to_slices) {
    struct pool_shape box = POD, pods = POD,
                      nodes = {.pods = 1, .grid = {4, 1, 1}, .block_chips = 8, .host_chips = 8};
    box.contiguous = true;
    pods.pods = 3;
    assert_int_equal(pool_slice_chips(&POD, 5), 8);
    assert_int_equal(pool_slice_chips(&POD, 48), 64);
    assert_int_equal(pool_slice_chips(&POD, 7 * 64), 7 * 64);
    assert_int_equal(pool_slice_chips(&box, 7 * 64), 8 * 64);
    assert_int_equal(pool_slice_chips(&pods, 65 * 64), 2 * 33 * 64);
    assert_int_equal(pool_slice_chips(&nodes, 5), 5);
    assert_int_equal(pool_slice_chips(&nodes, 9), 16);
}

TEST(no_chip_is_given_out_twice) {
    enum {
        JOBS = 64,
        TURNS = 4000
    };
    struct pool_shape shape = {.pods = 2,
                               .grid = {2, 2, 2},
                               .block_chips = 64,
                               .host_chips = 4,
                               .contiguous = true,
                               .halves = true};
    struct pool *pool = pool_create(&shape);
    struct slice slices[JOBS] = {0};
    uint32_t held[JOBS] = {0};
    for (uint64_t turn = 0; turn < TURNS; turn++) {
        uint32_t job = (uint32_t)(hash_add(1, turn) % JOBS), chips = 1U << hash_add(2, turn) % 10;
        pool_release(pool, &slices[job]);
        held[job] = pool_take(pool, job, chips, 1, &slices[job]) ? chips : 0;
        uint32_t owned[JOBS] = {0};
        for (uint32_t chip = 0; chip < pool_chips(&shape); chip++)
            if (pool_owner(pool, chip) != NO_JOB)
                owned[pool_owner(pool, chip)]++;
        assert_memory_equal(owned, held, sizeof held);
    }
    for (uint32_t job = 0; job < JOBS; job++)
        pool_release(pool, &slices[job]);
    assert_int_equal(pool_free_chips(pool), pool_chips(&shape));
    pool_free(pool);
}

TEST(the_heap_sorts) {
    struct heap heap = {0};
    for (uint64_t i = 0; i < 1000; i++)
        heap_push(&heap, (double)(i * 7 % 100), i);
    struct heap_entry previous = heap_pop(&heap);
    while (heap.count) {
        struct heap_entry entry = heap_pop(&heap);
        assert_true(entry.key > previous.key ||
                    (entry.key == previous.key && entry.value > previous.value));
        previous = entry;
    }
    assert_true(isinf(heap_least_key(&heap)));
    heap_free(&heap);
}

TEST(slurm_times_are_read) {
    static const char *const refused[] = {"",        "12",    "1:60",   "1-02:03",
                                          "1:2:3:4", "-1:00", "1:00 AM"};
    struct error err;
    double seconds;
    assert_true(slurm_parse_elapsed("2-03:04:05", &seconds, &err));
    assert_near(seconds, 2 * 86400 + 3 * 3600 + 4 * 60 + 5, 0);
    assert_true(slurm_parse_elapsed("04:05.250", &seconds, &err));
    assert_near(seconds, 245.25, 1e-12);
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_false(slurm_parse_elapsed(refused[i], &seconds, &err));
}

TEST(typed_gpus_are_not_counted_twice) {
    static const struct {
        const char *resources;
        double gpus;
    } cases[] = {
        {"cpu=32,gres/gpu:a100=4,gres/gpu=4,mem=128G", 4},
        {"gres/gpu:a100=2,gres/gpu:h100=1", 3},
        {"gres/gpumem=80G,gres/gpuutil=97", 0},
        {"", 0},
    };
    struct error err;
    double gpus;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(slurm_parse_gpus(cases[i].resources, &gpus, &err));
        assert_near(gpus, cases[i].gpus, 0);
    }
    assert_false(slurm_parse_gpus("billing=3+", &gpus, &err));
    assert_contains(err.message, "sacct -a -X -P");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_best_interval_beats_its_neighbours),
        cmocka_unit_test(a_long_job_takes_its_work_over_the_goodput),
        cmocka_unit_test(percentiles_match_many_played_jobs),
        cmocka_unit_test(more_work_never_finishes_sooner),
        cmocka_unit_test(only_optical_switches_make_a_slice_around_dead_cubes),
        cmocka_unit_test(jobs_are_rounded_up_to_slices),
        cmocka_unit_test(no_chip_is_given_out_twice),
        cmocka_unit_test(the_heap_sorts),
        cmocka_unit_test(slurm_times_are_read),
        cmocka_unit_test(typed_gpus_are_not_counted_twice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
