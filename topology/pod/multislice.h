/* multislice.h - copies of one slice, joined by the data-centre network:
 *
 *     chip --PCIe-- host --PCIe-- NICs ---- leaf ==== spine
 *
 * A host serves a block of neighbouring chips and sprays over its NICs. One leaf stands for the
 * switches that a slice hangs from, and has an uplink for each NIC. Traffic within a slice keeps
 * to the slice's own links. */
#ifndef PODSIM_TOPOLOGY_POD_MULTISLICE_H
#define PODSIM_TOPOLOGY_POD_MULTISLICE_H

#include "topology/wiring/wiring.h"

/* `slice` is a grid or a star, and is shared by all the copies. */
struct wiring *multislice_wire(struct arena *arena, const struct system *system,
                               const struct wiring *slice, uint32_t slices, struct error *err);

#endif
