/* devices.h - the names of devices, as faults and the database spell them: "chip7", "leaf0". */
#ifndef PODSIM_TOPOLOGY_DEVICES_H
#define PODSIM_TOPOLOGY_DEVICES_H

#include "topology/wiring/wiring.h"

void device_name(const struct wiring *wiring, struct device device, char name[NODE_NAME_BYTES]);

/* An unknown name is an error that lists the names there are. */
bool device_find(const struct wiring *wiring, const char *name, struct device *device,
                 struct error *err);

static inline bool same_device(struct device a, struct device b) {
    return a.type == b.type && a.index == b.index;
}

#endif
