/* The routing of tokens to experts, against counting. */
#include "tests/unit/support/test.h"
#include "workloads/models/graph.h"

#define EXACT 1e-12

static struct transformer mixture(uint32_t experts, uint32_t per_token) {
    return (struct transformer){.experts = experts, .experts_per_token = per_token};
}

TEST(a_token_visits_each_node_once) {
    struct transformer model = mixture(4, 2);
    assert_near(nodes_visited_per_token(&model, 1), 1, EXACT);
    assert_near(nodes_visited_per_token(&model, 4), 2, EXACT);
    /* Of the six pairs of experts, two lie within one node. */
    assert_near(nodes_visited_per_token(&model, 2), (2 * 1 + 4 * 2) / 6.0, EXACT);
}

TEST(groups_keep_a_token_to_fewer_nodes) {
    struct transformer model = mixture(8, 2);
    model.expert_groups = 2;
    model.groups_per_token = 1;
    assert_near(nodes_visited_per_token(&model, 2), 1, EXACT);
    assert_near(nodes_visited_per_token(&model, 4), (2 * 1 + 4 * 2) / 6.0, EXACT);
}

TEST(one_token_wakes_only_its_own_experts_however_they_are_spread) {
    struct transformer model = mixture(256, 8);
    struct linear up = {64, 64, DTYPE_BF16, .row_shards = 1, .row_copies = 1};
    for (uint32_t ep = 1; ep <= 8; ep *= 2) {
        struct layer_graph graph = {.shape = &model, .options.ep = ep};
        struct matmul matmul = graph_matmul(&graph, ROWS_ROUTED, &up, 1);
        assert_int_equal(matmul.batch, 8 / ep);
        assert_int_equal(matmul.m, 1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_token_visits_each_node_once),
        cmocka_unit_test(groups_keep_a_token_to_fewer_nodes),
        cmocka_unit_test(one_token_wakes_only_its_own_experts_however_they_are_spread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
