/* matmul.c - what padding and partly filled units add to a matmul's arithmetic. */
#include "hardware/kernels/matmul.h"

#include "base/integers.h"
#include "base/memory.h"

#include <math.h>

/* Fitted, for all GPUs. A tile needs this many multiply-adds for each value that it loads to keep
 * its multiprocessor busy, and starting and ending it costs as much as this much more depth. */
#define TILE_INTENSITY 40.0
#define TILE_EXTRA_DEPTH 24.0

/* Fitted: the three small kernels that find a scale and apply it. */
#define SCALING_LATENCY_S 12e-6

/* Assumed, as are the tiles below. */
enum {
    MAX_DEPTH_SPLITS = 8
};

/* The shapes of output that the libraries' kernels give one multiprocessor. */
static const struct tile {
    uint32_t rows, columns;
} tiles[] = {
    {256, 128}, {128, 256}, {192, 128}, {128, 192}, {128, 128}, {128, 64},
    {64, 128},  {64, 64},   {32, 64},   {16, 128},  {16, 64},
};

static double useful_flops(struct matmul matmul) {
    return 2.0 * (double)matmul.batch * (double)matmul.m * (double)matmul.k * (double)matmul.n;
}

static double output_values(struct matmul matmul) {
    return (double)matmul.batch * (double)matmul.m * (double)matmul.n;
}

static double input_values(struct matmul matmul) {
    return (double)matmul.batch * (double)matmul.m * (double)matmul.k;
}

/* The weights are split into squares of the array's side. Each square takes a cycle for every row
 * of activations, and at least the `side` cycles in which the next square is shifted in. The arrays
 * share these cycles, and fill and drain once. */
static double systolic_s(const struct chip *chip, struct matmul matmul) {
    double side = chip->array_side, units = chip->matrix_units;
    double squares = (double)matmul.batch * (double)divide_up(matmul.k, chip->array_side) *
                     (double)divide_up(matmul.n, chip->array_side);
    double cycles = squares * fmax((double)matmul.m, side) / units + 2 * side;
    return cycles * 2 * side * side * units / sustained_flops_per_s(chip, matmul.dtype);
}

/* Tiles run in waves, one on each multiprocessor, and a partly filled wave takes as long as a full
 * one. Splitting the depth makes more tiles. */
static double tiled_s(double units, double flops_per_s, struct matmul matmul, struct tile tile,
                      uint32_t splits) {
    double area = tile.rows * tile.columns;
    double count = (double)matmul.batch * (double)divide_up(matmul.m, tile.rows) *
                   (double)divide_up(matmul.n, tile.columns) * splits;
    double depth = (double)divide_up(matmul.k, splits) + TILE_EXTRA_DEPTH;
    double fed = fmin(1, area / (tile.rows + tile.columns) / TILE_INTENSITY);
    double wave_s = 2 * area * depth * units / (flops_per_s * fed);
    return ceil(count / units) * wave_s;
}

/* A split depth leaves fp32 sums to write, which a second kernel reads and adds up. */
static double adding_splits_s(const struct chip *chip, struct matmul matmul, uint32_t splits) {
    if (splits == 1)
        return 0;
    return vector_kernel(chip, 2 * splits * output_values(matmul) * dtype_bytes(DTYPE_FP32)).time_s;
}

static double best_tiled_s(const struct chip *chip, struct matmul matmul) {
    double flops_per_s = sustained_flops_per_s(chip, matmul.dtype);
    double least_s = useful_flops(matmul) / flops_per_s, best_s = INFINITY;
    for (uint32_t splits = 1; splits <= MAX_DEPTH_SPLITS; splits *= 2) {
        double adding_s = adding_splits_s(chip, matmul, splits);
        if (least_s + adding_s >= best_s)
            break; /* no tile makes up for it */
        for (size_t i = 0; i < COUNT_OF(tiles); i++)
            best_s =
                fmin(best_s,
                     tiled_s(chip->matrix_units, flops_per_s, matmul, tiles[i], splits) + adding_s);
    }
    return best_s;
}

static double arithmetic_s(const struct chip *chip, struct matmul matmul) {
    if (chip->kind == CHIP_SYSTOLIC)
        return systolic_s(chip, matmul);
    if (chip->kind == CHIP_GPU)
        return best_tiled_s(chip, matmul);
    return useful_flops(matmul) / sustained_flops_per_s(chip, matmul.dtype);
}

static double traffic_bytes(const struct chip *chip, struct matmul matmul) {
    double value_bytes = matmul.weight_bytes > 0 ? matmul.weight_bytes : dtype_bytes(matmul.dtype);
    double weights_bytes = (double)matmul.batch * (double)matmul.k * (double)matmul.n * value_bytes;
    double activations_bytes =
        input_values(matmul) * dtype_bytes(dtype_of_inputs(matmul.dtype)) +
        output_values(matmul) * dtype_bytes(dtype_of_activations(matmul.dtype));
    return weights_bytes + fmax(0, activations_bytes - (double)chip->activation_buffer_bytes);
}

struct kernel matmul_kernel(const struct chip *chip, struct matmul matmul) {
    struct kernel kernel = {.flops = useful_flops(matmul)};
    if (kernel.flops <= 0)
        return kernel;
    kernel.hbm_bytes = traffic_bytes(chip, matmul);
    kernel.compute_s = arithmetic_s(chip, matmul);
    kernel.memory_s = stream_s(chip, kernel.hbm_bytes);
    return kernel_overlapped(chip, kernel);
}

/* Finding the scale reads the activations once more. */
static double cast_bytes(const struct chip *chip, struct matmul matmul, bool finds_scale) {
    double reads = finds_scale ? 2 : 1;
    if (chip->kind != CHIP_GPU || !dtype_is_quantized(dtype_on_chip(chip, matmul.dtype)))
        return 0;
    return input_values(matmul) *
           (reads * dtype_bytes(dtype_of_activations(matmul.dtype)) + dtype_bytes(matmul.dtype));
}

struct kernel cast_kernel(const struct chip *chip, struct matmul matmul) {
    return vector_kernel(chip, cast_bytes(chip, matmul, false));
}

struct kernel scaling_kernel(const struct chip *chip, struct matmul matmul) {
    struct kernel kernel = vector_kernel(chip, cast_bytes(chip, matmul, true));
    if (kernel.hbm_bytes > 0) {
        kernel.latency_s = SCALING_LATENCY_S;
        kernel.time_s = kernel.latency_s + kernel.memory_s;
    }
    return kernel;
}
