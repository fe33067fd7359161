/* A plan's estimate chooses its algorithm, and times it in the flow fidelity. So estimates must
 * agree with the chunk engine, and "auto" must be sound. */
#include "tests/unit/support/test.h"

#include "base/text.h"
#include "tests/unit/support/rig.h"

#include <math.h>

#define MIB (UINT64_C(1) << 20)

struct setting {
    const char *system, *overrides[3];
    uint32_t slices;
    struct coordinate group; /* of no size for all chips */
};

static struct rig open_setting(const struct setting *setting) {
    struct machine_request request = {
        .system = setting->system, .overrides = setting->overrides, .slices = setting->slices};
    while (request.override_count < COUNT_OF(setting->overrides) &&
           setting->overrides[request.override_count])
        request.override_count++;
    return rig_open_request(&request);
}

struct timing {
    double estimate_s, time_s; /* 0 if it cannot apply */
};

static struct timing time_of(const struct rig *rig, const struct setting *setting,
                             struct collective_request request, bool simulates) {
    struct coordinates coordinates = {0};
    coordinates_add(&coordinates, setting->group);
    request.group = setting->group.size ? group_of_coordinates(&coordinates) : all_chips(rig);
    struct error err = {0};
    struct program *program = program_new(rig->machine->chips);
    const struct collective *plan =
        collective_plan(planner_new(rig->machine, program_arena(program)), &request, &err);
    struct timing timing = {plan ? plan->estimate_s : 0};
    if (plan && simulates) {
        collective_add_alone(program, plan);
        assert_true(program_finish(program, &err));
        struct run *run =
            run_simulate(rig->machine->fabric, program, &(struct run_options){.fold = true}, &err);
        assert_non_null(run);
        timing.time_s = s_from_ps(run_totals(run)->time_ps);
        run_free(run);
    }
    program_free(program);
    return timing;
}

static const struct setting clusters[] = {
    {"h100:8"},
    {"h100:16"},
    {"h100:44"},
    {"a100:32", {"network.sharp=true"}},
    {"mi300x:32"},
    {"h100:128"},
    {"h100:128", .group = {8, 16}},
    {"h100:72", .group = {3, 24}},
    {"h100:64", {"nic.count=2"}, .group = {8, 8}},
    {"h100:64", {"network.switch_ports=8", "network.oversubscription=4"}},
    {"gb200-nvl72:30", {"node.chips=12"}},
    {"a100-40gb:32", {"node.chips=4", "nic.count=2", "network.kind=slingshot"}},
};

/* The first tolerance is for any size, the second for where bandwidth is all that matters. */
static void check_estimates(const struct setting *setting, const char *algorithm, double anywhere,
                            double at_large) {
    struct rig rig = open_setting(setting);
    for (enum collective_op op = 0; op <= COLLECTIVE_ALL_TO_ALL; op++)
        for (uint64_t bytes = 4096; bytes <= 4096 * MIB && op != COLLECTIVE_REDUCE_SCATTER;
             bytes *= 32) {
            struct timing timing = time_of(
                &rig, setting,
                (struct collective_request){op, .size_bytes = bytes, .algorithm = algorithm}, true);
            double tolerance = bytes > 1024 * MIB ? at_large : anywhere;
            /* Between unequal nodes, an all-to-all's busiest NIC is not busy all the time. */
            if (op == COLLECTIVE_ALL_TO_ALL &&
                rig.machine->chips % machine_domain_chips(rig.machine))
                tolerance = fmax(tolerance, 0.04);
            if (fabs(timing.estimate_s - timing.time_s) > tolerance * timing.time_s)
                fail_msg("%s %s of %g bytes on %s: estimated %g s, simulated %g s", algorithm,
                         collective_op_names[op], (double)bytes, setting->system, timing.estimate_s,
                         timing.time_s);
        }
    rig_close(&rig, NULL);
}

TEST(estimates_of_gpu_collectives_agree_with_the_chunk_engine) {
    static const char *const algorithms[] = {"auto", "ring", "nvls", "sharp"};
    for (size_t i = 0; i < COUNT_OF(clusters); i++) {
        for (size_t k = 0; k < COUNT_OF(algorithms); k++)
            check_estimates(&clusters[i], algorithms[k], 0.06, 0.02);
        if (!same_text(clusters[i].system, "h100:8")) /* "auto" takes no tree within a node */
            check_estimates(&clusters[i], "tree", 0.09, 0.025);
    }
}

static const struct setting pods[] = {
    {"tpu-v5p:4x4x4"},
    {"tpu-v5e:4x8"},
    {"tpu-v5p:2x2x2", .slices = 2},
    {"tpu-v5p:4x4x4", .slices = 3},
    {"tpu-v5e:2x4", .slices = 6},
    {"tpu-v5e:2x2", .slices = 16},
};

TEST(estimates_of_tpu_collectives_agree_with_the_chunk_engine) {
    for (size_t i = 0; i < COUNT_OF(pods); i++)
        check_estimates(&pods[i], "auto", 0.06, 0.02);
}

TEST(on_tpus_auto_loses_to_no_named_algorithm) {
    for (size_t i = 0; i < COUNT_OF(pods); i++) {
        struct rig rig = open_setting(&pods[i]);
        for (enum collective_op op = 0; op <= COLLECTIVE_ALL_GATHER; op += 2)
            for (uint64_t bytes = 1024; bytes <= 256 * MIB; bytes *= 64) {
                struct collective_request request = {op, .size_bytes = bytes};
                double auto_s = time_of(&rig, &pods[i], request, true).time_s;
                for (enum algorithm named = 1; named < ALGORITHM_NO_NVLS; named++) {
                    request.algorithm = algorithm_names[named];
                    double named_s = time_of(&rig, &pods[i], request, true).time_s;
                    if (named_s > 0 && auto_s > 1.03 * named_s)
                        fail_msg("%s of %g bytes on %s: auto takes %g s, %s %g s",
                                 collective_op_names[op], (double)bytes, pods[i].system, auto_s,
                                 request.algorithm, named_s);
                }
            }
        rig_close(&rig, NULL);
    }
}

TEST(on_tpus_an_automatic_broadcast_loses_to_no_named_algorithm) {
    static const struct setting grids[] = {{"tpu-v4:2x2x2"}, {"tpu-v5e:2x4"}};
    static const char *const names[] = {"torus", "direct", "tree", "ring"};
    for (size_t i = 0; i < COUNT_OF(grids); i++) {
        struct rig rig = open_setting(&grids[i]);
        for (uint64_t bytes = 8192; bytes <= MIB; bytes *= 2) {
            struct collective_request request = {COLLECTIVE_BROADCAST, .size_bytes = bytes};
            double auto_s = time_of(&rig, &grids[i], request, true).time_s;
            for (size_t k = 0; k < COUNT_OF(names); k++) {
                request.algorithm = names[k];
                assert_true(auto_s < 1.03 * time_of(&rig, &grids[i], request, true).time_s);
            }
        }
        rig_close(&rig, NULL);
    }
}

/* Rings crowd onto the few cables between two groups, and an all-to-all must not. */
TEST(estimates_on_dragonflies_agree_with_the_chunk_engine) {
    static const struct setting bare = {"dragonfly:4x4x6"};
    static const struct setting gpus = {"h100:512",
                                        {"network.topology=dragonfly", "network.switch_ports=16"}};
    static const struct {
        const struct setting *setting;
        struct collective_request request;
        double tolerance;
    } cases[] = {
        {&bare, {COLLECTIVE_ALL_GATHER, .size_bytes = MIB, .algorithm = "ring"}, 0.02},
        {&bare, {COLLECTIVE_ALL_GATHER, .size_bytes = 1024 * MIB, .algorithm = "ring"}, 0.02},
        {&bare, {COLLECTIVE_ALL_REDUCE, .size_bytes = 1024 * MIB}, 0.06},
        {&gpus, {COLLECTIVE_ALL_GATHER, .size_bytes = 1024 * MIB}, 0.02},
        {&gpus, {COLLECTIVE_ALL_TO_ALL, .size_bytes = 1024 * MIB}, 0.1},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rig rig = open_setting(cases[i].setting);
        struct timing timing = time_of(&rig, cases[i].setting, cases[i].request, true);
        if (fabs(timing.estimate_s - timing.time_s) > cases[i].tolerance * timing.time_s)
            fail_msg("case %zu: estimated %g s, simulated %g s", i, timing.estimate_s,
                     timing.time_s);
        rig_close(&rig, NULL);
    }
}

/* Each key goes from poor to good by factors of two. */
TEST(a_better_network_never_lengthens_the_estimate_of_auto) {
    static const char *const systems[] = {"h100:8", "h100:16", "h100:44", "a100:512", "mi300x:32"};
    static const struct {
        const char *format;
        double first, factor;
    } keys[] = {{"nic.bandwidth=%gGB/s", 3, 2},      {"link.bandwidth=%gGB/s", 3, 2},
                {"nic.latency=%gus", 32, 0.5},       {"link.latency=%gus", 8, 0.5},
                {"nccl.network_step=%gus", 32, 0.5}, {"network.oversubscription=%g", 128, 0.5}};
    enum {
        LEVELS = 8,
        SIZES = 7
    };
    for (size_t i = 0; i < COUNT_OF(systems) * COUNT_OF(keys); i++) {
        double before_s[COLLECTIVE_SEND_RECV][SIZES] = {{0}};
        size_t key = i % COUNT_OF(keys);
        for (int level = 0; level < LEVELS; level++) {
            struct short_text override =
                short_printf(keys[key].format, keys[key].first * pow(keys[key].factor, level));
            struct setting setting = {systems[i / COUNT_OF(keys)], {override.text}};
            struct rig rig = open_setting(&setting);
            for (uint32_t k = 0; k < COLLECTIVE_SEND_RECV * SIZES; k++) {
                struct collective_request request = {k / SIZES, .size_bytes = UINT64_C(256)
                                                                              << 4 * (k % SIZES)};
                double time_s = time_of(&rig, &setting, request, false).estimate_s;
                if (level && time_s > before_s[k / SIZES][k % SIZES] * (1 + 1e-6))
                    fail_msg("%s of %g bytes on %s is slower with %s",
                             collective_op_names[request.op], (double)request.size_bytes,
                             setting.system, override.text);
                before_s[k / SIZES][k % SIZES] = time_s;
            }
            rig_close(&rig, NULL);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(estimates_of_gpu_collectives_agree_with_the_chunk_engine),
        cmocka_unit_test(estimates_of_tpu_collectives_agree_with_the_chunk_engine),
        cmocka_unit_test(on_tpus_auto_loses_to_no_named_algorithm),
        cmocka_unit_test(on_tpus_an_automatic_broadcast_loses_to_no_named_algorithm),
        cmocka_unit_test(estimates_on_dragonflies_agree_with_the_chunk_engine),
        cmocka_unit_test(a_better_network_never_lengthens_the_estimate_of_auto),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
