/* deployment.c - checking the user's layout, or choosing one. */
#include "workloads/inference/deployment.h"

#include "base/integers.h"
#include "base/units.h"
#include "hardware/kernels/dtype.h"
#include "hardware/system.h"
#include "workloads/inference/stages.h"

#include <assert.h>

/* Assumed: a chosen layout leaves this share of the usable memory to the cache, if any layout can.
 */
#define WANTED_CACHE_SHARE 0.25

static bool is_recommender(const struct serving_job *job) {
    return job->model->kind == MODEL_RECOMMENDER;
}

static uint64_t replica_chips(struct serving_layout layout) {
    return (uint64_t)max_u32(layout.tp, layout.ep) * layout.pp;
}

struct short_text serving_layout_flags(struct serving_layout layout) {
    return short_printf("--tp %u%s%s", layout.tp,
                        layout.pp > 1 ? short_printf(" --pp %u", layout.pp).text : "",
                        layout.ep > 1 ? short_printf(" --ep %u", layout.ep).text : "");
}

/* The layout of `chips` with the widest tensor group, up to `most_tp`. Its `tp` is 0 if there is
 * none. */
static struct serving_layout layout_of_chips(const struct serving_job *job, uint32_t chips,
                                             uint32_t most_tp) {
    if (is_recommender(job))
        return (struct serving_layout){.tp = chips, .pp = 1, .ep = 1};
    const struct transformer *model = &job->model->transformer;
    uint32_t tp = min_u32(min_u32(chips, most_tp), model->heads);
    while (chips % tp || model->heads % tp)
        tp--;
    if (chips / tp > model->layers)
        return (struct serving_layout){0};
    return (struct serving_layout){.tp = tp, .pp = chips / tp, .ep = 1};
}

static bool leaves_cache_room(const struct serving_job *job, struct serving_layout layout) {
    struct serving_job smaller = *job;
    smaller.memory_fraction *= 1 - WANTED_CACHE_SHARE;
    return is_recommender(job) || layout_holds(&smaller, layout, 0);
}

/* The smallest roomy replica that divides the machine, or else the largest that fits at all. A
 * recommender starts from a whole node or slice, which spreads the lookups of a query. */
static struct serving_layout choose_layout(const struct serving_job *job) {
    uint32_t chips = job->machine->chips, domain = machine_domain_chips(job->machine);
    struct serving_layout fitting = {0};
    for (uint32_t size = is_recommender(job) ? min_u32(domain, chips) : 1; size <= chips; size++) {
        if (chips % size)
            continue;
        struct serving_layout layout = layout_of_chips(job, size, domain);
        if (!layout.tp || !layout_holds(job, layout, job->needed_tokens))
            continue;
        if (leaves_cache_room(job, layout) && layout_holds(job, layout, job->longest_tokens))
            return layout;
        fitting = layout;
    }
    return fitting;
}

static void append_chips_needed(const struct serving_job *job, struct error *err) {
    uint32_t widest = machine_is_torus(job->machine) ? MAX_CHIPS : job->machine->system->node.chips;
    widest = max_u32(widest, machine_domain_chips(job->machine));
    for (uint32_t chips = 1; chips <= MAX_CHIPS; chips *= 2) {
        struct serving_layout layout = layout_of_chips(job, chips, widest);
        if (layout.tp && layout_holds(job, layout, job->needed_tokens)) {
            error_append(err, "; it needs %s chip%s (%s)", format_count(chips).text,
                         chips > 1 ? "s" : "", serving_layout_flags(layout).text);
            return;
        }
    }
    error_append(err, "; no number of these chips holds it");
}

static bool refuse_for_memory(const struct serving_job *job, struct serving_layout layout,
                              struct error *err) {
    struct stage whole = stage_of(job, (struct serving_layout){1, 1, 1}, 0);
    uint64_t chips = layout.tp ? replica_chips(layout) : job->machine->chips;
    error_set(err, ERROR_INPUT,
              "%s does not fit on %s chip%s with %s usable each: its %s weights take %s",
              job->model->name, format_count(chips).text, chips > 1 ? "s" : "",
              format_quantity(whole.weights_bytes + whole.cache_room_bytes, UNIT_BYTES).text,
              dtype_names[job->dtype], format_quantity(whole.weights_bytes, UNIT_BYTES).text);
    if (!is_recommender(job))
        error_append(
            err, " and the cache of one request %s",
            format_quantity(job_cache_bytes(job, &whole, job->needed_tokens), UNIT_BYTES).text);
    append_chips_needed(job, err);
    return false;
}

static bool check_degrees(const struct serving_job *job, struct serving_layout layout,
                          struct error *err) {
    const struct transformer *model = &job->model->transformer;
    if (is_recommender(job))
        return (layout.pp == 1 && layout.ep == 1) ||
               FAIL_INPUT(err, "a recommender takes neither --pp nor --ep: --tp shards its tables");
    if (model->heads % layout.tp)
        return FAIL_INPUT(err, "--tp %u does not divide the %u heads", layout.tp, model->heads);
    if (layout.pp > model->layers)
        return FAIL_INPUT(err, "--pp %u is more than the %u layers", layout.pp, model->layers);
    if (layout.ep > 1 && !model->experts)
        return FAIL_INPUT(err, "--ep %u needs experts, and %s has none", layout.ep,
                          job->model->name);
    if (model->experts % layout.ep)
        return FAIL_INPUT(err, "--ep %u does not divide the %u experts", layout.ep, model->experts);
    if (layout.tp % layout.ep && layout.ep % layout.tp)
        return FAIL_INPUT(err, "neither of --tp %u and --ep %u divides the other", layout.tp,
                          layout.ep);
    return true;
}

static bool check_replicas(const struct machine *machine, struct serving_layout layout,
                           struct error *err) {
    if (machine->chips % replica_chips(layout) == 0)
        return true;
    return FAIL_INPUT(err, "%s makes replicas of %s chips, which do not divide the %s of %s",
                      serving_layout_flags(layout).text, format_count(replica_chips(layout)).text,
                      format_count(machine->chips).text, machine->name);
}

static bool check_layout(const struct serving_job *job, struct serving_layout layout,
                         struct error *err) {
    if (check_degrees(job, layout, err) && check_replicas(job->machine, layout, err))
        return layout_holds(job, layout, job->needed_tokens) || refuse_for_memory(job, layout, err);
    struct serving_layout valid = choose_layout(job);
    if (valid.tp)
        error_append(err, "; try %s", serving_layout_flags(valid).text);
    else
        append_chips_needed(job, err);
    return false;
}

static bool settle_layout(struct serving_job *job, struct error *err) {
    struct serving_layout *layout = &job->layout;
    if (!layout->tp && !layout->pp && !layout->ep) {
        *layout = choose_layout(job);
        return layout->tp || refuse_for_memory(job, *layout, err);
    }
    *layout = (struct serving_layout){max_u32(layout->tp, 1), max_u32(layout->pp, 1),
                                      max_u32(layout->ep, 1)};
    return check_layout(job, *layout, err);
}

bool deployment_plan(struct deployment *deployment, struct arena *arena,
                     const struct serving_job *job, struct error *err) {
    *deployment = (struct deployment){.job = *job, .chip = &job->machine->system->chip};
    if (!settle_layout(&deployment->job, err))
        return false;
    struct serving_layout layout = deployment->job.layout;
    assert(layout.tp > 0 && replica_chips(layout) > 0);
    deployment->groups = max_u32(1, layout.ep / layout.tp);
    deployment->replicas = (uint32_t)(job->machine->chips / replica_chips(layout));
    deployment->stages = arena_allocate(arena, layout.pp, sizeof *deployment->stages);
    for (uint32_t index = 0; index < layout.pp; index++)
        deployment->stages[index] = stage_of(job, layout, index);

    struct mesh_axis *axes = deployment->axes;
    axes[SERVING_TENSOR] = (struct mesh_axis){"tp", layout.tp};
    axes[SERVING_GROUP] = (struct mesh_axis){"ep", deployment->groups};
    axes[SERVING_STAGE] = (struct mesh_axis){"pp", layout.pp};
    axes[SERVING_REPLICA] = (struct mesh_axis){"dp", deployment->replicas};
    return placement_assign(job->machine, axes, SERVING_AXES, job->placement, err);
}
