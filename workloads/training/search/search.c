#include "workloads/training/search/search.h"

#include "hardware/system.h"
#include "workloads/training/search/estimate.h"
#include "workloads/training/search/listing.h"

#include <math.h>
#include <stdlib.h>

/* The share of the step that a layout must save for each tenfold number of transfers, so that near
 * ties go to the simpler one. */
#define SIMPLICITY_WORTH 0.005

enum {
    MAX_CANDIDATES = 2 * 1000 * 1000,
    AMPLE_TOKENS = 1 << 17, /* of a micro-batch on one chip: more are no faster for each */
};

struct cached_object {
    uint32_t first, second, third;
    const void *object;
};

/* Few enough to look through. */
typedef LIST_OF(struct cached_object) search_cache;

/* NULL is there until the caller fills it. The slot is good until the next call. */
static const void **cache_slot(search_cache *cache, uint32_t first, uint32_t second,
                               uint32_t third) {
    for (size_t i = cache->count; i-- > 0;) {
        struct cached_object *entry = &cache->at[i];
        if (entry->first == first && entry->second == second && entry->third == third)
            return &entry->object;
    }
    LIST_ADD(*cache, ((struct cached_object){first, second, third}));
    return &cache->at[cache->count - 1].object;
}

struct placed_mesh {
    bool placed;
    struct mesh mesh;
    struct transfer_bounds bounds;
};

struct sharding {
    struct layout layout;
    size_t number;
    double floor_s; /* of a step, with ample micro-batches and no bubble; 0 if not known */
};

/* A walk over the valid layouts, one sharding at a time. */
struct layout_search {
    const struct machine *machine;
    const struct layout_lister *lister;
    struct arena arena;
    search_cache partitions;
    struct error refusal; /* of the last layout that was passed over */
    bool any_valid;

    /* Called with each candidate in hand, but for those whose floor reaches `best`. */
    void (*visit)(struct layout_search *search);
    double best;
    void *context;

    /* Of the sharding in hand. */
    struct sharding sharding;
    struct arena sharding_arena;
    const struct layer_graph *graphs;
    search_cache layers, meshes, floors;
    layout_list pipelines, replications;

    /* Of the layout in hand. */
    struct candidate candidate;
    struct step_work work;
    const struct placed_mesh *placed; /* if it fits */
};

static void take_sharding(struct layout_search *search, struct sharding sharding) {
    arena_clear(&search->sharding_arena);
    search->layers.count = search->meshes.count = search->floors.count = 0;
    search->sharding = sharding;
    struct layout layout = layout_on_stack(sharding.layout, &search->work.job->stack);
    search->graphs = training_graphs(&search->sharding_arena, search->work.job, &layout);
}

static void take_layout(struct layout_search *search, struct layout taken) {
    const struct layout *layout = &search->candidate.layout;
    struct step_work *work = &search->work;
    search->candidate.layout = taken;
    work_size_groups(work);
    const void **partition =
        cache_slot(&search->partitions, layout->pp, layout->vpp, layout->schedule);
    if (!*partition)
        *partition = layout_partition(&search->arena, work->job, layout);
    work->partition = *partition;
    double share = layout_recomputed_share(layout, work->partition);
    const void **layers = cache_slot(&search->layers, layout->micro_batch, layout->recompute,
                                     share < 1 ? work->partition->most_layers : 0);
    if (!*layers)
        *layers = layers_work(&search->sharding_arena, search->graphs, work->job, work->chip,
                              layout, share);
    work->layers = *layers;
}

static const struct placed_mesh *place(struct layout_search *search) {
    const struct layout *layout = &search->candidate.layout;
    const void **slot = cache_slot(&search->meshes, layout->pp, layout->fsdp, 0);
    if (!*slot) {
        struct placed_mesh *made = arena_allocate(&search->sharding_arena, 1, sizeof *made);
        made->placed =
            mesh_place(&made->mesh, search->work.job, search->machine, layout, &search->refusal);
        if (made->placed)
            transfer_bounds_find(&made->bounds, &made->mesh);
        *slot = made;
    }
    return *slot;
}

/* Of a step with this sharding and micro-batch, if no chip were ever idle. With no pipeline and no
 * FSDP, the groups within a layer lie as close together as they can. */
static double busy_floor_s(struct layout_search *search, uint32_t micro_batch) {
    const void **slot = cache_slot(&search->floors, micro_batch, 0, 0);
    if (!*slot) {
        struct layout layout = layout_on_stack(search->sharding.layout, &search->work.job->stack);
        layout.schedule = search->sharding.layout.schedule; /* which may hide dispatches */
        layout.micro_batch = micro_batch;
        if (layout.recompute == RECOMPUTE_AUTO || layout.recomputed_layers > 0)
            layout.recompute = RECOMPUTE_NONE;
        layout.recomputed_layers = 0;
        take_layout(search, layout);
        const struct placed_mesh *placed = place(search);
        double floor_s =
            placed->placed ? layers_floor_s(&search->work, &placed->mesh, &placed->bounds) : 0;
        floor_s *= (double)search->work.job->batch / micro_batch / layout.dp;
        *slot = arena_copy(&search->sharding_arena, &floor_s, 1, sizeof floor_s);
    }
    return *(const double *)*slot;
}

/* Every schedule but the two that split the backward pass has the whole bubble. */
static bool is_hopeless(struct layout_search *search, const struct layout *layout) {
    if (isinf(search->best) || search->sharding.floor_s == 0)
        return false;
    double passes = (double)layout_micro_batches(layout, search->work.job) * layout->vpp;
    double stretch =
        pipeline_schedules[layout->schedule].splits_backward ? 1 : 1 + (layout->pp - 1) / passes;
    return search->sharding.floor_s * stretch >= search->best ||
           busy_floor_s(search, layout->micro_batch) * stretch >= search->best;
}

static void weigh(struct layout_search *search, struct layout layout, enum recompute least) {
    bool is_open = layout.recompute == RECOMPUTE_AUTO;
    bool can_recompute = is_open && search->work.job->model->kind == MODEL_TRANSFORMER;
    for (layout.recompute = is_open ? least : layout.recompute;; layout.recompute++) {
        take_layout(search, layout);
        search->candidate.footprint = work_footprint(&search->work);
        /* Once some layout leaves room, it no longer matters which is the smallest. */
        bool in_vain = isfinite(search->best) && search->candidate.footprint.state_fills_room;
        if (search->candidate.footprint.leaves_room || in_vain || !can_recompute ||
            layout.recompute == RECOMPUTE_FULL)
            return;
    }
}

/* Visits the layout in hand, unless it has to be refused. */
static bool offer_layout(struct layout_search *search) {
    struct candidate *candidate = &search->candidate;
    if (isfinite(search->best) && !candidate->footprint.leaves_room)
        return true;
    if (!work_check_size(&search->work, &search->refusal))
        return false;
    if (candidate->footprint.fits || search->work.job->placement) {
        search->placed = place(search);
        if (!search->placed->placed)
            return false;
    }
    candidate->bound_s =
        candidate->footprint.fits
            ? step_bound_s(&search->work, &search->placed->mesh, &search->placed->bounds)
            : 0;
    search->visit(search);
    return true;
}

/* A larger micro-batch needs more memory, unless with interleaving it shortens the first wave. */
static void walk_micro_batches(struct layout_search *search, struct layout layout,
                               const struct layout *run, size_t count) {
    enum recompute least = RECOMPUTE_NONE;
    for (size_t i = 0; i < count; i++) {
        layout.micro_batch = run[i].micro_batch;
        if (is_hopeless(search, &layout))
            continue;
        weigh(search, layout, least);
        bool offered = offer_layout(search);
        const struct training_footprint *footprint = &search->candidate.footprint;
        if (offered && !footprint->fits && (layout.vpp == 1 || footprint->state_fills_room))
            return;
        least = layout.vpp == 1 ? search->candidate.layout.recompute : RECOMPUTE_NONE;
    }
}

static void walk_sharding(struct layout_search *search, struct sharding sharding) {
    const layout_list *pipelines = &search->pipelines;
    list_pipelines(search->lister, sharding.layout, &search->pipelines);
    if (pipelines->count > 0)
        take_sharding(search, sharding);
    search->any_valid |= pipelines->count > 0;
    for (size_t first = 0, end = 0; first < pipelines->count; first = end) {
        const struct layout *run = &pipelines->at[first];
        bool has_hope = false;
        for (; end < pipelines->count && pipelines->at[end].pp == run->pp &&
               pipelines->at[end].vpp == run->vpp;
             end++)
            has_hope = has_hope || !is_hopeless(search, &pipelines->at[end]);
        if (!has_hope)
            continue;
        list_replications(search->lister, *run, &search->replications);
        for (size_t i = 0; i < search->replications.count; i++)
            walk_micro_batches(search, search->replications.at[i], run, end - first);
    }
}

static struct sharding *search_begin(struct layout_search *search, const struct training_job *job,
                                     const struct machine *machine, const struct layout *given,
                                     size_t *count) {
    *search = (struct layout_search){
        .machine = machine,
        .best = INFINITY,
        .work = {.job = job, .chip = &machine->system->chip, .layout = &search->candidate.layout}};
    search->lister = lister_new(&search->arena, job, machine->chips, given);
    layout_list layouts = {0};
    list_shardings(search->lister, &layouts);
    struct sharding *shardings = arena_allocate(&search->arena, layouts.count, sizeof *shardings);
    for (size_t i = 0; i < layouts.count; i++)
        shardings[i] = (struct sharding){layouts.at[i], i};
    *count = layouts.count;
    free(layouts.at);
    return shardings;
}

/* Says why nothing was visited. */
static void explain_search(const struct layout_search *search, const struct layout *given,
                           struct error *err) {
    if (search->any_valid)
        *err = search->refusal;
    else
        explain_refusal(search->work.job, search->machine->chips, given, err);
}

static void search_end(struct layout_search *search) {
    search_cache *caches[] = {&search->partitions, &search->layers, &search->meshes,
                              &search->floors};
    for (size_t i = 0; i < COUNT_OF(caches); i++)
        free(caches[i]->at);
    arena_free(&search->sharding_arena);
    free(search->pipelines.at);
    free(search->replications.at);
    arena_free(&search->arena);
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
        compare_numbers(y->etp, x->etp),
        compare_numbers(x->fsdp, y->fsdp),
        compare_numbers(y->micro_batch, x->micro_batch),
    };
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        if (orders[i] != 0)
            return orders[i];
    return 0;
}

struct gathering {
    LIST_OF(struct candidate) candidates;
    bool any_leaves_room;
};

static void gather(struct layout_search *search) {
    struct gathering *gathering = search->context;
    LIST_ADD(gathering->candidates, search->candidate);
    gathering->any_leaves_room |= search->candidate.footprint.leaves_room;
}

static size_t keep_and_sort(struct gathering *gathering) {
    struct candidate *all = gathering->candidates.at;
    size_t kept = 0;
    for (size_t i = 0; i < gathering->candidates.count; i++)
        if (!gathering->any_leaves_room || all[i].footprint.leaves_room || !all[i].footprint.fits)
            all[kept++] = all[i];
    qsort(all, kept, sizeof *all, compare_candidates);
    return kept;
}

struct candidate *training_candidates(const struct training_job *job, const struct machine *machine,
                                      const struct layout *given, size_t *count,
                                      struct error *err) {
    struct layout_search search;
    struct gathering gathering = {0};
    size_t sharding_count = 0;
    const struct sharding *shardings = search_begin(&search, job, machine, given, &sharding_count);
    search.visit = gather;
    search.context = &gathering;
    for (size_t i = 0; i < sharding_count && gathering.candidates.count < MAX_CANDIDATES; i++)
        walk_sharding(&search, shardings[i]);
    *count = 0;
    if (gathering.candidates.count >= MAX_CANDIDATES) {
        error_set(err, ERROR_INPUT,
                  "there are over %d layouts to choose from; give the degrees or --micro-batch",
                  MAX_CANDIDATES);
        free(gathering.candidates.at);
        gathering.candidates.at = NULL;
    } else if (gathering.candidates.at) {
        *count = keep_and_sort(&gathering);
    } else {
        explain_search(&search, given, err);
    }
    search_end(&search);
    return gathering.candidates.at;
}

double training_estimate_s(struct planner *planner, const struct training_job *job,
                           const struct machine *machine, const struct layout *layout) {
    struct mesh mesh;
    struct error ignored;
    if (!mesh_place(&mesh, job, machine, layout, &ignored))
        return INFINITY;
    struct arena arena = {0};
    struct step_work work = work_new(&arena, job, &machine->system->chip, layout);
    work.offloaded_bytes = work_footprint_offloaded(&work).offloaded_bytes;
    double estimate_s = step_estimate_s(&work, &mesh, planner);
    arena_free(&arena);
    return estimate_s;
}

struct choosing {
    struct planner *planner;
    struct candidate *choice;
    bool found;
};

/* Lower is better. Infinite for a candidate that leaves no room or cannot beat the best. */
static double score(const struct layout_search *search, struct planner *planner) {
    double handicap = 1 + SIMPLICITY_WORTH * log10(work_transfer_count(&search->work));
    if (!search->candidate.footprint.leaves_room ||
        search->candidate.bound_s * handicap >= search->best)
        return INFINITY;
    return step_estimate_s(&search->work, &search->placed->mesh, planner) * handicap;
}

static void keep_the_best(struct layout_search *search) {
    struct choosing *choosing = search->context;
    const struct candidate *own = &search->candidate;
    double own_score = score(search, choosing->planner);
    bool is_smallest =
        !choosing->found || own->footprint.total_bytes < choosing->choice->footprint.total_bytes;
    if (own_score < search->best || (isinf(search->best) && is_smallest))
        *choosing->choice = *own;
    search->best = fmin(search->best, own_score);
    choosing->found = true;
}

static int compare_floors(const void *left, const void *right) {
    const struct sharding *a = left, *b = right;
    int order = compare_numbers(a->floor_s, b->floor_s);
    return order != 0 ? order : compare_numbers((double)a->number, (double)b->number);
}

/* The likeliest shardings come first, so that their estimates rule out the rest. */
static void sort_by_floor(struct layout_search *search, struct sharding *shardings, size_t count) {
    const struct training_job *job = search->work.job;
    for (size_t i = 0; i < count; i++) {
        uint64_t ample = divide_up(AMPLE_TOKENS, job->seq_len / shardings[i].layout.cp);
        take_sharding(search, shardings[i]);
        shardings[i].floor_s = busy_floor_s(search, min_u32(job->batch, (uint32_t)ample));
    }
    qsort(shardings, count, sizeof *shardings, compare_floors);
}

static void try_offloading(const struct training_job *job, const struct chip *chip,
                           struct candidate *choice) {
    struct arena arena = {0};
    struct step_work work = work_new(&arena, job, chip, &choice->layout);
    choice->footprint = work_footprint_offloaded(&work);
    arena_free(&arena);
}

bool training_choose(const struct training_job *job, const struct machine *machine,
                     const struct layout *given, const struct search_watcher *watcher,
                     struct candidate *choice, struct error *err) {
    struct layout_search search;
    size_t count = 0;
    struct sharding *shardings = search_begin(&search, job, machine, given, &count);
    struct choosing choosing = {planner_new(machine, &search.arena), choice};
    search.visit = keep_the_best;
    search.context = &choosing;
    if (count > 1)
        sort_by_floor(&search, shardings, count);
    bool going = true;
    for (size_t i = 0; going && i < count && !(shardings[i].floor_s >= search.best); i++) {
        walk_sharding(&search, shardings[i]);
        going =
            !watcher || watcher->progress(watcher->context, (double)(i + 1) / (double)count, err);
    }
    if (going && !choosing.found)
        explain_search(&search, given, err);
    else if (going && !choice->footprint.fits)
        try_offloading(job, &machine->system->chip, choice);
    search_end(&search);
    return going && choosing.found;
}
