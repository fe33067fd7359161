#include "analysis/planning/search_space.h"

#include "hardware/sizes.h"

#include <math.h>
#include <stdlib.h>

enum {
    SHAPES_TRIED = 3,        /* of one whole slice, the most compact first */
    LEAST_SHARED_SLICE = 64, /* chips: smaller slices are not joined, unless pods are no larger */
};

static bool joins_slices(const struct system *system) {
    return system->fabric == FABRIC_TORUS && system->collectives.library != LIBRARY_IDEAL &&
           system->nic_count > 0;
}

static bool cuts_into(const struct contender *contender, uint32_t chips, uint32_t slices) {
    uint32_t sites = (uint32_t)scenario_whole(contender->scenario, "sites");
    if (chips % slices || (system_has_slices(contender->system) && slices % sites))
        return false;
    uint32_t each = chips / slices;
    return contender->fixed_chips ? each == contender->fixed_chips
                                  : system_next_size(contender->system, each) == each;
}

/* The next count of slices, after `slices`, that is worth trying; 0 if there is none. */
static uint32_t next_slices(const struct search_space *space, const struct contender *contender,
                            const struct scenario *scenario, uint32_t chips, uint32_t slices) {
    const struct system *system = contender->system;
    uint32_t least = 1, most = 1;
    if (scenario_has(scenario, "slices"))
        least = most = (uint32_t)scenario_whole(scenario, "slices");
    else if (joins_slices(system) && contender->fixed_chips)
        least = most = max_u32(chips / contender->fixed_chips, 1);
    else if (joins_slices(system))
        most = max_u32(chips / (space->joins_any_slices
                                    ? 1
                                    : max_u32(min_u32(system->max_chips, LEAST_SHARED_SLICE), 1)),
                       1);
    if (joins_slices(system) && !scenario_has(scenario, "slices") && !contender->fixed_chips)
        most = max_u32(most, (uint32_t)scenario_whole(scenario, "sites"));
    for (slices = max_u32(slices + 1, least); slices <= most; slices++)
        if (cuts_into(contender, chips, slices))
            return slices;
    return 0;
}

bool contender_comes_in(const struct search_space *space, const struct contender *contender,
                        uint32_t chips) {
    if (contender->fixed_chips)
        return cuts_into(contender, chips, (uint32_t)scenario_whole(contender->scenario, "slices"));
    return next_slices(space, contender, contender->scenario, chips, 0) != 0;
}

struct offer *space_add_offer(struct search_space *space, struct contender *contender,
                              uint32_t chips) {
    struct offer offer = {
        .contender = contender,
        .chips = chips,
        .scenario = scenario_copy(contender->scenario),
    };
    LIST_ADD(space->offers, offer);
    return &space->offers.at[space->offers.count - 1];
}

void offer_note_obstacle(struct search_space *space, struct offer *offer, enum error_kind kind,
                         const char *message) {
    if (offer->obstacle && (offer->obstacle_kind == ERROR_RUN || kind == ERROR_INPUT))
        return;
    offer->obstacle = arena_format(&space->arena, "%s", message);
    offer->obstacle_kind = kind;
}

struct question trial_question(const struct offer *offer, const struct trial *trial) {
    struct question question = offer->question;
    question.machine.system = trial->system;
    question.machine.slices = trial->slices;
    return question;
}

static void add_site(struct offer *offer, const char *system, uint32_t slices) {
    LIST_ADD(offer->trials, ((struct trial){system, slices, .unsettled = 1}));
}

static const char *system_in(struct arena *arena, const struct contender *contender,
                             const struct slice_shape *shape) {
    return arena_format(arena, "%s:%s", contender->source, shape_text(shape).text);
}

static void offer_shapes(struct search_space *space, struct offer *offer, uint32_t slices) {
    const struct contender *contender = offer->contender;
    if (contender->fixed_chips) {
        add_site(offer, contender->name, slices);
        return;
    }
    struct slice_shape shapes[SHAPES_TRIED];
    bool tries_one = space->workload->is_rough && space->goal.effort != EFFORT_FULL;
    size_t count = system_shapes(contender->system, offer->chips / slices, shapes,
                                 slices > 1 || tries_one ? 1 : SHAPES_TRIED);
    for (struct slice_shape *shape = shapes; shape < shapes + count; shape++) {
        add_site(offer, system_in(&space->arena, contender, shape), slices);
        shape->twisted = shape_can_twist(contender->system, shape);
        if (shape->twisted && !tries_one)
            add_site(offer, system_in(&space->arena, contender, shape), slices);
    }
}

static int by_estimate(const void *left, const void *right) {
    const struct trial *a = left, *b = right;
    if ((a->state == TRIAL_UNLISTED) != (b->state == TRIAL_UNLISTED))
        return a->state == TRIAL_UNLISTED ? 1 : -1;
    if (a->estimate != b->estimate)
        return a->estimate < b->estimate ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

/* Equal estimates keep the order of listing, with any qsort. */
static void sort_trials(struct offer *offer) {
    for (size_t i = 0; i < offer->trials.count; i++)
        offer->trials.at[i].order = i;
    if (offer->trials.count)
        qsort(offer->trials.at, offer->trials.count, sizeof *offer->trials.at, by_estimate);
}

void offer_list_site(const struct search_space *space, struct offer *offer,
                     struct site_listing *listing) {
    struct question question = trial_question(offer, &listing->site);
    struct machine *machine = machine_build(&question.machine, &listing->obstacle);
    listing->site.state = TRIAL_LISTED;
    listing->site.bound = 0;
    if (machine) {
        offer->surcharge = machine->surcharge;
        space->workload->list(space, offer, machine, listing);
    }
    machine_free(machine);
}

static void share_outline(struct search_space *space, struct offer *offer) {
    for (size_t i = 0; i < space->offers.count; i++)
        if (space->offers.at[i].contender == offer->contender &&
            space->offers.at[i].outline.steps == 0)
            space->offers.at[i].outline = offer->outline;
}

/* What is cut off or too small for one shape is so for all that are not yet listed. */
void offer_take_listing(struct search_space *space, struct offer *offer, size_t index,
                        struct site_listing *listing) {
    share_outline(space, offer);
    if (listing->obstacle.kind != ERROR_NONE)
        offer_note_obstacle(space, offer, listing->obstacle.kind, listing->obstacle.message);
    size_t kept = 0;
    for (size_t i = 0; i < offer->trials.count; i++) {
        struct trial trial = offer->trials.at[i];
        bool is_unlisted = trial.state == TRIAL_UNLISTED;
        if (listing->is_cut_off && is_unlisted)
            trial.estimate = fmax(trial.estimate, listing->cutoff);
        if (listing->is_cut_off && i == index)
            trial.bound = listing->cutoff;
        if (listing->is_cut_off ||
            (i != index && !(is_unlisted && listing->obstacle.kind == ERROR_RUN)))
            offer->trials.at[kept++] = trial;
    }
    offer->trials.count = kept;
    for (size_t i = 0; i < listing->trials.count; i++)
        LIST_ADD(offer->trials, listing->trials.at[i]);
    free(listing->trials.at);
    sort_trials(offer);
}

static void explain_size(struct search_space *space, struct offer *offer) {
    const struct contender *contender = offer->contender;
    struct slice_shape shape;
    struct error refusal;
    if (contender->fixed_chips)
        error_set(&refusal, ERROR_INPUT,
                  "its name holds it to %u chips a slice; name it %s for any size",
                  contender->fixed_chips, contender->source);
    else if (shape_read(contender->system, short_printf("%u", offer->chips).text, &shape, &refusal))
        error_set(&refusal, ERROR_INPUT, "its slices do not add up to %u chips", offer->chips);
    offer_note_obstacle(space, offer, refusal.kind, refusal.message);
}

static void add_sites(struct search_space *space, struct offer *offer) {
    offer->question = question_read(offer->scenario);
    uint32_t slices = next_slices(space, offer->contender, offer->scenario, offer->chips, 0);
    if (!slices)
        explain_size(space, offer);
    for (uint32_t tried = 0; slices && tried < space->workload->slice_counts; tried++) {
        offer_shapes(space, offer, slices);
        slices = next_slices(space, offer->contender, offer->scenario, offer->chips, slices);
    }
}

void space_add_sites(struct search_space *space) {
    for (size_t i = 0; i < space->offers.count; i++)
        add_sites(space, &space->offers.at[i]);
}

void space_free(struct search_space *space) {
    for (size_t i = 0; i < space->offers.count; i++) {
        scenario_free(space->offers.at[i].scenario);
        free(space->offers.at[i].trials.at);
    }
    contenders_free(&space->contenders);
    free(space->offers.at);
    arena_free(&space->arena);
}

struct figures offer_figures(const struct offer *offer, double time_s, double busy) {
    const struct contender *contender = offer->contender;
    struct system system = *contender->system;
    struct tariff tariff = contender->tariff;
    system_add_surcharge(&system, offer->surcharge);
    if (tariff.pricing == PRICING_OWNED && system.cost.purchase != contender->system->cost.purchase)
        tariff.per_s *= system.cost.purchase / contender->system->cost.purchase;
    double chip_s = offer->chips * time_s;
    double energy_j = chip_s * chip_power_w(&system, busy, 0);
    return (struct figures){{
        [MEASURE_COST] = tariff_cost(&tariff, chip_s, energy_j),
        [MEASURE_ENERGY] = energy_j,
        [MEASURE_POWER] = offer->chips * chip_peak_power_w(&system),
    }};
}
