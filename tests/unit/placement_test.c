#include "tests/unit/support/test.h"

#include "workloads/placement/placement.h"

#include <stdlib.h>

enum {
    AXES = 3
};

struct placement_case {
    const char *system;
    uint32_t slices, tp, fsdp, dp;
    const char *override;
};

/* Every chip has coordinates of its own. */
static void check_covers(const struct machine *machine, const struct mesh_axis *axes) {
    bool *seen = allocate(machine->chips, sizeof *seen);
    for (uint32_t chip = 0; chip < machine->chips; chip++) {
        uint32_t index = 0;
        for (uint32_t i = 0; i < AXES; i++) {
            assert_int_equal(coordinates_size(&axes[i].coordinates), axes[i].size);
            index = index * axes[i].size + coordinates_index(&axes[i].coordinates, chip);
        }
        assert_false(seen[index]);
        seen[index] = true;
    }
    free(seen);
}

static void check_repeats(const struct machine *machine, const struct mesh_axis *axes,
                          const char *description) {
    struct mesh_axis again[AXES] = {axes[0], axes[1], axes[2]};
    struct error err;
    assert_true(placement_assign(machine, again, AXES, description, &err));
    for (uint32_t chip = 0; chip < machine->chips; chip++)
        for (uint32_t i = 0; i < AXES; i++)
            assert_int_equal(coordinates_index(&again[i].coordinates, chip),
                             coordinates_index(&axes[i].coordinates, chip));
}

/* The description, or the error's message. */
static struct error place(struct placement_case request) {
    struct error outcome = {0};
    struct machine *machine = machine_build(
        &(struct machine_request){.system = request.system, .slices = request.slices}, &outcome);
    assert_non_null(machine);
    struct mesh_axis axes[AXES] = {{"tp", request.tp}, {"fsdp", request.fsdp}, {"dp", request.dp}};
    if (placement_assign(machine, axes, AXES, request.override, &outcome)) {
        struct text text = {0};
        placement_describe(machine, axes, AXES, &text);
        check_covers(machine, axes);
        check_repeats(machine, axes, text_string(&text));
        error_set(&outcome, ERROR_NONE, "%s", text_string(&text));
        text_free(&text);
    }
    machine_free(machine);
    return outcome;
}

#define assert_placed(expected, ...)                                                               \
    assert_string_equal(place((struct placement_case){__VA_ARGS__}).message, expected)
#define assert_refused(part, ...)                                                                  \
    assert_contains(place((struct placement_case){__VA_ARGS__}).message, part)

TEST(heavy_axes_take_whole_torus_axes) {
    assert_placed("tp=z,fsdp=x+y", "tpu-v5p:4x4x8", 1, 8, 16, 1);
    assert_placed("tp=x+y,fsdp=z", "tpu-v5p:4x4x16", 1, 16, 16, 1);
    assert_placed("", "tpu-v5p:1", 1, 1, 1, 1);
}

TEST(axes_are_split_where_none_is_the_right_size) {
    assert_placed("tp=x+y:2,fsdp=y:4+z", "tpu-v5p:8x8x8", 1, 16, 32, 1);
    assert_placed("tp=x:2+y:2+z:2,fsdp=x:8+y:8+z:12", "tpu-v5p:16x16x24", 1, 8, 768, 1);
}

TEST(slices_go_to_the_lightest_axes) {
    assert_placed("tp=x,fsdp=y+z,dp=slice", "tpu-v5p:4x4x4", 4, 4, 16, 4);
    assert_placed("tp=x,fsdp=y+z+slice:2,dp=slice:2", "tpu-v5p:4x4x4", 4, 4, 32, 2);
}

TEST(axes_nest_on_gpus) {
    assert_placed("tp=gpu:4,fsdp=gpu:2+node:2,dp=node:4", "h100:64", 1, 4, 4, 4);
    assert_placed("tp,fsdp", "h100:24", 1, 3, 8, 1);
    assert_placed("tp=gpu,fsdp,dp", "a100:2520", 1, 8, 9, 35);
}

TEST(an_override_gives_dimensions_or_the_order) {
    assert_placed("tp=x+y:2,fsdp=y:2+z", "tpu-v5p:4x4x8", 1, 8, 16, 1, "tp=x+y:2");
    assert_placed("tp=node,dp=gpu", "h100:64", 1, 8, 1, 8, "dp,tp");
    assert_placed("tp=node,dp=gpu", "h100:64", 1, 8, 1, 8, "tp=node");
}

TEST(a_bad_override_says_what_is_wrong) {
    assert_refused("did you mean 'fsdp'", "torus:4x4", 1, 4, 4, 1, "fsp=x");
    assert_refused("unknown dimension 'z'", "torus:4x4", 1, 4, 4, 1, "tp=z");
    assert_refused("tp is 4, but 'x+y' holds 16", "torus:4x4", 1, 4, 4, 1, "tp=x+y");
    assert_refused("'x:3' does not divide the 4", "torus:4x4", 1, 4, 4, 1, "tp=x:3");
    assert_refused("'x:0' does not divide", "torus:4x4", 1, 4, 4, 1, "tp=x:0");
    assert_refused("give dimensions", "torus:4x4", 1, 1, 4, 4, "tp=");
    assert_refused("tp is listed twice", "torus:4x4", 1, 4, 4, 1, "tp,tp");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(heavy_axes_take_whole_torus_axes),
        cmocka_unit_test(axes_are_split_where_none_is_the_right_size),
        cmocka_unit_test(slices_go_to_the_lightest_axes),
        cmocka_unit_test(axes_nest_on_gpus),
        cmocka_unit_test(an_override_gives_dimensions_or_the_order),
        cmocka_unit_test(a_bad_override_says_what_is_wrong),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
