#include "topology/faults/faults.h"

#include "base/hash.h"
#include "base/suggest.h"
#include "base/units.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define RANDOM_LINKS "random-links"
#define MIN_SPEED 1e-6 /* as a share of the full speed; slower is better said as down */

enum {
    NEIGHBOURS_SHOWN = 8
};

struct fault_resolver {
    struct degraded_parts *faults;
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

/* " Chip07 " is "chip7". */
static struct short_text tidy_name(struct arena *arena, const char *text, size_t length) {
    const char *name = arena_trim(arena, text, length);
    size_t letters = strcspn(name, DIGITS);
    const char *number = name + letters;
    while (number[0] == '0' && isdigit((unsigned char)number[1]))
        number++;
    struct short_text tidy = short_printf("%.*s%s", (int)letters, name, number);
    for (char *c = tidy.text; *c; c++)
        *c = *c >= 'A' && *c <= 'Z' ? (char)(*c - 'A' + 'a') : *c;
    return tidy;
}

static bool parse_sides(struct arena *arena, const char *part, const char *value,
                        struct fault *fault, struct error *err) {
    if (!strpbrk(part, DIGITS)) {
        if (find_name("fault", part, (const char *[]){RANDOM_LINKS}, 1, NULL, err))
            return parse_whole(value, UNIT_COUNT, &fault->random_cables, err);
        error_append(err, ", or name a device or two, as in chip0-chip1=50%%");
        return false;
    }
    size_t dash = strcspn(part, "-");
    fault->device = tidy_name(arena, part, dash);
    fault->kind = starts_with(fault->device.text, "chip") ? FAULT_CHIP : FAULT_DEVICE;
    if (part[dash]) {
        fault->kind = FAULT_CABLE;
        fault->far_end = tidy_name(arena, part + dash + 1, strlen(part + dash + 1));
    }
    return read_speed(value, &fault->speed, err);
}

bool fault_parse(const char *text, struct fault *fault, struct error *err) {
    *fault = (struct fault){text, FAULT_RANDOM_CABLES};
    const char *equals = strchr(text, '=');
    if (!equals)
        return FAIL_INPUT(err, "give a fault such as chip0-chip1=50%%, chip0-chip1=down, "
                               "chip7=80%% or " RANDOM_LINKS "=8");
    struct arena arena = {0};
    bool ok = parse_sides(&arena, arena_trim(&arena, text, (size_t)(equals - text)),
                          arena_trim(&arena, equals + 1, strlen(equals + 1)), fault, err);
    arena_free(&arena);
    return ok;
}

bool fault_same_part(const struct fault *a, const struct fault *b) {
    const char *near = a->device.text, *far = a->far_end.text;
    return (same_text(near, b->device.text) && same_text(far, b->far_end.text)) ||
           (same_text(near, b->far_end.text) && same_text(far, b->device.text));
}

/* The cables that leave `device`, in the resolver's arena. */
static const struct wire *wires_of(struct fault_resolver *resolver, struct device device,
                                   size_t *count) {
    const struct wiring *wiring = resolver->wiring;
    uint32_t node = device_node(wiring, device);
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
    arena_adopt(&resolver->arena, wires.at, free);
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

static bool slow_cables_between(struct fault_resolver *resolver, const struct fault *fault,
                                struct device from, struct error *err) {
    struct device to;
    if (!device_find(resolver->wiring, fault->far_end.text, &to, err))
        return false;
    size_t count, before = resolver->faults->cables.count;
    const struct wire *wires = wires_of(resolver, from, &count);
    for (size_t i = 0; i < count; i++)
        if (same_device(wires[i].dst, to))
            slow_down(&resolver->faults->cables, wires[i].id / 2, fault->speed);
    if (resolver->faults->cables.count > before)
        return true;
    error_set(err, ERROR_INPUT, "no cable joins %s and %s; %s has cables to ", fault->device.text,
              fault->far_end.text, fault->device.text);
    append_far_ends(resolver->wiring, wires, count, err);
    return false;
}

static bool resolve(struct fault_resolver *resolver, const struct fault *fault, struct error *err) {
    if (fault->kind == FAULT_RANDOM_CABLES)
        return (resolver->random_cables += fault->random_cables) <= resolver->wiring->cables ||
               FAIL_INPUT(err, "this machine has only %s cables",
                          format_count(resolver->wiring->cables).text);
    struct device device;
    if (!device_find(resolver->wiring, fault->device.text, &device, err))
        return false;
    if (fault->kind == FAULT_CABLE)
        return slow_cables_between(resolver, fault, device, err);
    if (fault->kind == FAULT_CHIP) {
        slow_down(&resolver->faults->chips, device.index, fault->speed);
        return fault->speed > 0 ||
               FAIL_INPUT(err,
                          "a run needs all its chips; slow one down, as in %s=80%%, or study "
                          "failures with `podsim fleet`",
                          fault->device.text);
    }
    size_t count;
    const struct wire *wires = wires_of(resolver, device, &count);
    for (size_t i = 0; i < count; i++)
        slow_down(&resolver->faults->cables, wires[i].id / 2, fault->speed);
    return true;
}

/* Draw among the cables that are not down yet. More cables from one seed include the fewer. */
static bool cut_random_cables(struct fault_resolver *resolver, uint64_t seed, struct error *err) {
    struct slowdowns *cables = &resolver->faults->cables;
    uint64_t total = resolver->wiring->cables, whole = total;
    bool *down = arena_allocate(&resolver->arena, total, sizeof *down);
    for (size_t i = 0; i < cables->count; i++) {
        const struct slowdown *cable = &cables->at[i];
        whole -= cable->speed == 0 && !down[cable->part];
        down[cable->part] |= cable->speed == 0;
    }
    if (resolver->random_cables > whole)
        return FAIL_INPUT(err, "--fault " RANDOM_LINKS ": the other faults leave only %s cables",
                          format_count(whole).text);
    uint64_t stream = hash_bytes(seed, RANDOM_LINKS, strlen(RANDOM_LINKS));
    for (uint64_t draw = 0, left = resolver->random_cables; left > 0; draw++) {
        uint64_t cable = hash_add(stream, draw) % total;
        if (!down[cable]) {
            down[cable] = true;
            slow_down(cables, cable, 0);
            left--;
        }
    }
    return true;
}

bool degraded_parts_find(struct degraded_parts *faults, const struct wiring *wiring,
                         const struct damage_request *request, struct error *err) {
    struct fault_resolver resolver = {.faults = faults, .wiring = wiring};
    bool ok = true;
    for (size_t i = 0; ok && i < request->fault_count; i++)
        ok = resolve(&resolver, &request->faults[i], err) ||
             FAIL_WITHIN(err, "--fault %s", request->faults[i].text);
    ok = ok && (!resolver.random_cables || cut_random_cables(&resolver, request->seed, err));
    arena_free(&resolver.arena);
    sort_slowdowns(&faults->cables);
    sort_slowdowns(&faults->chips);
    return ok;
}

void degraded_parts_free(struct degraded_parts *faults) {
    free(faults->cables.at);
    free(faults->chips.at);
}
