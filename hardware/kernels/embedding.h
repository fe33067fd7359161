/* embedding.h - the time of gathering and pooling rows of embedding tables. */
#ifndef PODSIM_HARDWARE_KERNELS_EMBEDDING_H
#define PODSIM_HARDWARE_KERNELS_EMBEDDING_H

#include "hardware/kernels/kernel.h"

struct lookup {
    double rows; /* fetched from scattered places */
    double row_bytes;
    double pooled_bytes; /* all that comes out */
};

/* Where `chip->sparse_cores` is not 0 these run on them, and can overlap with matmuls. */
struct kernel embedding_lookup(const struct chip *chip, struct lookup lookup);

/* The backward pass: each row is read, changed and written. */
struct kernel embedding_update(const struct chip *chip, struct lookup lookup);

#endif
