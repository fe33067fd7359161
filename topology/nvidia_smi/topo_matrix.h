/* topo_matrix.h - the output of `nvidia-smi topo -m`, as people paste it, and the keys of a system
 * that say the same. */
#ifndef PODSIM_TOPOLOGY_NVIDIA_SMI_TOPO_MATRIX_H
#define PODSIM_TOPOLOGY_NVIDIA_SMI_TOPO_MATRIX_H

#include "base/warnings.h"
#include "hardware/system.h"

enum {
    MAX_TOPO_GPUS = 128,
    MAX_TOPO_COLUMNS = 512,
    MAX_TOPO_BYTES = 1 << 24
};

/* The nearest first. */
enum topo_path {
    PATH_SELF,
    PATH_NVLINK,
    PATH_PCIE_SWITCH,
    PATH_CPU,
    PATH_OTHER_CPU
};

struct topo_cell {
    enum topo_path path;
    uint32_t nvlinks;
};

/* A row for each GPU. The columns are the GPUs and then the NICs. */
struct topo_matrix {
    const char *file;
    uint32_t gpus, columns;
    struct topo_cell *cells;
    const char **cpus; /* each GPU's CPU affinity; "" where the table has none */
};

static inline struct topo_cell topo_cell(const struct topo_matrix *matrix, uint32_t gpu,
                                         uint32_t column) {
    return matrix->cells[gpu * matrix->columns + column];
}

/* Lines round the table are passed over. The matrix lives in `arena`. */
bool topo_matrix_read(struct topo_matrix *matrix, struct arena *arena, const char *path,
                      struct warnings *warnings, struct error *err);

/* The table names no GPU: this is the preset that its count of NVLinks suggests. */
const char *topo_matrix_preset(const struct topo_matrix *matrix);

/* KEY=VALUE overrides that give `base`, a cluster, this node. What they cannot say is warned of. */
struct words topo_matrix_overrides(const struct topo_matrix *matrix, const struct system *base,
                                   struct arena *arena, struct warnings *warnings);

#endif
