/* Detours, by counting what every route of an all-to-all puts on every link. */
#include "base/text.h"
#include "tests/unit/support/test.h"
#include "topology/machine.h"
#include "topology/pod/grid.h"

#include <stdlib.h>

enum {
    MOST_PORTS = 128
};

static struct machine *build(struct machine_request request, const char *fault) {
    struct error err = {0};
    request.faults = &fault;
    request.fault_count = fault != NULL;
    struct machine *machine = machine_build(&request, &err);
    if (!machine)
        fail_msg("%s", err.message);
    return machine;
}

/* Whether the route gets through. With `loads`, it adds its seconds for `bytes` to each link. */
static bool follow(const struct fabric *fabric, uint32_t node, uint32_t dst, uint64_t route,
                   double bytes, double *loads) {
    for (uint32_t hops = 0; node != dst; hops++) {
        uint32_t port = fabric->ops->next_port(fabric, node, dst, &route);
        struct link_spec link = fabric->ops->link(fabric, node, port);
        assert_true(link.to != NO_NODE && port < MOST_PORTS && hops < fabric->nodes);
        if (link.rate_Bps == 0)
            return false;
        if (loads)
            loads[node * MOST_PORTS + port] += bytes / link.rate_Bps;
        node = link.to;
    }
    return true;
}

static uint32_t rotation_of(const struct machine *machine, uint32_t src, uint32_t dst) {
    const struct chip_grid *grid = machine->wiring->grid;
    return grid && machine->slices == 1 ? grid_offset(grid, src, dst) : dst;
}

static double all_to_all_s(struct machine_request request, const char *fault) {
    struct machine *machine = build(request, fault);
    const struct fabric *fabric = machine->fabric;
    double *loads = allocate((size_t)fabric->nodes * MOST_PORTS, sizeof *loads), most = 0;
    for (uint32_t pair = 0; pair < fabric->chips * fabric->chips; pair++) {
        uint32_t src = pair / fabric->chips, dst = pair % fabric->chips;
        uint64_t routes[MAX_ROUTES];
        uint32_t rotation = rotation_of(machine, src, dst);
        uint32_t count =
            src == dst ? 0 : fabric->ops->routes(fabric, src, dst, rotation, 0, routes);
        for (uint32_t i = 0; i < count; i++)
            assert_true(follow(fabric, src, dst, routes[i], 1.0 / count, loads));
    }
    for (uint32_t link = 0; link < fabric->nodes * MOST_PORTS; link++)
        most = fmax(most, loads[link]);
    free(loads);
    machine_free(machine);
    return most;
}

/* Zu and others, NSDI 2024, table 2. */
TEST(tpu_v4_keeps_its_measured_all_to_all_whichever_optical_switch_is_down) {
    static const struct {
        const char *system;
        double kept;
        uint32_t step;
    } rows[] = {{"tpu-v4:4x4x4", 70.0 / 75.9, 5},
                {"tpu-v4:4x4x8:twisted", 63.2 / 62.1, 7},
                {"tpu-v4:4x8x8:twisted", 53.7 / 54.3, 23}};
    for (size_t row = 0; row < COUNT_OF(rows); row++) {
        struct machine_request request = {rows[row].system};
        double healthy_s = all_to_all_s(request, NULL);
        for (uint32_t ocs = 0; ocs < 48; ocs += rows[row].step)
            assert_near(healthy_s / all_to_all_s(request, short_printf("ocs%u=down", ocs).text),
                        rows[row].kept, 0.06);
    }
}

/* Of n like links across the narrowest cut, n - 1 remain. */
TEST(one_dead_link_costs_about_its_share_of_the_cut) {
    static const char *const no_pxn = "network.pxn=false";
    static const struct {
        struct machine_request request;
        const char *fault;
        double links;
    } rows[] = {
        {{"mesh:8x8"}, "chip27-chip28=down", 8},     {{"mesh:4x3x6"}, "chip29-chip41=down", 12},
        {{"torus:4x4x8"}, "chip21-chip37=down", 16}, {{"h100:32"}, "nic0=down", 8},
        {{"h100:32", &no_pxn, 1}, "nic11=down", 8},
    };
    for (size_t row = 0; row < COUNT_OF(rows); row++)
        assert_near(all_to_all_s(rows[row].request, NULL) /
                        all_to_all_s(rows[row].request, rows[row].fault),
                    1 - 1 / rows[row].links, 0.04);
}

TEST(only_routes_that_are_cut_move_and_in_any_order_of_asking) {
    static const char *const ecmp[] = {"network.multipath=ecmp", "network.switch_ports=8"};
    static const struct machine_request requests[] = {
        {"torus:3x4x5"},      {"torus:3x6x3:twisted"}, {"mesh:7x6"}, {"tpu-v5e:4x4", .slices = 3},
        {"h100:64", ecmp, 2}, {"dgx1-v100:24"}};
    uint32_t moved = 0;
    for (size_t row = 0; row < COUNT_OF(requests); row++) {
        const char *fault = row == 4 ? "spine0=down" : row == 5 ? "nic1=down" : "random-links=5";
        struct machine *healthy = build(requests[row], NULL), *hurt = build(requests[row], fault);
        struct machine *twin = build(requests[row], fault);
        const struct fabric *fabric = hurt->fabric;
        for (uint32_t pair = fabric->chips * fabric->chips; pair-- > 0;) {
            uint32_t src = pair / fabric->chips, dst = pair % fabric->chips;
            uint64_t before[MAX_ROUTES], after[MAX_ROUTES], again[MAX_ROUTES];
            if (src == dst)
                continue;
            uint32_t rotation = rotation_of(hurt, src, dst);
            twin->fabric->ops->routes(twin->fabric, dst, src, rotation, 1, again);
            uint32_t count =
                healthy->fabric->ops->routes(healthy->fabric, src, dst, rotation, 0, before);
            uint32_t found = fabric->ops->routes(fabric, src, dst, rotation, 0, after);
            assert_true(found >= count);
            assert_int_equal(twin->fabric->ops->routes(twin->fabric, src, dst, rotation, 0, again),
                             found);
            assert_memory_equal(after, again, found * sizeof *after);
            for (uint32_t i = 0; i < found; i++) {
                bool whole = i < count && follow(fabric, src, dst, before[i], 0, NULL);
                assert_true(whole ? after[i] == before[i] : (after[i] & ROUTE_DETOUR) != 0);
                assert_true(follow(fabric, src, dst, after[i], 0, NULL));
                moved += !whole;
            }
        }
        machine_free(healthy);
        machine_free(hurt);
        machine_free(twin);
    }
    assert_true(moved > 1000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tpu_v4_keeps_its_measured_all_to_all_whichever_optical_switch_is_down),
        cmocka_unit_test(one_dead_link_costs_about_its_share_of_the_cut),
        cmocka_unit_test(only_routes_that_are_cut_move_and_in_any_order_of_asking),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
