/* Wirings against an independent breadth-first search of their own links, and against the
 * contracts of sim/fabric.h and topology/wiring/wiring.h. */
#include "base/integers.h"
#include "base/interruption.h"
#include "hardware/sizes.h"
#include "tests/unit/support/test.h"
#include "topology/faults/damage.h"
#include "topology/machine.h"
#include "topology/wiring/wiring.h"

#include <stdlib.h>

#define UNREACHED UINT32_MAX

enum {
    MOST_SOURCES = 80 /* of routes that are followed, on one machine */
};

static const struct machine_request pods[] = {
    {"torus:1"},
    {"torus:2"},
    {"torus:7"},
    {"torus:2x2x2"},
    {"torus:4x1x6"},
    {"torus:3x4x5"},
    {"mesh:5"},
    {"mesh:3x2x4"},
    {"switch:6"},
    {"examples/graph.yaml"},
    {"tests/cases/graph-lattice.yaml"},
    {"tests/cases/graph-tree.yaml"},
    {"tests/cases/graph-tree.yaml:7"},
    {"tpu-v5e:8x16"},
    {"torus:2x2x4:twisted"},
    {"torus:2x4x4:twisted"},
    {"torus:3x6x3:twisted"},
    {"torus:6x3x6:twisted"},
    {"tpu-v4:8x4x4:twisted"},
    {"torus:5x10x10:twisted"},
};

static const struct machine_request larger_networks[] = {
    {"switch:4", .slices = 3},
    {"torus:1", .slices = 2},
    {"tpu-v5e:4x4", .slices = 3},
    {"v5p-128", .slices = 2},
    {"h100:20"},
    {"dgx1-v100:16"},
    {"tests/cases/graph-nodes.yaml"},
    {"tests/cases/graph-nodes.yaml:5"},
    {"dragonfly:2x4x9"},
    {"dragonfly:1x5x3"},
};

static struct machine *build(struct machine_request request) {
    struct error err = {0};
    struct machine *machine = machine_build(&request, &err);
    if (!machine)
        fail_msg("%s", err.message);
    return machine;
}

static void on_each_machine(void (*check)(const struct machine *), bool only_pods) {
    for (size_t i = 0; i < COUNT_OF(pods) + (only_pods ? 0 : COUNT_OF(larger_networks)); i++) {
        struct machine *machine =
            build(i < COUNT_OF(pods) ? pods[i] : larger_networks[i - COUNT_OF(pods)]);
        check(machine);
        machine_free(machine);
    }
}

/* Over live links. Released with free(). */
static uint32_t *distances_from(const struct fabric *fabric, uint32_t start) {
    uint32_t *distances = allocate(fabric->nodes, sizeof *distances);
    uint32_t *queue = allocate(fabric->nodes, sizeof *queue), tail = 0;
    memset(distances, 0xff, fabric->nodes * sizeof *distances);
    distances[queue[tail++] = start] = 0;
    for (uint32_t head = 0; head < tail; head++) {
        for (uint32_t port = 0; port < fabric->ops->port_count(fabric, queue[head]); port++) {
            struct link_spec link = fabric->ops->link(fabric, queue[head], port);
            if (link.to != NO_NODE && link.rate_Bps > 0 && distances[link.to] == UNREACHED)
                distances[queue[tail++] = link.to] = distances[queue[head]] + 1;
        }
    }
    free(queue);
    return distances;
}

static uint32_t hops_along(const struct fabric *fabric, uint32_t node, uint32_t dst,
                           uint64_t route) {
    uint32_t hops = 0;
    for (; node != dst; hops++) {
        struct link_spec link =
            fabric->ops->link(fabric, node, fabric->ops->next_port(fabric, node, dst, &route));
        assert_true(link.to != NO_NODE && link.rate_Bps > 0 && hops < fabric->nodes);
        node = link.to;
    }
    return hops;
}

/* Every route arrives, and with `shortest` by a shortest path. Returns the longest. */
static uint32_t check_routes(const struct fabric *fabric, bool shortest) {
    uint32_t longest = 0;
    for (uint32_t src = 0; src < fabric->chips; src += 1 + fabric->chips / MOST_SOURCES) {
        uint32_t *distances = distances_from(fabric, src);
        for (uint32_t dst = 0; dst < fabric->chips; dst++) {
            uint64_t routes[MAX_ROUTES];
            uint32_t count =
                src == dst ? 0 : fabric->ops->routes(fabric, src, dst, dst % 3, 0, routes);
            assert_true(count > 0 || src == dst);
            for (uint32_t i = 0; i < count; i++) {
                uint32_t hops = hops_along(fabric, src, dst, routes[i]);
                assert_true(!shortest || hops == distances[dst]);
                longest = max_u32(longest, hops);
            }
        }
        free(distances);
    }
    return longest;
}

static void check_shortest_routes(const struct machine *machine) {
    assert_int_equal(check_routes(machine->fabric, true), machine_diameter(machine));
}

TEST(routes_are_shortest_and_span_the_diameter) {
    on_each_machine(check_shortest_routes, true);
}

TEST(routes_between_slices_span_the_diameter) {
    struct machine *machine = build((struct machine_request){"tpu-v5e:4x4", .slices = 3});
    assert_int_equal(check_routes(machine->fabric, false), machine_diameter(machine));
    machine_free(machine);
}

TEST(a_leg_too_long_for_its_word_is_planned_again) {
    struct machine *machine = build((struct machine_request){"torus:600000x3"});
    uint64_t routes[MAX_ROUTES];
    assert_int_equal(machine->fabric->ops->routes(machine->fabric, 0, 900000, 0, 0, routes), 2);
    for (int i = 0; i < 2; i++)
        assert_int_equal(hops_along(machine->fabric, 0, 900000, routes[i]), 300001);
    machine_free(machine);
}

/* Put the link's cables in `wires`, by id. */
static void check_link(const struct wiring *wiring, uint32_t node, uint32_t port,
                       struct wire *wires) {
    struct link_spec link = wiring->fabric.ops->link(&wiring->fabric, node, port);
    uint32_t count = wiring->ops->wire_count(wiring, node, port);
    assert_int_equal(count == 0, link.to == NO_NODE);
    double bandwidth_Bps = 0;
    for (uint32_t i = 0; i < count; i++) {
        struct wire wire = wiring->ops->wire(wiring, node, port, i);
        assert_true(wire.id < 2 * wiring->cables && !wires[wire.id].kind);
        assert_int_equal(device_node(wiring, wire.src), node);
        assert_int_equal(device_node(wiring, wire.dst), link.to);
        assert_true(link.latency_ps >= wiring->fabric.min_latency_ps);
        wires[wire.id] = wire;
        bandwidth_Bps += wire.bandwidth_Bps;
    }
    assert_true(!count || link.rate_Bps <= bandwidth_Bps);
}

static void check_cables(const struct machine *machine) {
    const struct wiring *wiring = machine->wiring;
    const struct fabric *fabric = machine->fabric;
    struct wire *wires = allocate(machine->links, sizeof *wires);
    for (uint32_t node = 0; node < fabric->nodes; node++)
        for (uint32_t port = 0; port < fabric->ops->port_count(fabric, node); port++)
            check_link(wiring, node, port, wires);
    for (uint64_t id = 0; id < machine->links; id++) {
        char name[NODE_NAME_BYTES];
        struct device named;
        assert_true(wires[id].kind && same_device(wires[id].src, wires[id ^ 1].dst));
        device_name(wiring, wires[id].src, name);
        assert_true(device_find(wiring, name, &named, &(struct error){0}));
        assert_true(same_device(named, wires[id].src));
    }
    free(wires);
}

TEST(cables_are_numbered_densely_in_pairs_and_named_both_ways) {
    on_each_machine(check_cables, false);
}

TEST(clusters_of_every_wiring_have_their_cables_and_routes) {
    static const char *const presets[] = {"h100", "dgx1-v100", "mi300x", "h100-nvl", "l40s"};
    static const char *const variants[] = {
        "",
        "nic.count=1",
        "nic.count=24",
        "network.rails=2 network.oversubscription=3",
        "network.switch_ports=4",
        "network.switch_ports=8 network.rails=1 network.multipath=ecmp",
        "network.switch_ports=8 network.multipath=ecmp network.core_oversubscription=2",
        "pcie.switches=3,1 pcie.sockets=3",
        "network.topology=dragonfly network.switch_ports=16",
        "network.topology=dragonfly network.switch_ports=8 network.rails=1 network.routing=valiant",
        "network.topology=rail-only network.switch_ports=4",
        "nic.count=4 network.planes=2 network.switch_ports=4",
        "nic.count=4 network.planes=2 network.switch_ports=8 network.multipath=ecmp"};
    static const uint32_t sizes[] = {1, 2, 5, 8, 9, 16, 43, 72};
    struct arena arena = {0};
    for (size_t p = 0; p < COUNT_OF(presets); p++)
        for (size_t v = 0; v < COUNT_OF(variants); v++)
            for (size_t s = 0; s < COUNT_OF(sizes); s++) {
                bool needs_whole_nodes =
                    strstr(variants[v], "rail-only") || strstr(variants[v], "planes");
                if (needs_whole_nodes && sizes[s] % 8)
                    continue;
                struct machine_request request = {
                    arena_format(&arena, "%s:%u", presets[p], sizes[s])};
                request.overrides = arena_split(&arena, variants[v], " ", &request.override_count);
                struct machine *machine = build(request);
                check_cables(machine);
                check_routes(machine->fabric, false);
                machine_free(machine);
            }
    arena_free(&arena);
}

TEST(a_side_of_one_is_a_flat_axis) {
    struct machine *machine = build((struct machine_request){"tpu-v5p:2x1x2"});
    assert_true(machine_has_flat_axis(machine, "y"));
    assert_false(machine_has_flat_axis(machine, "z"));
    machine_free(machine);
    machine = build((struct machine_request){"torus:4x4"});
    assert_false(machine_has_flat_axis(machine, "z"));
    machine_free(machine);
}

/* The table of Jouppi et al.'s twisted tori (arXiv:2304.01433), by breadth-first search. */
TEST(twisting_shortens_paths_as_published) {
    static const struct {
        const char *system;
        uint32_t diameter, hop_sum;
        double busiest_link; /* all-to-all messages */
    } rows[] = {
        {"tpu-v4:4x4x8", 8, 512, 128},       {"tpu-v4:4x4x8:twisted", 6, 440, 73.33},
        {"tpu-v4:4x8x8", 10, 1280, 256},     {"tpu-v4:4x8x8:twisted", 6, 1104, 184},
        {"tpu-v4:8x8x16", 16, 8192, 2048},   {"tpu-v4:8x8x16:twisted", 12, 7136, 1189.33},
        {"tpu-v4:8x16x16", 20, 20480, 4096}, {"tpu-v4:8x16x16:twisted", 12, 17856, 2976},
    };
    for (size_t row = 0; row < COUNT_OF(rows); row++) {
        struct machine *machine = build((struct machine_request){rows[row].system});
        const struct fabric *fabric = machine->fabric;
        double port_loads[2 * MAX_AXES] = {0}, hop_sum = 0, busiest = 0;
        for (uint32_t dst = 1; dst < machine->chips; dst++) {
            uint64_t routes[MAX_ROUTES];
            uint32_t count = fabric->ops->routes(fabric, 0, dst, 0, 0, routes);
            for (uint32_t i = 0; i < count; i++) {
                for (uint32_t node = 0, port; node != dst;
                     node = fabric->ops->link(fabric, node, port).to) {
                    port = fabric->ops->next_port(fabric, node, dst, &routes[i]);
                    busiest = fmax(busiest, port_loads[port] += 1.0 / count);
                    hop_sum += 1.0 / count;
                }
            }
        }
        assert_int_equal(machine_diameter(machine), rows[row].diameter);
        assert_near(hop_sum, rows[row].hop_sum, 1e-9);
        assert_near(busiest, rows[row].busiest_link, 1e-4);
        machine_free(machine);
    }
}

/* Moving both ends over the same link is a translation, through a twist too. */
TEST(route_words_are_the_same_under_translation) {
    static const char *const systems[] = {"torus:4x3x2", "torus:4x4x8:twisted",
                                          "torus:6x3x6:twisted"};
    for (size_t i = 0; i < COUNT_OF(systems); i++) {
        struct machine *machine = build((struct machine_request){systems[i]});
        const struct fabric *fabric = machine->fabric;
        for (uint32_t first_dst = 1; first_dst < machine->chips; first_dst++) {
            uint64_t expected[MAX_ROUTES], routes[MAX_ROUTES];
            uint32_t count = fabric->ops->routes(fabric, 0, first_dst, 1, 0, expected);
            for (uint32_t step = 0, src = 0, dst = first_dst; step < 30; step++) {
                src = fabric->ops->link(fabric, src, step % 3 * 2).to;
                dst = fabric->ops->link(fabric, dst, step % 3 * 2).to;
                assert_int_equal(fabric->ops->routes(fabric, src, dst, 1, 0, routes), count);
                assert_memory_equal(routes, expected, count * sizeof *routes);
            }
        }
        machine_free(machine);
    }
}

TEST(ranks_get_even_compact_blocks) {
    enum {
        SIDE = 16,
        MOST_RANKS = 64
    };
    static const struct {
        uint32_t ranks, largest_block, cut_links;
    } rows[] = {
        {2, 2048, 2 * SIDE * SIDE}, {8, 512, 6 * SIDE * SIDE}, {64, 64, 12 * SIDE * SIDE},
        {3, 1500, 4 * SIDE * SIDE}, {7, 660, 7 * SIDE * SIDE},
    };
    struct machine *machine = build((struct machine_request){"torus:16x16x16"});
    const struct fabric *fabric = machine->fabric;
    for (size_t row = 0; row < COUNT_OF(rows); row++) {
        uint32_t held[MOST_RANKS] = {0}, cut = 0, ranks = rows[row].ranks;
        for (uint32_t chip = 0; chip < machine->chips; chip++) {
            uint32_t rank = fabric->ops->owner(fabric, chip, ranks);
            assert_true(rank < ranks && ++held[rank] <= rows[row].largest_block);
            for (uint32_t port = 0; port < fabric->ops->port_count(fabric, 0); port += 2)
                cut += fabric->ops->owner(fabric, fabric->ops->link(fabric, chip, port).to,
                                          ranks) != rank;
        }
        assert_true(cut <= rows[row].cut_links);
    }
    machine_free(machine);
}

TEST(detours_arrive_over_the_links_that_are_left) {
    static const char *const systems[] = {"torus:4x4x4", "mesh:6x6", "torus:2x2x4:twisted"};
    const char *fault = "random-links=6";
    uint32_t built = 0;
    for (uint64_t seed = 0; seed < 12; seed++) {
        struct error err = {0};
        struct machine *machine =
            machine_build(&(struct machine_request){systems[seed % 3], .faults = &fault,
                                                    .fault_count = 1, .seed = seed},
                          &err);
        assert_true(machine || err.kind == ERROR_RUN);
        if (machine)
            built += check_routes(machine->fabric, false) > 0;
        machine_free(machine);
    }
    assert_true(built >= 9);
}

TEST(detours_arrive_on_every_kind_of_network) {
    static const struct {
        struct machine_request request;
        const char *faults[2];
    } rows[] = {
        {{"tpu-v5e:4x4", .slices = 2}, {"chip0-host0=down", "chip1-chip2=down"}},
        {{"tpu-v5p:2x2x2", .slices = 3}, {"nic0=down", "leaf2-nic5=down"}},
        {{"h100:16"}, {"nic0=down", "chip3-nvswitch1=down"}},
        {{"dgx1-v100:8"}, {"chip0-chip3=down", "chip0-chip1=down"}},
    };
    for (size_t row = 0; row < COUNT_OF(rows); row++) {
        struct machine_request request = rows[row].request;
        request.faults = rows[row].faults;
        request.fault_count = COUNT_OF(rows[row].faults);
        struct machine *machine = build(request);
        assert_true(check_routes(machine->fabric, false) > 0);
        machine_free(machine);
    }
}

TEST(a_detour_keeps_off_pcie_while_the_slice_is_whole) {
    const char *fault = "chip0-chip1=down";
    struct machine *machine = build(
        (struct machine_request){"tpu-v5p:2x2x1", .faults = &fault, .fault_count = 1, .slices = 2});
    uint64_t routes[MAX_ROUTES];
    machine->fabric->ops->routes(machine->fabric, 0, 1, 0, 0, routes);
    assert_int_equal(hops_along(machine->fabric, 0, 1, routes[0]), 3);
    machine_free(machine);
}

TEST(jitter_and_slow_chips_stretch_compute) {
    const char *fault = "chip7=80%";
    struct machine *machine = build(
        (struct machine_request){"torus:1000", .faults = &fault, .fault_count = 1, .jitter = 0.02});
    double sum = 0;
    for (uint32_t chip = 0; chip < machine->chips; chip++) {
        double stretch =
            machine->fabric->ops->compute_stretch(machine->fabric, chip) * (chip == 7 ? 0.8 : 1);
        assert_true(stretch >= 1 && stretch <= 1.02);
        sum += stretch - 1;
    }
    assert_near(sum / machine->chips, 0.01, 0.1);
    assert_non_null(machine->fabric->healthy_ops);
    machine_free(machine);
}

static bool always(void *context) {
    return context == NULL;
}

TEST(working_out_jitter_can_be_interrupted_and_changes_no_rate) {
    struct machine_request request = {"torus:5000", .jitter = 0.02};
    struct machine *settled = build(request), *lazy = build(request);
    struct error err;
    interruption_set((struct interruption){always});
    assert_false(damage_settle(settled->wiring, &err));
    interruption_set((struct interruption){0});
    assert_true(damage_settle(settled->wiring, &err));
    for (uint32_t chip = 0; chip < lazy->chips; chip++)
        assert_true(settled->fabric->ops->link(settled->fabric, chip, 0).rate_Bps ==
                    lazy->fabric->ops->link(lazy->fabric, chip, 0).rate_Bps);
    machine_free(settled);
    machine_free(lazy);
}

TEST(valid_shapes_and_sizes_are_listed_in_order) {
    struct arena arena = {0};
    const struct system *v5p = system_load(&arena, "tpu-v5p", NULL, 0, &(struct error){0});
    static const char *const of_512[] = {"8x8x8", "4x8x16", "4x4x32"};
    struct slice_shape shapes[8];
    assert_int_equal(system_shapes(v5p, 512, shapes, COUNT_OF(shapes)), COUNT_OF(of_512));
    for (size_t i = 0; i < COUNT_OF(of_512); i++)
        assert_string_equal(shape_text(&shapes[i]).text, of_512[i]);
    assert_int_equal(system_shapes(v5p, 96, shapes, COUNT_OF(shapes)), 0);

    static const uint32_t sizes[] = {1, 4, 8, 16, 32, 64, 128, 192, 256, 320};
    for (size_t i = 0; i + 1 < COUNT_OF(sizes); i++)
        assert_int_equal(system_next_size(v5p, sizes[i] + 1), sizes[i + 1]);
    assert_int_equal(system_next_size(v5p, 8961), 0);
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(routes_are_shortest_and_span_the_diameter),
        cmocka_unit_test(routes_between_slices_span_the_diameter),
        cmocka_unit_test(a_leg_too_long_for_its_word_is_planned_again),
        cmocka_unit_test(cables_are_numbered_densely_in_pairs_and_named_both_ways),
        cmocka_unit_test(clusters_of_every_wiring_have_their_cables_and_routes),
        cmocka_unit_test(a_side_of_one_is_a_flat_axis),
        cmocka_unit_test(twisting_shortens_paths_as_published),
        cmocka_unit_test(route_words_are_the_same_under_translation),
        cmocka_unit_test(ranks_get_even_compact_blocks),
        cmocka_unit_test(detours_arrive_over_the_links_that_are_left),
        cmocka_unit_test(detours_arrive_on_every_kind_of_network),
        cmocka_unit_test(a_detour_keeps_off_pcie_while_the_slice_is_whole),
        cmocka_unit_test(jitter_and_slow_chips_stretch_compute),
        cmocka_unit_test(working_out_jitter_can_be_interrupted_and_changes_no_rate),
        cmocka_unit_test(valid_shapes_and_sizes_are_listed_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
