#include "workloads/training/search/search.h"

#include "hardware/system.h"
#include "workloads/training/search/bound.h"
#include "workloads/training/search/estimate.h"
#include "workloads/training/search/listing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The share of the step that a layout must save for each tenfold number of transfers, and for each
 * unusual setting, so that near ties go to the simpler one. */
#define SIMPLICITY_WORTH 0.005

enum {
    MAX_CANDIDATES = 2 * 1000 * 1000,
    AMPLE_TOKENS = 1 << 17, /* of a micro-batch on one chip: more are no faster for each */
    PLACED_ANEW = 12,       /* the best candidates, which are tried in every order of their axes */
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

    struct planner *planner;
    struct search_reach reach;
    candidate_list *list; /* of those that leave room */
    double bar_s;         /* no layout whose bound reaches it is wanted */
    struct candidate smallest;

    /* Of the sharding in hand. */
    struct sharding sharding;
    struct arena sharding_arena;
    const struct layer_graph *graphs;
    search_cache layers, meshes, floors;
    layout_list pipelines, replications;

    /* Of the layout in hand. */
    struct candidate candidate;
    struct step_work work;
    bool chooses_layers; /* to recompute */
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
                                     share < 1 ? work->partition->most_layers * (MAX_LAYERS + 1) +
                                                     layout->recomputed_layers
                                               : 0);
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
    if (isinf(search->bar_s) || search->sharding.floor_s == 0)
        return false;
    double passes = (double)layout_micro_batches(layout, search->work.job) * layout->vpp;
    double stretch =
        pipeline_schedules[layout->schedule].splits_backward ? 1 : 1 + (layout->pp - 1) / passes;
    return search->sharding.floor_s * stretch >= search->bar_s ||
           busy_floor_s(search, layout->micro_batch) * stretch >= search->bar_s;
}

static void weigh(struct layout_search *search, struct layout layout) {
    take_layout(search, layout);
    search->candidate.footprint = work_footprint(&search->work);
}

/* More recomputation is never faster. */
static void weigh_least_recomputation(struct layout_search *search, struct layout layout,
                                      enum recompute least) {
    const struct training_footprint *footprint = &search->candidate.footprint;
    bool is_open = layout.recompute == RECOMPUTE_AUTO;
    bool can_recompute = is_open && search->work.job->model->kind == MODEL_TRANSFORMER;
    for (layout.recompute = is_open ? least : layout.recompute;; layout.recompute++) {
        weigh(search, layout);
        /* Once some layout leaves room, it no longer matters which is the smallest. */
        bool in_vain = isfinite(search->bar_s) && footprint->state_fills_room;
        if (footprint->leaves_room || in_vain || !can_recompute ||
            layout.recompute == RECOMPUTE_FULL)
            return;
    }
}

static double mean_compute_s(const struct step_work *work) {
    double sum_s = 0, own_s = 0;
    for (uint32_t stage = 0; stage < work->layout->pp; stage++) {
        if (!work->partition->stages[stage].like_previous)
            own_s = work_compute_s(work, stage);
        sum_s += own_s;
    }
    return sum_s / work->layout->pp;
}

static double handicap_of(const struct step_work *work) {
    const struct layout *layout = work->layout;
    int unusual = (layout->axis_order > 0) + (layout->recomputed_layers > 0) +
                  (layout->schedule != SCHEDULE_1F1B);
    return 1 + SIMPLICITY_WORTH * (log10(work_transfer_count(work)) + unusual);
}

/* Lists the layout in hand, which leaves room, unless its bound rules it out. */
static void consider(struct layout_search *search, const struct placed_mesh *placed) {
    struct candidate *candidate = &search->candidate;
    candidate->bound_s = step_bound_s(&search->work, &placed->mesh, &placed->bounds);
    if (candidate->bound_s >= search->bar_s)
        return;
    candidate->estimate_s =
        fmax(step_estimate_s(&search->work, &placed->mesh, search->planner), candidate->bound_s);
    candidate->compute_s = mean_compute_s(&search->work);
    candidate->transfers = work_transfer_count(&search->work);
    candidate->handicap = handicap_of(&search->work);
    LIST_ADD(*search->list, *candidate);
    search->bar_s = fmin(
        search->bar_s, fmax(candidate->estimate_s * search->reach.slack, search->reach.ceiling_s));
}

/* False if the layout in hand has to be refused. */
static bool offer_layout(struct layout_search *search) {
    const struct candidate *candidate = &search->candidate;
    if (isfinite(search->bar_s) && !candidate->footprint.leaves_room)
        return true;
    if (!work_check_size(&search->work, &search->refusal))
        return false;
    if ((candidate->footprint.fits || search->work.job->placement) && !place(search)->placed)
        return false;
    if (candidate->footprint.leaves_room)
        consider(search, place(search));
    else if (search->smallest.footprint.total_bytes == 0 ||
             candidate->footprint.total_bytes < search->smallest.footprint.total_bytes)
        search->smallest = *candidate;
    return true;
}

/* The layout in hand leaves room by recomputing something in every layer. This offers it with the
 * fewest layers recomputed in full that do as well. */
static void offer_fewer_layers(struct layout_search *search) {
    struct candidate whole = search->candidate;
    struct layout layout = whole.layout;
    const struct placed_mesh *placed = place(search);
    uint32_t all = search->work.partition->most_layers;
    double room_bytes[2], bound_s[2];
    for (int is_full = 0; is_full < 2; is_full++) {
        layout.recompute = is_full ? RECOMPUTE_FULL : RECOMPUTE_NONE;
        weigh(search, layout);
        room_bytes[is_full] = search->candidate.footprint.room_bytes;
        bound_s[is_full] = step_bound_s(&search->work, &placed->mesh, &placed->bounds);
        if (bound_s[0] >= search->bar_s) {
            search->candidate = whole;
            return;
        }
    }
    /* Both are about linear in the layers. */
    double share = fmin(fmax(room_bytes[0] / (room_bytes[0] - room_bytes[1]), 0), 1);
    bool has_hope = bound_s[0] + share * (bound_s[1] - bound_s[0]) < search->bar_s;
    for (layout.recomputed_layers = (uint32_t)fmax(ceil(share * all), 1);
         has_hope && layout.recomputed_layers < all; layout.recomputed_layers++) {
        weigh(search, layout);
        if (search->candidate.footprint.leaves_room) {
            consider(search, placed);
            break;
        }
    }
    search->candidate = whole;
}

/* A larger micro-batch needs more memory, unless with interleaving it shortens the first wave. */
static void walk_micro_batches(struct layout_search *search, struct layout layout,
                               const struct layout *run, size_t count) {
    enum recompute least = RECOMPUTE_NONE;
    for (size_t i = 0; i < count; i++) {
        layout.micro_batch = run[i].micro_batch;
        if (is_hopeless(search, &layout))
            continue;
        weigh_least_recomputation(search, layout, least);
        bool offered = offer_layout(search);
        const struct training_footprint *footprint = &search->candidate.footprint;
        if (offered && search->chooses_layers && footprint->leaves_room &&
            search->candidate.layout.recompute != RECOMPUTE_NONE)
            offer_fewer_layers(search);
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
        .bar_s = INFINITY,
        .chooses_layers = job->stack.recomputes_some_layers && !layout_has_degrees(given) &&
                          given->micro_batch == 0 && given->recompute == RECOMPUTE_AUTO,
        .work = {.job = job, .chip = &machine->system->chip, .layout = &search->candidate.layout}};
    search->lister = lister_new(&search->arena, job, machine->chips, given);
    search->planner = planner_new(machine, &search->arena);
    layout_list layouts = {0};
    list_shardings(search->lister, &layouts);
    struct sharding *shardings = arena_allocate(&search->arena, layouts.count, sizeof *shardings);
    for (size_t i = 0; i < layouts.count; i++)
        shardings[i] = (struct sharding){layouts.at[i], i};
    *count = layouts.count;
    free(layouts.at);
    return shardings;
}

/* Says why there is no candidate. */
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
        compare_numbers(a->estimate_s, b->estimate_s),
        compare_numbers(x->pp, y->pp),
        compare_numbers(x->vpp, y->vpp),
        compare_numbers(x->tp, y->tp),
        compare_numbers(x->cp, y->cp),
        compare_numbers(x->ep, y->ep),
        compare_numbers(y->etp, x->etp),
        compare_numbers(x->fsdp, y->fsdp),
        compare_numbers(y->micro_batch, x->micro_batch),
        compare_numbers(x->schedule, y->schedule),
        compare_numbers(x->recomputed_layers, y->recomputed_layers),
        compare_numbers(x->axis_order, y->axis_order),
    };
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        if (orders[i] != 0)
            return orders[i];
    return 0;
}

static void drop_and_sort(candidate_list *list, double bar_s) {
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (list->at[i].bound_s <= bar_s)
            list->at[kept++] = list->at[i];
    list->count = kept;
    if (kept)
        qsort(list->at, kept, sizeof *list->at, compare_candidates);
}

static bool same_places(const struct mesh *a, const struct mesh *b) {
    for (uint32_t axis = 0; axis < MESH_AXES; axis++) {
        const struct coordinates *x = &a->axes[axis].coordinates, *y = &b->axes[axis].coordinates;
        if (x->count != y->count || memcmp(x->at, y->at, x->count * sizeof *x->at) != 0)
            return false;
    }
    return true;
}

static void try_axis_orders(struct layout_search *search, struct candidate usual) {
    struct placed_mesh *placed = allocate(AXIS_ORDERS, sizeof *placed);
    take_sharding(search, (struct sharding){usual.layout});
    for (uint32_t order = 0; order < AXIS_ORDERS; order++) {
        struct layout layout = usual.layout;
        layout.axis_order = order;
        bool is_new = mesh_place(&placed[order].mesh, search->work.job, search->machine, &layout,
                                 &search->refusal);
        for (uint32_t earlier = 0; is_new && earlier < order; earlier++)
            is_new = !same_places(&placed[earlier].mesh, &placed[order].mesh);
        if (!is_new || order == 0)
            continue;
        transfer_bounds_find(&placed[order].bounds, &placed[order].mesh);
        take_layout(search, layout);
        search->candidate.footprint = usual.footprint;
        consider(search, &placed[order]);
    }
    free(placed);
}

static bool same_mesh_sizes(const struct layout *a, const struct layout *b) {
    return a->tp == b->tp && a->cp == b->cp && a->pp == b->pp && a->fsdp == b->fsdp &&
           a->ep == b->ep;
}

/* The best of each mesh, of the best meshes. The list is sorted. */
static void place_anew(struct layout_search *search) {
    size_t count = search->list->count, placed[PLACED_ANEW], placed_count = 0;
    for (size_t i = 0; i < count && placed_count < PLACED_ANEW; i++) {
        const struct candidate *all = search->list->at;
        bool is_new = true;
        for (size_t earlier = 0; earlier < placed_count; earlier++)
            is_new = is_new && !same_mesh_sizes(&all[placed[earlier]].layout, &all[i].layout);
        if (is_new) {
            placed[placed_count++] = i;
            try_axis_orders(search, all[i]);
        }
    }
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

static bool settle_list(struct layout_search *search, const struct layout *given,
                        struct error *err) {
    const struct training_job *job = search->work.job;
    if (search->list->count >= MAX_CANDIDATES)
        return FAIL_INPUT(
            err, "there are over %d layouts to choose from; give the degrees or --micro-batch",
            MAX_CANDIDATES);
    if (search->list->count > 0) {
        drop_and_sort(search->list, INFINITY);
        if (job->stack.reorders_axes && !job->placement && !layout_has_degrees(given))
            place_anew(search);
        drop_and_sort(search->list, search->bar_s);
        return true;
    }
    if (search->reach.cutoff_s > 0)
        return true;
    if (search->smallest.footprint.total_bytes == 0) {
        explain_search(search, given, err);
        return false;
    }
    if (!search->smallest.footprint.fits)
        try_offloading(job, &search->machine->system->chip, &search->smallest);
    struct candidate only = {search->smallest.layout, search->smallest.footprint, .handicap = 1};
    struct mesh mesh;
    take_sharding(search, (struct sharding){only.layout});
    take_layout(search, only.layout);
    search->work.offloaded_bytes = only.footprint.offloaded_bytes;
    if (only.footprint.fits && mesh_place(&mesh, job, search->machine, &only.layout, err))
        only.estimate_s = step_estimate_s(&search->work, &mesh, search->planner);
    LIST_ADD(*search->list, only);
    return true;
}

bool training_candidates(const struct training_job *job, const struct machine *machine,
                         const struct layout *given, struct search_reach reach,
                         candidate_list *list, struct error *err) {
    struct layout_search search;
    size_t count = 0;
    struct sharding *shardings = search_begin(&search, job, machine, given, &count);
    search.reach = reach;
    search.list = list;
    search.bar_s = reach.cutoff_s > 0 ? reach.cutoff_s : INFINITY;
    list->count = 0;
    if (count > 1)
        sort_by_floor(&search, shardings, count);
    bool going = true;
    for (size_t i = 0; going && i < count && !(shardings[i].floor_s >= search.bar_s) &&
                       list->count < MAX_CANDIDATES;
         i++) {
        walk_sharding(&search, shardings[i]);
        going =
            !reach.progress || reach.progress(reach.context, (double)(i + 1) / (double)count, err);
    }
    bool ok = going && settle_list(&search, given, err);
    search_end(&search);
    return ok;
}

bool training_best_estimate(const struct training_job *job, const struct machine *machine,
                            const struct layout *given, struct candidate *best, struct error *err) {
    candidate_list list = {0};
    bool ok = training_candidates(job, machine, given, (struct search_reach){1}, &list, err);
    if (ok)
        *best = list.at[0];
    free(list.at);
    return ok;
}
