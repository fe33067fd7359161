#include "workloads/training/search/search.h"

#include "base/numbering.h"
#include "hardware/system.h"
#include "workloads/training/search/estimate.h"
#include "workloads/training/search/listing.h"

#include <math.h>
#include <stdlib.h>

/* The share of the step that a layout must save for each tenfold number of transfers, so that near
 * ties go to the simpler one. */
#define SIMPLICITY_WORTH 0.005

enum {
    CANDIDATES_PER_REPORT = 64
};

/* Objects that live in its arena, by key. */
struct search_cache {
    struct arena arena;
    struct numbering keys;
    LIST_OF(const void *) objects;
};

/* NULL is there until the caller fills it. */
static const void **cache_slot(struct search_cache *cache, uint32_t first, uint32_t second) {
    const uint32_t key[] = {first, second};
    uint32_t number = numbering_add(&cache->keys, key, sizeof key);
    if (number == cache->objects.count)
        LIST_ADD(cache->objects, NULL);
    return &cache->objects.at[number];
}

static void cache_clear(struct search_cache *cache) {
    arena_free(&cache->arena);
    free(cache->objects.at);
    numbering_free(&cache->keys);
    *cache = (struct search_cache){0};
}

/* A walk over the valid layouts, in which neighbours mostly share their layers and their mesh. */
struct layout_search {
    const struct machine *machine;
    struct layout *layouts;
    size_t count, next;
    struct search_cache layers, partitions;
    const struct layer_graph *graphs; /* which live with `layers` */
    struct error refusal;             /* of the last layout that was passed over */

    /* At the layout in hand. */
    struct candidate candidate;
    struct step_work work;
    struct mesh mesh;
    struct transfer_bounds bounds;
    bool listed; /* it is a candidate */
    bool placed, mesh_is_stale;
};

static bool search_begin(struct layout_search *search, const struct training_job *job,
                         const struct machine *machine, const struct layout *given,
                         struct error *err) {
    *search = (struct layout_search){.machine = machine,
                                     .work = {.job = job, .layout = &search->candidate.layout}};
    search->layouts = valid_layouts(job, machine->chips, given, &search->count);
    if (search->count == 0) {
        explain_refusal(job, machine->chips, given, err);
        return false;
    }
    if (search->count < MAX_LAYOUTS)
        return true;
    free(search->layouts);
    return FAIL_INPUT(err,
                      "there are over %d layouts to choose from; give the degrees or --micro-batch",
                      MAX_LAYOUTS);
}

static void search_end(struct layout_search *search) {
    cache_clear(&search->layers);
    cache_clear(&search->partitions);
    free(search->layouts);
}

static void weigh(struct layout_search *search) {
    const struct layout *layout = &search->candidate.layout;
    const struct chip *chip = &search->machine->system->chip;
    const struct training_job *job = search->work.job;
    const void **layers = cache_slot(&search->layers, layout->micro_batch, layout->recompute);
    const void **partition = cache_slot(&search->partitions, layout->pp, layout->vpp);
    if (!*layers)
        *layers = layers_work(&search->layers.arena, search->graphs, job, chip, layout);
    if (!*partition)
        *partition =
            partition_layers(&search->partitions.arena, job->model, layout->pp, layout->vpp);
    search->work.layers = *layers;
    search->work.partition = *partition;
    search->candidate.footprint = work_footprint(&search->work, chip);
}

static void recompute_until_it_fits(struct layout_search *search, enum recompute least) {
    struct candidate *candidate = &search->candidate;
    bool can_recompute = search->work.job->model->kind == MODEL_TRANSFORMER;
    for (candidate->layout.recompute = least;; candidate->layout.recompute++) {
        weigh(search);
        if (candidate->footprint.fits || !can_recompute ||
            candidate->layout.recompute == RECOMPUTE_FULL)
            return;
    }
}

/* False for a micro-batch that cannot fit because a smaller one did not. */
static bool move_to(struct layout_search *search, struct layout layout) {
    const struct layout last = search->candidate.layout;
    bool same_layers = layout.tp == last.tp && layout.cp == last.cp && layout.ep == last.ep;
    bool same_mesh = same_layers && layout.pp == last.pp && layout.fsdp == last.fsdp;
    /* Micro-batches come in rising order. With interleaving, a larger one can shorten the first
     * wave. */
    bool needs_more = same_mesh && layout.vpp == 1 && last.vpp == 1;
    if (needs_more && !search->candidate.footprint.fits && search->listed)
        return false;
    if (!same_layers) {
        cache_clear(&search->layers);
        search->graphs = training_graphs(&search->layers.arena, search->work.job, &layout);
    }
    search->mesh_is_stale |= !same_mesh;
    search->candidate.layout = layout;
    if (layout.recompute == RECOMPUTE_AUTO)
        recompute_until_it_fits(search, needs_more ? last.recompute : RECOMPUTE_NONE);
    else
        weigh(search);
    return true;
}

static bool place(struct layout_search *search) {
    if (search->mesh_is_stale) {
        search->placed = mesh_place(&search->mesh, search->work.job, search->machine,
                                    search->work.layout, &search->refusal);
        if (search->placed)
            transfer_bounds_find(&search->bounds, &search->mesh);
        search->mesh_is_stale = false;
    }
    return search->placed;
}

/* Move on to the next candidate; false after the last. */
static bool search_next(struct layout_search *search) {
    struct candidate *candidate = &search->candidate;
    while (search->next < search->count) {
        if (!move_to(search, search->layouts[search->next++]))
            continue;
        bool needs_mesh = candidate->footprint.fits || search->work.job->placement;
        search->listed = work_check_size(&search->work, &search->refusal);
        if (search->listed && needs_mesh)
            search->listed = place(search);
        if (!search->listed)
            continue;
        candidate->bound_s = candidate->footprint.fits
                                 ? step_bound_s(&search->work, &search->mesh, &search->bounds)
                                 : 0;
        return true;
    }
    return false;
}

static int compare_numbers(double a, double b) {
    return (a > b) - (a < b);
}

/* Ties go to the simpler layout, so that the order is the same with any qsort. */
static int compare_candidates(const void *left, const void *right) {
    const struct candidate *a = left, *b = right;
    const struct layout *x = &a->layout, *y = &b->layout;
    const int orders[] = {
        b->footprint.fits - a->footprint.fits,
        a->footprint.fits ? 0 : compare_numbers(a->footprint.total_bytes, b->footprint.total_bytes),
        compare_numbers(a->bound_s, b->bound_s),
        compare_numbers(x->pp, y->pp),
        compare_numbers(x->vpp, y->vpp),
        compare_numbers(x->tp, y->tp),
        compare_numbers(x->cp, y->cp),
        compare_numbers(x->ep, y->ep),
        compare_numbers(x->fsdp, y->fsdp),
        compare_numbers(y->micro_batch, x->micro_batch),
    };
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        if (orders[i] != 0)
            return orders[i];
    return 0;
}

struct candidate *training_candidates(const struct training_job *job, const struct machine *machine,
                                      const struct layout *given, size_t *count,
                                      struct error *err) {
    struct layout_search search;
    LIST_OF(struct candidate) candidates = {0};
    *count = 0;
    if (!search_begin(&search, job, machine, given, err))
        return NULL;
    while (search_next(&search))
        LIST_ADD(candidates, search.candidate);
    *count = candidates.count;
    if (candidates.at)
        qsort(candidates.at, candidates.count, sizeof *candidates.at, compare_candidates);
    else
        *err = search.refusal;
    search_end(&search);
    return candidates.at;
}

double training_estimate_s(struct planner *planner, const struct training_job *job,
                           const struct machine *machine, const struct layout *layout) {
    struct mesh mesh;
    struct error ignored;
    if (!mesh_place(&mesh, job, machine, layout, &ignored))
        return INFINITY;
    struct arena arena = {0};
    struct step_work work = work_new(&arena, job, &machine->system->chip, layout);
    double estimate_s = step_estimate_s(&work, &mesh, planner);
    arena_free(&arena);
    return estimate_s;
}

/* Lower is better. Infinite for a candidate that does not fit or cannot beat `best`. */
static double score(const struct layout_search *search, struct planner *planner, double best) {
    double handicap = 1 + SIMPLICITY_WORTH * log10(work_transfer_count(&search->work));
    if (!search->candidate.footprint.fits || search->candidate.bound_s * handicap >= best)
        return INFINITY;
    return step_estimate_s(&search->work, &search->mesh, planner) * handicap;
}

static bool find_best(struct layout_search *search, struct planner *planner,
                      const struct search_watcher *watcher, struct candidate *choice,
                      struct error *err) {
    double best = INFINITY;
    size_t seen = 0;
    while (search_next(search)) {
        double own = score(search, planner, best);
        bool none_scored = isinf(best);
        if (seen == 0 || own < best ||
            (none_scored && compare_candidates(&search->candidate, choice) < 0))
            *choice = search->candidate;
        best = fmin(best, own);
        if (++seen % CANDIDATES_PER_REPORT == 0 && watcher &&
            !watcher->progress(watcher->context, (double)search->next / (double)search->count, err))
            return false;
    }
    if (seen == 0)
        *err = search->refusal;
    return seen > 0;
}

static void try_offloading(const struct training_job *job, const struct chip *chip,
                           struct candidate *choice) {
    struct arena arena = {0};
    struct step_work work = work_new(&arena, job, chip, &choice->layout);
    choice->footprint = work_footprint_offloaded(&work, chip);
    arena_free(&arena);
}

bool training_choose(const struct training_job *job, const struct machine *machine,
                     const struct layout *given, const struct search_watcher *watcher,
                     struct candidate *choice, struct error *err) {
    struct layout_search search;
    if (!search_begin(&search, job, machine, given, err))
        return false;
    struct arena arena = {0};
    bool found = find_best(&search, planner_new(machine, &arena), watcher, choice, err);
    if (found && !choice->footprint.fits)
        try_offloading(job, &machine->system->chip, choice);
    arena_free(&arena);
    search_end(&search);
    return found;
}
