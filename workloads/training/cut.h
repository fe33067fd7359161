/* cut.h - a model as a row of modules, cut into chunks and dealt out to the pipeline's stages.
 *
 * Position 0 is the input, the layers follow, and the output is last. Chunk c runs on stage
 * c mod pp. Where the layers don't divide evenly the chunks with the input and the output get
 * fewer, as in Llama 3. */
#ifndef PODSIM_WORKLOADS_TRAINING_CUT_H
#define PODSIM_WORKLOADS_TRAINING_CUT_H

#include "workloads/training/modules/modules.h"

/* How many modules there are of each kind. */
struct census {
    uint32_t of_kind[MODULE_KINDS];
};

struct cut_stage {
    struct census modules, first_chunk;
    bool like_previous; /* both censuses are those of the stage before */
};

struct cut {
    const struct model *model;
    uint32_t layers, positions, chunks;
    struct census modules;
    struct cut_stage stages[];
};

/* Released with free(). There are no more chunks than layers, but for a recommender's one. */
struct cut *cut_new(const struct model *model, uint32_t stages, uint32_t chunks_per_stage);

uint32_t cut_kind_at(const struct cut *cut, uint32_t position);

/* The positions from `first` up to but not including `end`. */
struct chunk {
    uint32_t first, end;
};

struct chunk cut_chunk(const struct cut *cut, uint32_t chunk);

#endif
