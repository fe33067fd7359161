#include "topology/devices.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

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
