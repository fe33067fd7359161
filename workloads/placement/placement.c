#include "workloads/placement/placement.h"

#include "base/integers.h"
#include "base/suggest.h"
#include "base/units.h"

#include <assert.h>
#include <string.h>

/* A placement while it is made. Each dimension is handed out from its innermost factor up. */
struct placer {
    const struct machine *machine;
    uint32_t taken[MAX_DIMENSIONS];         /* the inner factor of each dimension that is in use */
    struct mesh_axis *order[MAX_MESH_AXES]; /* innermost first */
    uint32_t count;
};

/* The factor that one axis takes from each dimension. */
struct axis_factors {
    uint32_t of[MAX_DIMENSIONS];
};

bool machine_is_torus(const struct machine *machine) {
    return machine->dimension_count > 0 && dimension_is_on_grid(&machine->dimensions[0]);
}

static void insert_by_stride(struct coordinates *coordinates, struct coordinate coordinate) {
    coordinates_add(coordinates, coordinate);
    for (uint32_t i = coordinates->count;
         i > 1 && coordinates->at[i - 2].stride > coordinates->at[i - 1].stride; i--) {
        coordinates->at[i - 1] = coordinates->at[i - 2];
        coordinates->at[i - 2] = coordinate;
    }
}

struct coordinates placement_join(const struct coordinates *a, const struct coordinates *b) {
    struct coordinates both = *a;
    for (uint32_t i = 0; i < b->count; i++)
        insert_by_stride(&both, b->at[i]);
    return both;
}

void placement_split(const struct coordinates *group, uint32_t inner_size,
                     struct coordinates *inner, struct coordinates *outer) {
    struct coordinates in = {0}, out = {0};
    for (uint32_t i = 0; i < group->count; i++) {
        struct coordinate coordinate = group->at[i];
        uint32_t factor = (uint32_t)greatest_common_divisor(inner_size, coordinate.size);
        coordinates_add(&in, (struct coordinate){coordinate.stride, factor});
        coordinates_add(&out,
                        (struct coordinate){coordinate.stride * factor, coordinate.size / factor});
        inner_size /= factor;
    }
    assert(inner_size == 1);
    *inner = in;
    *outer = out;
}

static uint32_t unplaced(const struct mesh_axis *axis) {
    return axis->size / coordinates_size(&axis->coordinates);
}

static struct placer placer_begin(const struct machine *machine) {
    struct placer fresh = {.machine = machine};
    for (uint32_t d = 0; d < MAX_DIMENSIONS; d++)
        fresh.taken[d] = 1;
    return fresh;
}

/* The factor of a dimension that is still free. */
static uint32_t placer_room(const struct placer *placer, uint32_t dimension) {
    assert(placer->taken[dimension] > 0);
    return placer->machine->dimensions[dimension].coordinate.size / placer->taken[dimension];
}

static struct coordinate placer_next_coordinate(const struct placer *placer, uint32_t dimension,
                                                uint32_t factor) {
    uint32_t stride = placer->machine->dimensions[dimension].coordinate.stride;
    return (struct coordinate){stride * placer->taken[dimension], factor};
}

static void placer_take(struct placer *placer, struct mesh_axis *axis, uint32_t dimension,
                        uint32_t factor) {
    insert_by_stride(&axis->coordinates, placer_next_coordinate(placer, dimension, factor));
    placer->taken[dimension] *= factor;
}

static bool placer_is_ordered(const struct placer *placer, const struct mesh_axis *axis) {
    for (uint32_t i = 0; i < placer->count; i++)
        if (placer->order[i] == axis)
            return true;
    return false;
}

/* In order of importance: the chips on whole torus axes, the number of those axes, the chips on
 * axes that no heavier traffic crosses, the axes used, and compactness. */
enum {
    MERIT_TERMS = 5
};

static void rate_share(const struct placer *placer, const struct axis_factors *share,
                       int64_t merit[MERIT_TERMS]) {
    int64_t whole_chips = 1, whole_axes = 0, unshared_chips = 1, axes = 0, span = 0;
    for (uint32_t d = 0; d < placer->machine->dimension_count; d++) {
        uint32_t factor = share->of[d];
        bool whole = factor == placer->machine->dimensions[d].coordinate.size;
        whole_chips *= whole ? factor : 1;
        whole_axes += whole;
        unshared_chips *= placer->taken[d] == 1 ? factor : 1;
        axes += factor > 1;
        span += factor;
    }
    const int64_t terms[MERIT_TERMS] = {whole_chips, whole_axes, unshared_chips, axes, -span};
    memcpy(merit, terms, sizeof terms);
}

struct share_search {
    struct axis_factors trial, best;
    int64_t best_merit[MERIT_TERMS];
};

static void keep_if_better(const struct placer *placer, struct share_search *search) {
    int64_t merit[MERIT_TERMS];
    rate_share(placer, &search->trial, merit);
    uint32_t term = 0;
    while (term + 1 < MERIT_TERMS && merit[term] == search->best_merit[term])
        term++;
    if (merit[term] > search->best_merit[term]) {
        search->best = search->trial;
        memcpy(search->best_merit, merit, sizeof merit);
    }
}

static void try_shares(const struct placer *placer, struct share_search *search, uint32_t dimension,
                       uint32_t size) {
    if (dimension == placer->machine->dimension_count) {
        if (size == 1)
            keep_if_better(placer, search);
        return;
    }
    uint32_t most = (uint32_t)greatest_common_divisor(size, placer_room(placer, dimension));
    for (uint32_t factor = most; factor > 0; factor--) {
        if (most % factor != 0)
            continue;
        search->trial.of[dimension] = factor;
        try_shares(placer, search, dimension + 1, size / factor);
    }
}

/* The lightest axes choose first, and the heaviest of those that get any come innermost. */
static void share_slices(struct placer *placer, uint32_t dimension) {
    uint32_t factors[MAX_MESH_AXES] = {0}, left = placer_room(placer, dimension);
    for (int marked = 1; marked >= 0; marked--) {
        for (uint32_t i = placer->count; i-- > 0;) {
            if (placer->order[i]->spans_slices != marked)
                continue;
            factors[i] = (uint32_t)greatest_common_divisor(unplaced(placer->order[i]), left);
            left /= factors[i];
        }
    }
    for (uint32_t i = 0; i < placer->count; i++)
        placer_take(placer, placer->order[i], dimension, factors[i]);
}

static void place_on_torus(struct placer *placer) {
    const struct machine *machine = placer->machine;
    for (uint32_t d = 0; d < machine->dimension_count; d++)
        if (!dimension_is_on_grid(&machine->dimensions[d]))
            share_slices(placer, d);
    for (uint32_t i = 0; i < placer->count; i++) {
        struct share_search search = {0};
        try_shares(placer, &search, 0, unplaced(placer->order[i]));
        for (uint32_t d = 0; d < machine->dimension_count; d++)
            placer_take(placer, placer->order[i], d, search.best.of[d]);
    }
}

/* Nodes and leaves need not divide an axis, so the free chips are taken as runs of ids. */
static void place_nested(struct placer *placer) {
    struct coordinates used = {0}, unused = {0};
    for (uint32_t i = 0; i < placer->count; i++)
        used = placement_join(&used, &placer->order[i]->coordinates);
    uint32_t stride = 1;
    for (uint32_t i = 0; i < used.count; i++) {
        coordinates_add(&unused, (struct coordinate){stride, used.at[i].stride / stride});
        stride = coordinate_end(used.at[i]);
    }
    coordinates_add(&unused, (struct coordinate){stride, placer->machine->chips / stride});

    for (uint32_t i = 0; i < placer->count; i++) {
        struct mesh_axis *axis = placer->order[i];
        struct coordinates inner;
        placement_split(&unused, unplaced(axis), &inner, &unused);
        axis->coordinates = placement_join(&axis->coordinates, &inner);
    }
}

static bool find_dimension(const struct machine *machine, const char *name, size_t *dimension,
                           struct error *err) {
    const char *names[MAX_DIMENSIONS];
    for (uint32_t d = 0; d < machine->dimension_count; d++)
        names[d] = machine->dimensions[d].name;
    if (machine->dimension_count == 0)
        return FAIL_INPUT(err, "one chip has no dimension '%s'", name);
    return find_name("dimension", name, names, machine->dimension_count, dimension, err);
}

/* `part` is "x" or "x:2". */
static bool read_part(struct placer *placer, struct arena *arena, struct mesh_axis *axis,
                      const char *part, struct error *err) {
    size_t name_length = strcspn(part, ":"), index = 0;
    const char *name = arena_trim(arena, part, name_length);
    if (!find_dimension(placer->machine, name, &index, err))
        return false;
    uint32_t dimension = (uint32_t)index, left = placer_room(placer, dimension);
    uint64_t factor = left;
    if (part[name_length] && !parse_whole(part + name_length + 1, UNIT_COUNT, &factor, err))
        return false;
    if (factor == 0 || left % factor != 0)
        return FAIL_INPUT(err, "'%s' does not divide the %u that are left of %s", part, left, name);
    if (placer->machine->chips %
            coordinate_end(placer_next_coordinate(placer, dimension, (uint32_t)factor)) !=
        0)
        return FAIL_INPUT(err, "%u chips fill '%s' unevenly; give %s without dimensions",
                          placer->machine->chips, part, axis->name);
    placer_take(placer, axis, dimension, (uint32_t)factor);
    return true;
}

static bool read_dimensions(struct placer *placer, struct arena *arena, struct mesh_axis *axis,
                            const char *text, struct error *err) {
    size_t count = 0;
    const char **parts = arena_split(arena, text, "+*", &count);
    if (count == 0)
        return FAIL_INPUT(err, "give dimensions after '%s=', or leave out the '='", axis->name);
    for (size_t i = 0; i < count; i++)
        if (!read_part(placer, arena, axis, parts[i], err))
            return false;
    if (coordinates_size(&axis->coordinates) != axis->size)
        return FAIL_INPUT(err, "%s is %u, but '%s' holds %u chips; take part of a dimension as x:2",
                          axis->name, axis->size, text, coordinates_size(&axis->coordinates));
    return true;
}

static bool read_entries(struct placer *placer, struct arena *arena, struct mesh_axis *axes,
                         uint32_t count, const char *override, struct error *err) {
    const char *names[MAX_MESH_AXES];
    for (uint32_t i = 0; i < count; i++)
        names[i] = axes[i].name;
    size_t entry_count = 0;
    const char **entries = arena_split(arena, override, ", ", &entry_count);
    for (size_t i = 0; i < entry_count; i++) {
        size_t name_length = strcspn(entries[i], "="), index = 0;
        const char *name = arena_trim(arena, entries[i], name_length);
        if (!find_name("axis", name, names, count, &index, err))
            return false;
        if (placer_is_ordered(placer, &axes[index]))
            return FAIL_INPUT(err, "%s is listed twice", name);
        placer->order[placer->count++] = &axes[index];
        if (entries[i][name_length] &&
            !read_dimensions(placer, arena, &axes[index], entries[i] + name_length + 1, err))
            return false;
    }
    return true;
}

/* Replicas take the sites, since they exchange the least and can hide it; then pipeline stages. */
static void share_sites(struct placer *placer) {
    static const char *const takers[] = {"dp", "pp"};
    uint32_t sites = placer->machine->dimension_count - 1, left = placer_room(placer, sites);
    struct mesh_axis *axes[COUNT_OF(takers)] = {0};
    uint32_t factors[COUNT_OF(takers)];
    for (size_t t = 0; t < COUNT_OF(takers); t++) {
        for (uint32_t i = 0; i < placer->count; i++)
            axes[t] = same_text(placer->order[i]->name, takers[t]) ? placer->order[i] : axes[t];
        factors[t] = axes[t] ? (uint32_t)greatest_common_divisor(unplaced(axes[t]), left) : 1;
        left /= factors[t];
    }
    for (size_t t = COUNT_OF(takers); t-- > 0;)
        if (factors[t] > 1)
            placer_take(placer, axes[t], sites, factors[t]);
}

bool placement_assign(const struct machine *machine, struct mesh_axis *axes, uint32_t count,
                      const char *override, struct error *err) {
    assert(count <= MAX_MESH_AXES);
    struct placer placer = placer_begin(machine);
    for (uint32_t i = 0; i < count; i++)
        axes[i].coordinates = (struct coordinates){0};

    struct arena arena = {0};
    bool understood = !override || read_entries(&placer, &arena, axes, count, override, err);
    arena_free(&arena);
    if (!understood)
        return FAIL_WITHIN(err, "--placement %s", override);

    for (uint32_t i = 0; i < count; i++)
        if (!placer_is_ordered(&placer, &axes[i]))
            placer.order[placer.count++] = &axes[i];
    if (machine->sites > 1 && !override)
        share_sites(&placer);
    if (machine_is_torus(machine))
        place_on_torus(&placer);
    else
        place_nested(&placer);
    return true;
}

/* Add "=x+y:2" for the axis. False if it does not continue the dimensions evenly from `taken`. */
static bool describe_dimensions(struct placer *placer, const struct mesh_axis *axis,
                                struct text *text) {
    const struct machine *machine = placer->machine;
    struct mesh_axis spelled = {.size = axis->size};
    for (uint32_t d = 0; d < machine->dimension_count; d++) {
        struct coordinate whole = machine->dimensions[d].coordinate;
        uint32_t start = placer_next_coordinate(placer, d, 1).stride, end = start;
        for (uint32_t i = 0; i < axis->coordinates.count; i++) {
            struct coordinate coordinate = axis->coordinates.at[i];
            if (coordinate.stride <= end && end < coordinate_end(coordinate))
                end = min_u32(coordinate_end(coordinate), coordinate_end(whole));
        }
        if (end == start)
            continue;
        if (end % start != 0 || coordinate_end(whole) % end != 0 || machine->chips % end != 0)
            return false;
        text_printf(text, "%c%s", spelled.coordinates.count ? '+' : '=',
                    machine->dimensions[d].name);
        if (end / start != whole.size)
            text_printf(text, ":%u", end / start);
        placer_take(placer, &spelled, d, end / start);
    }
    return coordinates_size(&spelled.coordinates) == axis->size;
}

/* The axis to describe next: one that can be spelled out, else the innermost. */
static uint32_t next_to_describe(const struct placer *placer, const struct mesh_axis *axes,
                                 uint32_t count, const bool *done) {
    uint32_t next = count;
    for (uint32_t i = 0; i < count; i++) {
        if (done[i] || axes[i].size == 1)
            continue;
        struct placer trial = *placer;
        struct text scratch = {0};
        bool even = describe_dimensions(&trial, &axes[i], &scratch);
        text_free(&scratch);
        if (even)
            return i;
        if (next == count || axes[i].coordinates.at[0].stride < axes[next].coordinates.at[0].stride)
            next = i;
    }
    return next;
}

void placement_describe(const struct machine *machine, const struct mesh_axis *axes, uint32_t count,
                        struct text *text) {
    struct placer placer = placer_begin(machine);
    bool done[MAX_MESH_AXES] = {false};
    const char *separator = "";
    for (uint32_t i; (i = next_to_describe(&placer, axes, count, done)) < count; done[i] = true) {
        text_printf(text, "%s%s", separator, axes[i].name);
        separator = ",";
        size_t bare_length = text->length;
        struct placer trial = placer;
        if (describe_dimensions(&trial, &axes[i], text))
            placer = trial;
        else
            text_truncate(text, bare_length);
    }
}
