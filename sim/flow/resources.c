/* resources.c - boils the links down to the few that can hold a merged stage back.
 *
 * Of links that the same stages load, one that is at least as loaded by each stands for the other.
 */
#include "sim/flow/quotient.h"

#include "base/numbering.h"

#include <stdlib.h>

/* Loads count as equal within this share, which is above the rounding of a float. */
#define NEGLIGIBLE_SHARE 1e-6

/* A link is taken into a resource that it outdoes by no more than this factor. */
#define NEARLY 1.02

/* Less slack than this would change little, and cost two events at each change of a rate. */
#define LEAST_SLACK 0.01

enum {
    MAX_RESOURCES_OF_A_SET = 16, /* of stages; further links are taken into the nearest */
};

/* Calls `visit` for each load of each coflow that was merged. */
static inline void each_load(struct quotient *quotient, void (*visit)(struct link_users *, uint32_t,
                                                                      const struct link_load *)) {
    const struct coflows *coflows = quotient->coflows;
    for (size_t i = 0; i < coflows->all.count; i++) {
        if (quotient->merged_of_coflow[i] == NO_NUMBER)
            continue;
        const struct merged_coflow *merged = &quotient->merged.at[quotient->merged_of_coflow[i]];
        const struct coflow_stage *stages = coflow_stages(coflows, &coflows->all.at[i]);
        for (uint32_t s = 0; s < coflows->patterns.at[merged->pattern].stage_count; s++)
            for (size_t k = 0; k < stages[s].load_count; k++)
                visit(&quotient->users, merged->first_stage + s,
                      &coflows->loads.at[stages[s].first_load + k]);
    }
}

static void count_user(struct link_users *users, uint32_t stage, const struct link_load *load) {
    (void)stage;
    users->first[load->link]++;
}

static void place_user(struct link_users *users, uint32_t stage, const struct link_load *load) {
    size_t place = --users->first[load->link];
    users->at[place] = (struct link_user){stage, load->busy_ps, load->connections};
    if (users->bytes)
        users->bytes[place] = load->bytes;
}

static void list_users(struct quotient *quotient, size_t links) {
    struct link_users *users = &quotient->users;
    users->first = allocate(links + 1, sizeof *users->first);
    each_load(quotient, count_user);
    for (size_t link = 0; link < links; link++)
        users->first[link + 1] += users->first[link];
    users->at = allocate(users->first[links], sizeof *users->at);
    if (quotient->coflows->engine->options->sample_ps > 0)
        users->bytes = allocate(users->first[links], sizeof *users->bytes);
    each_load(quotient, place_user);
}

/* The resources that one set of stages loads. */
struct resource_set {
    uint32_t stage_count, count;
    struct demand *loads; /* resource by resource */
};

struct resource_finder {
    struct quotient *quotient;
    struct demand *load_of_stage; /* on the link in hand */
    LIST_OF(uint32_t) stages;
    struct numbering keys; /* the sets of stages */
    LIST_OF(struct resource_set) sets;
};

static void gather_stages(struct resource_finder *finder, size_t link) {
    const struct link_users *users = &finder->quotient->users;
    finder->stages.count = 0;
    for (size_t i = users->first[link + 1]; i-- > users->first[link];) {
        struct link_user user = users->at[i];
        if (user.busy_ps > 0 && finder->load_of_stage[user.stage].busy_ps == 0) {
            LIST_ADD(finder->stages, user.stage);
            uint32_t *stages = finder->stages.at;
            size_t place = finder->stages.count - 1;
            for (; place && stages[place - 1] > user.stage; place--) /* they come nearly in order */
                stages[place] = stages[place - 1];
            stages[place] = user.stage;
        }
        if (user.busy_ps > 0) {
            finder->load_of_stage[user.stage].busy_ps += user.busy_ps;
            finder->load_of_stage[user.stage].connections += user.connections;
        }
    }
}

/* 1 if the link or the resource outdoes the other in every load, with as many connections.
 * Otherwise the factor by which that is missed. */
static double distance_to(const struct resource_finder *finder, const struct demand *loads) {
    double above = 0, below = 0, unlike = 1;
    for (size_t i = 0; i < finder->stages.count; i++) {
        struct demand link = finder->load_of_stage[finder->stages.at[i]];
        double ratio = link.busy_ps / loads[i].busy_ps,
               more = link.connections / loads[i].connections;
        above = ratio > above ? ratio : above;
        below = 1 / ratio > below ? 1 / ratio : below;
        more = more < 1 ? 1 / more : more;
        unlike = more > unlike ? more : unlike;
    }
    return fmax(fmin(above, below), unlike);
}

static void take_link(struct resource_finder *finder) {
    size_t stages = finder->stages.count;
    uint32_t number = numbering_add(&finder->keys, finder->stages.at, stages * sizeof(uint32_t));
    if (number == finder->sets.count)
        LIST_ADD(finder->sets, (struct resource_set){(uint32_t)stages});
    struct resource_set *set = &finder->sets.at[number];
    struct demand *nearest = NULL;
    double least = INFINITY;
    for (uint32_t i = 0; i < set->count && least > NEARLY; i++) {
        double distance = distance_to(finder, set->loads + i * stages);
        nearest = distance < least ? set->loads + i * stages : nearest;
        least = fmin(least, distance);
    }
    bool is_new = !nearest || (least > NEARLY && set->count < MAX_RESOURCES_OF_A_SET);
    if (is_new) {
        set->loads = reallocate(set->loads, (set->count + 1) * stages, sizeof *set->loads);
        nearest = set->loads + set->count++ * stages;
    }
    for (size_t i = 0; i < stages; i++)
        if (is_new || nearest[i].busy_ps < finder->load_of_stage[finder->stages.at[i]].busy_ps)
            nearest[i] = finder->load_of_stage[finder->stages.at[i]];
}

/* Coflows that were merged may share a link among themselves. Returns whether the link would be
 * asked for more than it has if all its stages ran at full speed. */
static bool slow_stages_to_link(const struct resource_finder *finder) {
    double asked = 0;
    for (size_t i = 0; i < finder->stages.count; i++) {
        struct flow_kind *kind = &finder->quotient->stages.at[finder->stages.at[i]];
        double load_ps = finder->load_of_stage[finder->stages.at[i]].busy_ps;
        if (load_ps > kind->alone_ps * (1 + NEGLIGIBLE_SHARE))
            kind->alone_ps = load_ps;
        asked += load_ps / kind->alone_ps;
    }
    return asked > 1 + NEGLIGIBLE_SHARE;
}

/* Once to count the demands, with `places` false, and once to write them. */
static void hand_out_demands(const struct resource_finder *finder, bool places) {
    struct quotient *quotient = finder->quotient;
    quotient->resource_count = 0;
    for (uint32_t number = 0; number < finder->sets.count; number++) {
        const struct resource_set *set = &finder->sets.at[number];
        const uint32_t *stages = numbering_key(&finder->keys, number);
        for (size_t i = 0; i < (size_t)set->count * set->stage_count; i++) {
            struct flow_kind *kind = &quotient->stages.at[stages[i % set->stage_count]];
            uint32_t resource = quotient->resource_count + (uint32_t)(i / set->stage_count);
            if (places)
                kind->demands[kind->demand_count] =
                    (struct demand){set->loads[i].busy_ps, set->loads[i].connections, resource};
            kind->demand_count++;
        }
        quotient->resource_count += set->count;
    }
}

/* The links of a send are one route, and move in step. A link that a group loads lightly can fall
 * behind by as much as it could still make up. Pairs that were merged wait for each other nowhere.
 */
static float slack_of(enum coflow_shape shape, double busy_share) {
    double slack = shape == COFLOW_PAIR ? 1 : shape == COFLOW_GROUP ? 1 - busy_share : 0;
    return slack >= LEAST_SLACK ? (float)slack : 0;
}

static void give_slack(struct quotient *quotient) {
    for (size_t i = 0; i < quotient->merged.count; i++) {
        const struct merged_coflow *merged = &quotient->merged.at[i];
        for (uint32_t s = 0; s < quotient->coflows->patterns.at[merged->pattern].stage_count; s++) {
            struct flow_kind *kind = &quotient->stages.at[merged->first_stage + s];
            for (uint32_t k = 1; k < kind->demand_count; k++)
                kind->demands[k].slack =
                    slack_of(merged->shape, kind->demands[k].busy_ps / kind->alone_ps);
        }
    }
}

void quotient_find_resources(struct quotient *quotient) {
    size_t links = block_link_count(&quotient->coflows->engine->block);
    list_users(quotient, links);
    struct resource_finder finder = {quotient,
                                     allocate(quotient->stages.count, sizeof(struct demand))};
    for (size_t link = 0; link < links; link++) {
        gather_stages(&finder, link);
        if (slow_stages_to_link(&finder))
            take_link(&finder);
        for (size_t i = 0; i < finder.stages.count; i++)
            finder.load_of_stage[finder.stages.at[i]] = (struct demand){0};
    }

    /* Each stage also has a resource of its own, which holds its runs together to its full speed.
     */
    hand_out_demands(&finder, false);
    for (uint32_t i = 0; i < quotient->stages.count; i++) {
        struct flow_kind *kind = &quotient->stages.at[i];
        kind->demands =
            arena_allocate(&quotient->arena, kind->demand_count + 1, sizeof(struct demand));
        kind->demands[0] = (struct demand){kind->alone_ps, 1, quotient->resource_count + i};
        kind->demand_count = 1;
    }
    hand_out_demands(&finder, true);
    give_slack(quotient);
    quotient->resource_count += (uint32_t)quotient->stages.count;

    for (size_t i = 0; i < finder.sets.count; i++)
        free(finder.sets.at[i].loads);
    free(finder.sets.at);
    numbering_free(&finder.keys);
    free(finder.stages.at);
    free(finder.load_of_stage);
}
