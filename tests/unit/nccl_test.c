/* NCCL's algorithms on every kind of node and group: each computes its collective, folds exactly,
 * and respects the bandwidth bound. */
#include "tests/unit/support/test.h"

#include "base/text.h"
#include "collectives/verify/verify.h"
#include "tests/unit/support/rig.h"

#define MIB (UINT64_C(1) << 20)

struct outcome {
    bool planned, folded;
    const char *algorithm, *protocol;
    double time_s, bound_s;
    uint64_t digest, hops;
    double sent_bytes;
};

struct trial {
    struct collective_request request; /* a group of no size is all chips */
    bool folds, verifies;
};

static struct outcome simulate(const struct rig *rig, struct trial trial) {
    const struct machine *machine = rig->machine;
    struct error err = {0};
    if (!trial.request.group.size)
        trial.request.group = all_chips(rig);
    struct program *program = program_new(machine->chips);
    const struct collective *plan =
        collective_plan(planner_new(machine, program_arena(program)), &trial.request, &err);
    if (!plan) {
        program_free(program);
        return (struct outcome){0};
    }
    collective_add_alone(program, plan);
    uint32_t label = program_label(program, collective_op_names[plan->op], "");
    struct run *run = NULL;
    if ((!trial.verifies || collective_verify(plan, machine->chips, &err)) &&
        program_finish(program, &err))
        run = run_simulate(machine->fabric, program, &(struct run_options){.fold = trial.folds},
                           &err);
    if (!run)
        fail_msg("%s %s on %s: %s", plan->algorithm, collective_op_names[plan->op], machine->name,
                 err.message);
    const struct run_totals *totals = run_totals(run);
    struct outcome outcome = {.planned = true,
                              .folded = totals->engine.folded,
                              .algorithm = plan->algorithm,
                              .protocol = plan->protocol,
                              .time_s = s_from_ps(totals->time_ps),
                              .bound_s = collective_bound_s(machine, plan),
                              .digest = totals->digest,
                              .hops = totals->engine.hops,
                              .sent_bytes = (double)run_label_stats(run, label)->sent_bytes};
    run_free(run);
    program_free(program);
    return outcome;
}

static struct outcome all_reduce(const char *system, const char *override, const char *algorithm,
                                 uint64_t bytes) {
    struct rig rig = rig_open(system, override);
    struct outcome outcome = simulate(
        &rig, (struct trial){{COLLECTIVE_ALL_REDUCE, .size_bytes = bytes, .algorithm = algorithm},
                             .folds = true});
    rig_close(&rig, NULL);
    return outcome;
}

static void check_request(const struct rig *rig, struct collective_request request) {
    struct outcome full = simulate(rig, (struct trial){request, .verifies = true});
    struct outcome folded = simulate(rig, (struct trial){request, .folds = true});
    if (full.planned && (full.digest != folded.digest || full.time_s < full.bound_s))
        fail_msg("%s %s on %s: %g s in full, %g s folded, bound %g s", full.algorithm,
                 collective_op_names[request.op], rig->machine->name, full.time_s, folded.time_s,
                 full.bound_s);
}

static void check_every_algorithm(const char *system, const char *override, struct group group) {
    static const char *const algorithms[] = {"auto",         "ring", "tree", "nvls",
                                             "hierarchical", "pat",  "sharp"};
    struct rig rig = rig_open(system, override);
    for (enum collective_op op = 0; op < COLLECTIVE_SEND_RECV; op++)
        for (size_t i = 0; i < COUNT_OF(algorithms); i++) {
            /* Enough for several slices; a broadcast's are the smallest. */
            uint64_t large_bytes = op == COLLECTIVE_BROADCAST ? MIB / 8 + 1 : 4 * MIB + 1;
            check_request(&rig, (struct collective_request){op, group, 1001, algorithms[i]});
            check_request(&rig, (struct collective_request){op, group, large_bytes, algorithms[i]});
        }
    rig_close(&rig, NULL);
}

static struct group by_coordinates(struct coordinate low, struct coordinate high) {
    struct coordinates coordinates = {0};
    coordinates_add(&coordinates, low);
    coordinates_add(&coordinates, high);
    return group_of_coordinates(&coordinates);
}

TEST(every_kind_of_node_alone_partly_filled_and_in_a_cluster) {
    static const char *const presets[] = {"h100", "dgx1-v100", "mi300x", "h100-nvl", "l40s"};
    static const int sizes[] = {2, 3, 6, 8, 11, 16};
    for (size_t i = 0; i < COUNT_OF(presets); i++)
        for (size_t k = 0; k < COUNT_OF(sizes); k++)
            check_every_algorithm(short_printf("%s:%d", presets[i], sizes[k]).text, NULL,
                                  (struct group){0});
}

TEST(every_kind_of_network) {
    static const char *const overrides[] = {"nic.count=1",       "nic.count=4",
                                            "nic.count=16",      "node.chips=2",
                                            "network.rails=2",   "network.multipath=ecmp",
                                            "network.pxn=false", "network.switch_ports=4",
                                            "network.sharp=true"};
    for (size_t i = 0; i < COUNT_OF(overrides); i++)
        check_every_algorithm("h100:32", overrides[i], (struct group){0});
    check_every_algorithm("gb200-nvl72:24", "node.chips=12", (struct group){0});
}

TEST(every_kind_of_group) {
    static const uint32_t scattered[] = {21, 3, 4, 9, 16, 17, 18, 0}, one_node[] = {7, 2, 1, 4};
    const struct group groups[] = {
        by_coordinates((struct coordinate){1, 4}, (struct coordinate){1, 1}),
        by_coordinates((struct coordinate){8, 3}, (struct coordinate){1, 1}),
        by_coordinates((struct coordinate){2, 12}, (struct coordinate){1, 1}),
        by_coordinates((struct coordinate){8, 3}, (struct coordinate){1, 2}),
        by_coordinates((struct coordinate){1, 2}, (struct coordinate){4, 2}),
        by_coordinates((struct coordinate){1, 12}, (struct coordinate){1, 1}),
        by_coordinates((struct coordinate){3, 8}, (struct coordinate){1, 1}),
        group_of_members(scattered, COUNT_OF(scattered)),
        group_of_members(one_node, COUNT_OF(one_node))};
    static const char *const systems[] = {"h100:24", "dgx1-v100:24", "mi300x:24"};
    for (size_t i = 0; i < COUNT_OF(systems); i++)
        for (size_t k = 0; k < COUNT_OF(groups); k++)
            check_every_algorithm(systems[i], NULL, groups[k]);
}

TEST(trees_on_any_count_inject_twice_the_buffer_for_each_edge) {
    for (int chips = 2; chips <= 33; chips++) {
        uint64_t bytes = UINT64_C(840) * 1024; /* a multiple of any number of channels */
        struct short_text system = short_printf("h100:%d", chips);
        double expected_bytes = 2.0 * (chips - 1) * (double)bytes;
        assert_near(all_reduce(system.text, "node.chips=1", "tree", bytes).sent_bytes,
                    expected_bytes, 0);
        assert_near(all_reduce(system.text, NULL, "tree", bytes).sent_bytes, expected_bytes, 0);
    }
}

TEST(auto_chooses_as_nccl_does) {
    static const struct {
        const char *system;
        uint64_t bytes;
        const char *algorithm, *protocol;
    } cases[] = {
        {"h100:8", 4096, "ring", "LL"},
        {"a100:8", 16 * MIB, "ring", "LL128"},
        {"h100:8", 1024 * MIB, "nvls", "Simple"},
        {"h100:4", 8192 * MIB, "ring", "Simple"},
        {"a100:8", 8192 * MIB, "ring", "Simple"},
        {"h100:16", 1024 * MIB, "nvls-tree", "Simple"},
        {"a100:256", 4096, "tree", "LL"},
        {"a100:16", 8192 * MIB, "ring", "Simple"},
        {"h100:80", 16384 * MIB, "ring", "Simple"},
        {"l40s:8", 4 * MIB, "ring", "Simple"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct outcome outcome = all_reduce(cases[i].system, NULL, "auto", cases[i].bytes);
        assert_string_equal(outcome.algorithm, cases[i].algorithm);
        assert_string_equal(outcome.protocol, cases[i].protocol);
    }
    assert_string_equal(all_reduce("h100:8", NULL, "no-nvls", 1024 * MIB).algorithm, "ring");
}

/* Rings between them use every link: 7 of a full mesh, 3 of a part of it, 6 of the cube mesh. */
TEST(rings_fill_direct_links) {
    static const struct {
        const char *system;
        double gpus, bandwidth_Bps;
    } cases[] = {
        {"mi300x:8", 8, 7 * 64e9}, {"mi300x:4", 4, 3 * 64e9}, {"dgx1-v100:8", 8, 6 * 25e9}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_near(
            all_reduce(cases[i].system, "link.efficiency=100%", "ring", 1000000000000).time_s,
            2 * (cases[i].gpus - 1) / cases[i].gpus * 1e12 / cases[i].bandwidth_Bps, 0.002);
}

TEST(time_never_falls_as_size_grows) {
    static const char *const systems[] = {"h100:8",   "h100:32", "a100:16", "b200:8",
                                          "mi300x:8", "l40s:8",  "h100:12"};
    for (size_t i = 0; i < COUNT_OF(systems); i++) {
        struct rig rig = rig_open(systems[i], NULL);
        for (enum collective_op op = 0; op < COLLECTIVE_SEND_RECV; op++) {
            double before_s = 0;
            for (uint64_t bytes = 1; bytes <= 16384 * MIB; bytes *= 2) {
                double time_s =
                    simulate(&rig, (struct trial){{op, .size_bytes = bytes}, .folds = true}).time_s;
                if (time_s < before_s)
                    fail_msg("%s on %s is quicker at %g bytes", collective_op_names[op], systems[i],
                             (double)bytes);
                before_s = time_s;
            }
        }
        rig_close(&rig, NULL);
    }
}

/* Two nodes of eight, 32e9 bytes, 450 GB/s inside and a 50 GB/s NIC each: the phases in turn take
 * 62.22 + 80 + 62.22 ms, and the links inside alone 124.44 ms. */
TEST(hierarchical_phases_overlap) {
    double time_s =
        all_reduce("h100:16", "link.efficiency=100%", "hierarchical", 32000000000).time_s;
    assert_true(time_s > 124.44e-3 && time_s < 124.44e-3 * 1.05);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_node_alone_partly_filled_and_in_a_cluster),
        cmocka_unit_test(every_kind_of_network),
        cmocka_unit_test(every_kind_of_group),
        cmocka_unit_test(trees_on_any_count_inject_twice_the_buffer_for_each_edge),
        cmocka_unit_test(auto_chooses_as_nccl_does),
        cmocka_unit_test(rings_fill_direct_links),
        cmocka_unit_test(time_never_falls_as_size_grows),
        cmocka_unit_test(hierarchical_phases_overlap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
