/* The graph of a cluster: its routes, its bisection and the size of its fat tree. */
#include "tests/unit/support/test.h"

#include "base/text.h"
#include "topology/machine.h"
#include "topology/node/host.h"

static struct machine *build(const char *system, const char *overrides) {
    struct arena arena = {0};
    struct error err = {0};
    struct machine_request request = {system};
    request.overrides = arena_split(&arena, overrides, " ", &request.override_count);
    struct machine *machine = machine_build(&request, &err);
    arena_free(&arena);
    assert_string_equal(err.message, "");
    return machine;
}

/* The parts that a route passes, by their first letters: "cpnlnpc". */
static struct short_text route(const struct machine *machine, uint32_t src, uint32_t dst) {
    const struct fabric *fabric = machine->fabric;
    struct short_text parts = {"c"};
    uint64_t routes[MAX_ROUTES];
    fabric->ops->routes(fabric, src, dst, 0, 0, routes);
    for (uint32_t node = src, hops = 1; node != dst; hops++) {
        assert_true(hops < 20);
        node =
            fabric->ops->link(fabric, node, fabric->ops->next_port(fabric, node, dst, routes)).to;
        assert_int_not_equal(node, NO_NODE);
        parts.text[hops] = "cwpunlsk"[wiring_type_of(machine->wiring, node)];
    }
    return parts;
}

/* NVIDIA's SuperPOD, as "How to Scale Your Model" gives it. */
TEST(the_fat_tree_has_the_switches_of_a_superpod) {
    static const uint32_t pods[][4] = {{1024, 32, 16, 0}, {2048, 64, 32, 0}, {4096, 128, 128, 64}};
    for (size_t i = 0; i < COUNT_OF(pods); i++) {
        struct machine *machine = build(short_printf("h100:%u", pods[i][0]).text, "");
        for (uint32_t tier = 0; tier < 3; tier++)
            assert_int_equal(machine->wiring->device_types[HOST_PARTS + tier].count,
                             pods[i][1 + tier]);
        assert_near(machine_bisection_Bps(machine), pods[i][0] / 2.0 * 50e9, 0);
        machine_free(machine);
    }
}

TEST(routes_keep_to_their_rail) {
    static const struct {
        const char *system, *overrides;
        uint32_t src, dst;
        const char *parts; /* w: NVSwitch, u: CPU, k: core */
    } cases[] = {
        {"h100:4096", "", 0, 7, "cwc"},
        {"h100:4096", "", 3, 251, "cpnlnpc"},
        {"h100:4096", "", 3, 250, "cwcpnlnpc"},
        {"h100:4096", "network.pxn=false", 3, 250, "cpnlslnpc"},
        {"h100:4096", "", 0, 256, "cpnlslnpc"},
        {"h100:4096", "", 0, 1024, "cpnlskslnpc"},
        {"h100:12", "", 8, 6, "cpnlslnpc"},
        {"h100:16", "nic.count=2", 1, 10, "cpnlnpc"},
        {"a100:8", "node.chips=4 nic.count=2", 0, 5, "cunlnuc"},
        {"gb200-nvl72:144", "", 0, 68, "cwc"},
        {"gb200-nvl72:128", "", 0, 68, "cpnlnpc"},
        {"gb200-nvl72:128", "node.even_chips=0", 0, 68, "cwc"},
        {"dgx1-v100:8", "", 0, 7, "ccc"},
        {"h100-nvl:8", "", 0, 1, "cc"},
        {"h100-nvl:8", "", 0, 2, "cuc"},
        {"l40s:8", "", 0, 4, "cuuc"},
        {"l40s:8", "pcie.switches=2", 0, 1, "cpc"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct machine *machine = build(cases[i].system, cases[i].overrides);
        assert_string_equal(route(machine, cases[i].src, cases[i].dst).text, cases[i].parts);
        machine_free(machine);
    }
}

TEST(one_node_has_the_links_and_bisection_of_its_data_sheet) {
    static const struct {
        const char *system;
        uint32_t links, diameter;
        double bisection_Bps;
    } cases[] = {
        {"h100:1", 0, 0, 0},
        {"h100:8", 2 * 8 * 18, 2, 4 * 450e9},
        {"a100:8", 2 * 8 * 12, 2, 4 * 300e9},
        {"gb200-nvl72:72", 2 * 72 * 18, 2, 36 * 900e9},
        {"dgx1-v100:8", 8 * 6, 2, 6 * 25e9},
        {"mi300x:8", 8 * 7, 1, 16 * 64e9},
        {"l40s:8", 2 * (8 + 1), 3, 16e9},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct machine *machine = build(cases[i].system, "");
        assert_int_equal(machine->links, cases[i].links);
        assert_int_equal(machine_diameter(machine), cases[i].diameter);
        assert_near(machine_bisection_Bps(machine), cases[i].bisection_Bps, 0);
        machine_free(machine);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_fat_tree_has_the_switches_of_a_superpod),
        cmocka_unit_test(routes_keep_to_their_rail),
        cmocka_unit_test(one_node_has_the_links_and_bisection_of_its_data_sheet),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
