/* stored_links.h - the rows of the view link_stats, read from the tables behind it. The view works
 * every figure out anew for each of millions of cables, which takes several times as long. */
#ifndef PODSIM_RUN_STORE_STORED_LINKS_H
#define PODSIM_RUN_STORE_STORED_LINKS_H

#include "run/store/store.h"

/* "leaf3" has the type "leaf" and the index 3. */
struct stored_device {
    const char *name;
    uint32_t name_length, type_length, index;
};

struct stored_link {
    int64_t id;
    struct stored_device src, dst;
    double bandwidth_Bps, bytes, utilization;
    double wait_s; /* NAN if it is not known */
};

static inline bool device_is_of_type(const struct stored_device *device, const char *type) {
    uint32_t same = 0;
    while (same < device->type_length && device->name[same] == type[same])
        same++;
    return same == device->type_length && !type[same];
}

/* The kind, tier, first_link and max_utilization of each tier, by first_link; NULL on failure. */
json_t *store_tiers(struct store *store, int64_t run_id, struct error *err);

/* Visit the links of one of those. Their names last until the visit ends. */
bool store_each_link(struct store *store, int64_t run_id, const json_t *tier,
                     void (*visit)(void *context, const struct stored_link *link), void *context,
                     struct error *err);

#endif
