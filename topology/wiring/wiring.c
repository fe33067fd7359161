#include "topology/wiring/wiring.h"

#include "base/text.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct wiring wiring_of(const struct fabric_ops *fabric_ops, const struct wiring_ops *ops,
                        uint32_t chips) {
    struct wiring wiring = {.fabric = {fabric_ops, chips, .min_latency_ps = TIME_LIMIT_PS},
                            .ops = ops,
                            .inner_nodes = chips};
    wiring_add_devices(&wiring, "chip", chips, 1);
    return wiring;
}

void wiring_add_devices(struct wiring *wiring, const char *name, uint32_t nodes,
                        uint32_t per_node) {
    assert(wiring->device_type_count < MAX_DEVICE_TYPES);
    wiring->device_types[wiring->device_type_count++] =
        (struct device_type){name, nodes * per_node, per_node};
    wiring->first_node[wiring->device_type_count] = wiring->fabric.nodes += nodes;
}

uint64_t wiring_add_cables(struct wiring *wiring, uint64_t count, int64_t latency_ps) {
    wiring->fabric.min_latency_ps = min_i64(wiring->fabric.min_latency_ps, latency_ps);
    wiring->cables += count;
    return wiring->cables - count;
}

/* By hand, since a large run names over a million of them. */
void device_name(const struct wiring *wiring, struct device device, char name[NODE_NAME_BYTES]) {
    char *end = stpcpy(name, wiring->device_types[device.type].name) + 1;
    for (uint32_t rest = device.index; rest >= 10; rest /= 10)
        end++;
    *end = '\0';
    do
        *--end = DIGITS[device.index % 10];
    while (device.index /= 10);
}

static bool refuse_name(const struct wiring *wiring, const char *name, struct error *err) {
    error_set(err, ERROR_INPUT, "there is no '%s'; this machine has", name);
    for (uint32_t type = 0; type < MAX_DEVICE_TYPES; type++) {
        const struct device_type *known = &wiring->device_types[type];
        if (known->count)
            error_append(err, "%s %s0", type ? "," : "", known->name);
        if (known->count > 1)
            error_append(err, " to %s%u", known->name, known->count - 1);
    }
    return false;
}

bool device_find(const struct wiring *wiring, const char *name, struct device *device,
                 struct error *err) {
    size_t letters = strcspn(name, DIGITS);
    char *end;
    unsigned long long index = strtoull(name + letters, &end, 10);
    for (uint32_t type = 0; name[letters] && !*end && type < MAX_DEVICE_TYPES; type++) {
        const struct device_type *known = &wiring->device_types[type];
        if (index < known->count && strlen(known->name) == letters &&
            !strncasecmp(name, known->name, letters)) {
            *device = (struct device){type, (uint32_t)index};
            return true;
        }
    }
    return refuse_name(wiring, name, err);
}
