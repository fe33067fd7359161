/* The chip model against closed forms. */
#include "hardware/kernels/attention.h"
#include "hardware/kernels/embedding.h"
#include "hardware/kernels/matmul.h"
#include "tests/unit/support/test.h"

#define PEAK 100e12
#define BANDWIDTH 1e12
#define EXACT 1e-12

static struct chip chip_of(enum chip_kind kind, uint32_t units) {
    return (struct chip){
        .flops_per_s = {[DTYPE_BF16] = PEAK, [DTYPE_INT8] = 2 * PEAK},
        .hbm_bandwidth_Bps = BANDWIDTH,
        .kind = kind,
        .matrix_units = units,
        .array_side = 128,
        .compute_efficiency = 1,
        .attention_efficiency = 1,
        .hbm_efficiency = 1,
        .decode_efficiency = 1,
    };
}

static struct kernel matmul_of(const struct chip *chip, uint64_t m, uint64_t k, uint64_t n) {
    return matmul_kernel(chip, (struct matmul){1, m, k, n, DTYPE_BF16});
}

static struct attention causal(double queries, double keys) {
    return (struct attention){.sequences = 1,
                              .heads = 8,
                              .kv_heads = 2,
                              .key_dim = 128,
                              .value_dim = 128,
                              .queries = queries,
                              .keys = keys,
                              .causal = true,
                              .dtype = DTYPE_BF16,
                              .kv_dtype = DTYPE_BF16};
}

TEST(an_ideal_chip_is_a_roofline) {
    struct chip chip = chip_of(CHIP_IDEAL, 1);
    struct kernel square = matmul_of(&chip, 1001, 1001, 1001),
                  thin = matmul_of(&chip, 1, 1000, 1000);
    assert_near(square.time_s, 2 * pow(1001, 3) / PEAK, EXACT);
    assert_int_equal(kernel_bound(&square), BOUND_COMPUTE);
    assert_near(thin.time_s, 2 * (1e6 + 2e3) / BANDWIDTH, EXACT);
    assert_int_equal(kernel_bound(&thin), BOUND_MEMORY);
    assert_true(matmul_of(&chip, 0, 8, 8).time_s == 0);
}

TEST(a_systolic_array_pads_fills_and_drains) {
    struct chip chip = chip_of(CHIP_SYSTOLIC, 1);
    double cycle_s = 2 * 128 * 128 / PEAK;
    assert_near(matmul_of(&chip, 1000, 128, 128).compute_s, (1000 + 256) * cycle_s, EXACT);
    assert_near(matmul_of(&chip, 1000, 129, 129).compute_s, (4000 + 256) * cycle_s, EXACT);
    assert_near(matmul_of(&chip, 1, 256, 128).compute_s, (2 * 128 + 256) * cycle_s, EXACT);
}

TEST(one_tile_too_many_costs_a_gpu_another_wave) {
    struct chip chip = chip_of(CHIP_GPU, 100);
    double full_s = matmul_of(&chip, 100 * 16, 256, 64).compute_s;
    assert_true(matmul_of(&chip, 100 * 16 + 1, 256, 64).compute_s > 1.1 * full_s);
    assert_near(matmul_of(&chip, 25600, 25600, 25600).compute_s, 2 * pow(25600, 3) / PEAK, 0.002);
}

TEST(latency_and_the_first_block_are_not_hidden) {
    struct chip chip = chip_of(CHIP_IDEAL, 1);
    chip.kernel_latency_s = 1e-3;
    chip.block_bytes = 250000000;
    assert_near(roofline_kernel(&chip, DTYPE_BF16, 1e12, 1e9).time_s, 1e-3 + 10e-3 + 0.25e-3,
                EXACT);
    struct kernel tiny = vector_kernel(&chip, 8);
    assert_int_equal(kernel_bound(&tiny), BOUND_LATENCY);
}

TEST(a_missing_type_falls_back_but_keeps_its_size) {
    struct chip chip = chip_of(CHIP_IDEAL, 1);
    struct kernel kernel = matmul_kernel(&chip, (struct matmul){1, 100, 100, 100, DTYPE_FP8});
    assert_near(kernel.compute_s, 2e6 / PEAK, EXACT);
    assert_near(kernel.hbm_bytes, 1e4 + 1e4 + 2e4, EXACT);
}

TEST(masks_leave_the_pairs_that_counting_does) {
    struct attention whole = causal(1000, 1000), first = causal(400, 400), rest = causal(600, 1000);
    assert_near(attention_pairs(&whole), 5e5, EXACT);
    assert_near(attention_pairs(&first) + attention_pairs(&rest), 5e5, EXACT);
    whole.window = 100;
    assert_near(attention_pairs(&whole), 100 * 100 / 2.0 + 900 * 100, EXACT);
}

TEST(attention_forward_backward_and_naive) {
    struct chip chip = chip_of(CHIP_IDEAL, 1);
    struct attention attention = causal(8192, 8192);
    double flops = 4.0 * 8 * 128 * 8192 * 8192 / 2;
    assert_near(attention_forward(&chip, &attention).time_s, flops / PEAK, EXACT);
    assert_near(attention_backward(&chip, &attention).time_s, 2.5 * flops / PEAK, EXACT);
    assert_near(attention_backward(&chip, &attention).flops, 2 * flops, EXACT);
    attention.naive = true;
    assert_true(attention_forward(&chip, &attention).time_s > 2 * flops / PEAK);
    assert_true(attention_forward(&chip, &attention).hbm_bytes > 4 * 8 * 8192.0 * 8192 * 2);
}

TEST(decoding_reads_the_cache_inside_the_window) {
    struct chip chip = chip_of(CHIP_IDEAL, 1);
    struct attention attention = causal(1, 1000);
    assert_near(attention_decode(&chip, &attention).time_s, 1000 * 2 * 256 * 2 / BANDWIDTH, EXACT);
    attention.window = 100;
    attention.kv_dtype = DTYPE_FP8;
    assert_near(attention_decode(&chip, &attention).time_s, 100 * 2 * 256 / BANDWIDTH, EXACT);
}

TEST(lookups_move_their_rows_and_gain_from_sparse_cores) {
    struct chip ideal = chip_of(CHIP_IDEAL, 1), without = chip_of(CHIP_SYSTOLIC, 1), with = without;
    struct lookup lookup = {1e6, 256, 1e6};
    with.sparse_cores = 4;
    assert_near(embedding_lookup(&ideal, lookup).time_s, 257e6 / BANDWIDTH, EXACT);
    assert_near(embedding_update(&ideal, lookup).time_s, 513e6 / BANDWIDTH, EXACT);
    /* Jouppi et al. (2023) give 5 to 7. */
    assert_near(embedding_lookup(&without, lookup).time_s / embedding_lookup(&with, lookup).time_s,
                6, 1.0 / 6);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_ideal_chip_is_a_roofline),
        cmocka_unit_test(a_systolic_array_pads_fills_and_drains),
        cmocka_unit_test(one_tile_too_many_costs_a_gpu_another_wave),
        cmocka_unit_test(latency_and_the_first_block_are_not_hidden),
        cmocka_unit_test(a_missing_type_falls_back_but_keeps_its_size),
        cmocka_unit_test(masks_leave_the_pairs_that_counting_does),
        cmocka_unit_test(attention_forward_backward_and_naive),
        cmocka_unit_test(decoding_reads_the_cache_inside_the_window),
        cmocka_unit_test(lookups_move_their_rows_and_gain_from_sparse_cores),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
