/* import.h - make a graph from another program's description of a network: ASTRA-sim's YAML, its
 * ns-3 files and SimAI's, Slurm's topology.conf, or the output of ibnetdiscover. The content tells
 * which. The limits are those of hardware/cabling.h, and MAX_IMPORT_BYTES. */
#ifndef PODSIM_TOPOLOGY_IMPORT_IMPORT_H
#define PODSIM_TOPOLOGY_IMPORT_IMPORT_H

#include "base/warnings.h"
#include "hardware/system.h"

enum {
    MAX_IMPORT_BYTES = 256 << 20
};

struct imported_network {
    const struct cabling *graph;
    struct words overrides; /* KEY=VALUE, for `base` with that graph */
};

/* All that the file leaves out comes from `base`, and each assumption is a warning. */
bool network_import(struct imported_network *imported, struct arena *arena, const char *path,
                    const struct system *base, struct warnings *warnings, struct error *err);

#endif
