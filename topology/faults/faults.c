#include "topology/faults/faults.h"

#include "base/hash.h"
#include "base/suggest.h"
#include "base/units.h"
#include "topology/devices.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define RANDOM_LINKS "random-links"
#define MIN_SPEED 1e-6 /* as a share of the full speed; slower is better said as down */

enum {
    NEIGHBOURS_SHOWN = 8
};

struct reader {
    struct faults *faults;
    const struct wiring *wiring;
    struct arena arena;
    uint64_t random_cables;
};

static void slow_down(struct slowdowns *slowdowns, uint64_t part, double speed) {
    LIST_ADD(*slowdowns, ((struct slowdown){part, speed}));
}

static int by_part_then_speed(const void *left, const void *right) {
    const struct slowdown *a = left, *b = right;
    if (a->part != b->part)
        return a->part < b->part ? -1 : 1;
    return (a->speed > b->speed) - (a->speed < b->speed);
}

static void sort_slowdowns(struct slowdowns *slowdowns) {
    if (slowdowns->count)
        qsort(slowdowns->at, slowdowns->count, sizeof *slowdowns->at, by_part_then_speed);
}

double slowdowns_speed(const struct slowdowns *slowdowns, uint64_t part) {
    size_t low = 0, high = slowdowns->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (slowdowns->at[middle].part < part)
            low = middle + 1;
        else
            high = middle;
    }
    return low < slowdowns->count && slowdowns->at[low].part == part ? slowdowns->at[low].speed : 1;
}

static bool read_speed(const char *text, double *speed, struct error *err) {
    *speed = 0;
    if (!strcasecmp(text, "down"))
        return true;
    if (!parse_quantity(text, UNIT_FRACTION, speed, err) || *speed > 1 ||
        (*speed > 0 && *speed < MIN_SPEED))
        return FAIL_INPUT(err,
                          "'%s' is no share of the full speed; give 'down', or from 0.0001%% "
                          "to 100%%, such as 50%%",
                          text);
    return true;
}

/* The cables that leave `device`, in the reader's arena. */
static const struct wire *wires_of(struct reader *reader, struct device device, size_t *count) {
    const struct wiring *wiring = reader->wiring;
    uint32_t node = wiring->ops->node_of(wiring, device);
    uint32_t ports = wiring->fabric.ops->port_count(&wiring->fabric, node);
    LIST_OF(struct wire) wires = {0};
    for (uint32_t port = 0; port < ports; port++) {
        uint32_t bundle = wiring->ops->wire_count(wiring, node, port);
        for (uint32_t i = 0; i < bundle; i++) {
            struct wire wire = wiring->ops->wire(wiring, node, port, i);
            if (same_device(wire.src, device))
                LIST_ADD(wires, wire);
        }
    }
    arena_adopt(&reader->arena, wires.at, free);
    *count = wires.count;
    return wires.at;
}

static void append_far_ends(const struct wiring *wiring, const struct wire *wires, size_t count,
                            struct error *err) {
    for (size_t i = 0, shown = 0; i < count; i++) {
        if (i && same_device(wires[i].dst, wires[i - 1].dst))
            continue;
        if (shown == NEIGHBOURS_SHOWN) {
            error_append(err, " and more");
            return;
        }
        char name[NODE_NAME_BYTES];
        device_name(wiring, wires[i].dst, name);
        error_append(err, "%s%s", shown++ ? ", " : "", name);
    }
    error_append(err, "%s", count ? "" : "nothing");
}

static bool read_cables(struct reader *reader, const char *from_name, const char *to_name,
                        const char *value, struct error *err) {
    struct device from, to;
    double speed;
    if (!device_find(reader->wiring, from_name, &from, err) ||
        !device_find(reader->wiring, to_name, &to, err) || !read_speed(value, &speed, err))
        return false;
    size_t count, before = reader->faults->cables.count;
    const struct wire *wires = wires_of(reader, from, &count);
    for (size_t i = 0; i < count; i++)
        if (same_device(wires[i].dst, to))
            slow_down(&reader->faults->cables, wires[i].id / 2, speed);
    if (reader->faults->cables.count > before)
        return true;
    error_set(err, ERROR_INPUT, "no cable joins %s and %s; %s has cables to ", from_name, to_name,
              from_name);
    append_far_ends(reader->wiring, wires, count, err);
    return false;
}

static bool read_device(struct reader *reader, const char *name, const char *value,
                        struct error *err) {
    struct device device;
    double speed;
    if (!device_find(reader->wiring, name, &device, err) || !read_speed(value, &speed, err))
        return false;
    if (device.type == CHIP_DEVICE) {
        if (speed == 0)
            return FAIL_INPUT(err,
                              "a run needs all its chips; slow one down, as in %s=80%%, or "
                              "study failures with `podsim fleet`",
                              name);
        slow_down(&reader->faults->chips, device.index, speed);
        return true;
    }
    size_t count;
    const struct wire *wires = wires_of(reader, device, &count);
    for (size_t i = 0; i < count; i++)
        slow_down(&reader->faults->cables, wires[i].id / 2, speed);
    return true;
}

static bool read_random(struct reader *reader, const char *name, const char *value,
                        struct error *err) {
    if (!find_name("fault", name, (const char *[]){RANDOM_LINKS}, 1, NULL, err)) {
        error_append(err, ", or name a device or two, as in chip0-chip1=50%%");
        return false;
    }
    uint64_t count;
    if (!parse_whole(value, UNIT_COUNT, &count, err))
        return false;
    reader->random_cables += count;
    if (reader->random_cables > reader->wiring->cables)
        return FAIL_INPUT(err, "this machine has only %s cables",
                          format_count(reader->wiring->cables).text);
    return true;
}

static bool read_fault(struct reader *reader, const char *fault, struct error *err) {
    struct arena *arena = &reader->arena;
    const char *equals = strchr(fault, '=');
    if (!equals)
        return FAIL_INPUT(err, "give a fault such as chip0-chip1=50%%, chip0-chip1=down, "
                               "chip7=80%% or " RANDOM_LINKS "=8");
    const char *part = arena_trim(arena, fault, (size_t)(equals - fault));
    const char *value = arena_trim(arena, equals + 1, strlen(equals + 1));
    if (!strpbrk(part, DIGITS))
        return read_random(reader, part, value, err);
    const char *dash = strchr(part, '-');
    if (!dash)
        return read_device(reader, part, value, err);
    return read_cables(reader, arena_trim(arena, part, (size_t)(dash - part)),
                       arena_trim(arena, dash + 1, strlen(dash + 1)), value, err);
}

/* Draw among the cables that are not down yet. More cables from one seed include the fewer. */
static bool cut_random_cables(struct reader *reader, uint64_t seed, struct error *err) {
    struct slowdowns *cables = &reader->faults->cables;
    uint64_t total = reader->wiring->cables, whole = total;
    bool *down = arena_allocate(&reader->arena, total, sizeof *down);
    for (size_t i = 0; i < cables->count; i++) {
        const struct slowdown *cable = &cables->at[i];
        whole -= cable->speed == 0 && !down[cable->part];
        down[cable->part] |= cable->speed == 0;
    }
    if (reader->random_cables > whole)
        return FAIL_INPUT(err, "--fault " RANDOM_LINKS ": the other faults leave only %s cables",
                          format_count(whole).text);
    uint64_t stream = hash_bytes(seed, RANDOM_LINKS, strlen(RANDOM_LINKS));
    for (uint64_t draw = 0, left = reader->random_cables; left > 0; draw++) {
        uint64_t cable = hash_add(stream, draw) % total;
        if (!down[cable]) {
            down[cable] = true;
            slow_down(cables, cable, 0);
            left--;
        }
    }
    return true;
}

bool faults_read(struct faults *faults, const struct wiring *wiring,
                 const struct machine_request *request, struct error *err) {
    struct reader reader = {.faults = faults, .wiring = wiring};
    bool ok = true;
    for (size_t i = 0; ok && i < request->fault_count; i++)
        ok = read_fault(&reader, request->faults[i], err) ||
             FAIL_WITHIN(err, "--fault %s", request->faults[i]);
    ok = ok && (!reader.random_cables || cut_random_cables(&reader, request->seed, err));
    arena_free(&reader.arena);
    sort_slowdowns(&faults->cables);
    sort_slowdowns(&faults->chips);
    return ok;
}

void faults_free(struct faults *faults) {
    free(faults->cables.at);
    free(faults->chips.at);
}
