/* embedding.c - scattered rows cost whole bursts of memory, at less than a stream's rate. */
#include "hardware/kernels/embedding.h"

#include <math.h>

#define BURST_BYTES 64.0 /* the least that HBM delivers */

/* Assumed shares of the streaming rate. A GPU hides the latency of scattered reads behind its many
 * threads, and SparseCores are built for them. A TPU's dense core is not: Jouppi et al. ("TPU v4",
 * 2023) lose a factor of 5 to 7 without SparseCores. */
#define GATHER_EFFICIENCY 0.7
#define DENSE_CORE_GATHER_EFFICIENCY 0.12

enum {
    LOOKUP_VISITS = 1, /* to each row */
    UPDATE_VISITS = 2
};

static double gather_efficiency(const struct chip *chip) {
    if (chip->kind == CHIP_IDEAL)
        return 1;
    if (chip->kind == CHIP_SYSTOLIC && !chip->sparse_cores)
        return DENSE_CORE_GATHER_EFFICIENCY;
    return GATHER_EFFICIENCY;
}

static struct kernel scattered_kernel(const struct chip *chip, struct lookup lookup,
                                      double visits) {
    double row_bytes = chip->kind == CHIP_IDEAL
                           ? lookup.row_bytes
                           : ceil(lookup.row_bytes / BURST_BYTES) * BURST_BYTES;
    double rows_bytes = visits * lookup.rows * row_bytes;
    struct kernel kernel = {
        .hbm_bytes = rows_bytes + lookup.pooled_bytes,
        .memory_s = stream_s(chip, rows_bytes / gather_efficiency(chip) + lookup.pooled_bytes),
    };
    return kernel_overlapped(chip, kernel);
}

struct kernel embedding_lookup(const struct chip *chip, struct lookup lookup) {
    return scattered_kernel(chip, lookup, LOOKUP_VISITS);
}

struct kernel embedding_update(const struct chip *chip, struct lookup lookup) {
    return scattered_kernel(chip, lookup, UPDATE_VISITS);
}
