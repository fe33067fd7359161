/* classes.c - sorts chips into classes by colour refinement.
 *
 * A chip's first colour is its role and its speed, and a coflow's is its pattern, its time and the
 * load on its links. Each then takes in the colours of its neighbours until no class splits. Where
 * that gives too many classes, as jitter does, figures count as equal within a wider tolerance; in
 * the end each role is one class. Chips that wait for each other many times a step all go at the
 * pace of the slowest, so little is lost by that. */
#include "sim/flow/quotient.h"

#include "base/hash.h"
#include "base/numbering.h"

#include <stdlib.h>

static const double TOLERANCES[] = {0.002, 0.03, 0.2};

/* Beyond one class a role, which is always played. Chosen to keep playing within a tenth of a
 * second, even where all classes share links. */
#define MAX_EXTRA_OPS 4e5
enum {
    MAX_EXTRA_CLASSES = 128,
    MAX_ROUNDS_OF_REFINEMENT = 32,
};

struct refinement {
    const struct coflows *coflows;
    uint64_t *chip_colours, *next_colours, *coflow_colours;
    double (*figures)[2]; /* by coflow: its time alone, and the busy time of its busiest link */
    struct chip_classes classes;
};

static void measure_coflows(struct refinement *refinement) {
    const struct coflows *coflows = refinement->coflows;
    const struct link *links = coflows->engine->block.links;
    for (size_t p = 0; p < coflows->patterns.count; p++) {
        const struct transfer_pattern *pattern = &coflows->patterns.at[p];
        for (uint32_t i = pattern->coflows.first; i < pattern->coflows.end; i++) {
            const struct coflow *coflow = &coflows->all.at[i];
            const struct coflow_stage *stages = coflow_stages(coflows, coflow);
            double time_ps = coflow->lead_ps + coflow->lag_ps;
            int64_t busiest_ps = 0;
            for (const struct coflow_stage *s = stages; s < stages + pattern->stage_count; s++) {
                time_ps += s->busy_ps;
                for (size_t k = s->first_load; k < s->first_load + s->load_count; k++)
                    busiest_ps = max_i64(busiest_ps, links[coflows->loads.at[k].link].busy_ps);
            }
            refinement->figures[i][0] = time_ps + 1;
            refinement->figures[i][1] = (double)busiest_ps + 1;
        }
    }
}

static uint64_t bucket_of(double figure, double least, double tolerance) {
    return figure < least * (1 + tolerance) ? 0
                                            : (uint64_t)(log(figure / least) / log1p(tolerance));
}

static void colour_by_figures(struct refinement *refinement, double tolerance) {
    const struct coflows *coflows = refinement->coflows;
    const struct engine *engine = coflows->engine;
    for (uint32_t i = 0; i < coflows->chip_count; i++) {
        uint32_t chip = coflows->chips[i];
        double stretch = engine->fabric->ops->compute_stretch(engine->fabric, chip);
        refinement->chip_colours[chip] =
            hash_add(program_role_of(engine->program, chip), bucket_of(stretch, 1, tolerance));
    }
    for (size_t p = 0; p < coflows->patterns.count; p++) {
        struct index_range range = coflows->patterns.at[p].coflows;
        for (uint32_t i = range.first; i < range.end; i++)
            refinement->coflow_colours[i] = p;
        for (size_t figure = 0; figure < COUNT_OF(*refinement->figures); figure++) {
            double least = INFINITY;
            for (uint32_t i = range.first; i < range.end; i++)
                least = fmin(least, refinement->figures[i][figure]);
            for (uint32_t i = range.first; i < range.end; i++)
                refinement->coflow_colours[i] =
                    hash_add(refinement->coflow_colours[i],
                             bucket_of(refinement->figures[i][figure], least, tolerance));
        }
    }
}

static uint64_t colours_of(const struct refinement *refinement, struct index_range members) {
    uint64_t sum = 0;
    for (uint32_t i = members.first; i < members.end; i++)
        sum += refinement->chip_colours[refinement->coflows->members.at[i]];
    return sum;
}

static void give_colour(struct refinement *refinement, struct index_range members,
                        uint64_t colour) {
    for (uint32_t i = members.first; i < members.end; i++)
        refinement->next_colours[refinement->coflows->members.at[i]] += colour;
}

static void refine(struct refinement *refinement) {
    const struct coflows *coflows = refinement->coflows;
    for (size_t i = 0; i < coflows->all.count; i++) {
        const struct coflow *coflow = &coflows->all.at[i];
        uint64_t colour = hash_add(
            hash_add(refinement->coflow_colours[i], colours_of(refinement, coflow->senders)),
            colours_of(refinement, coflow->receivers));
        give_colour(refinement, coflow->senders, colour);
        give_colour(refinement, coflow->receivers, hash_add(colour, 0));
    }
    for (uint32_t i = 0; i < coflows->chip_count; i++) {
        uint32_t chip = coflows->chips[i];
        refinement->chip_colours[chip] =
            hash_add(refinement->chip_colours[chip], refinement->next_colours[chip]);
        refinement->next_colours[chip] = 0;
    }
}

/* Number the colours. False if that is too many classes. */
static bool number_classes(struct refinement *refinement) {
    const struct coflows *coflows = refinement->coflows;
    const struct program *program = coflows->engine->program;
    struct numbering colours = {0};
    double extra_ops = 0;
    uint32_t extra_classes = 0;
    bool fits = true;
    for (uint32_t role = 0; fits && role < program_role_count(program); role++) {
        struct index_range chips = coflows->chips_of_role[role];
        uint32_t before = colours.count;
        for (uint32_t i = chips.first;
             i < chips.end && colours.count - before <= MAX_EXTRA_CLASSES + 1; i++) {
            uint32_t chip = coflows->chips[i];
            refinement->classes.of_chip[chip] =
                numbering_add(&colours, &refinement->chip_colours[chip], sizeof(uint64_t));
        }
        uint32_t extra = colours.count - before - (colours.count > before);
        extra_classes += extra;
        extra_ops += (double)extra * program_role(program, role)->op_count;
        fits = extra_classes <= MAX_EXTRA_CLASSES && extra_ops <= MAX_EXTRA_OPS;
    }
    refinement->classes.count = colours.count;
    numbering_free(&colours);
    return fits;
}

static bool refine_until_stable(struct refinement *refinement, double tolerance) {
    colour_by_figures(refinement, tolerance);
    uint32_t before = 0;
    for (uint32_t round = 0; round < MAX_ROUNDS_OF_REFINEMENT; round++) {
        refine(refinement);
        if (!number_classes(refinement))
            return false;
        if (refinement->classes.count == before)
            break;
        before = refinement->classes.count;
    }
    return true;
}

struct chip_classes classify_chips(struct coflows *coflows) {
    uint32_t chips = coflows->engine->fabric->chips;
    struct refinement refinement = {
        .coflows = coflows,
        .chip_colours = allocate(chips, sizeof(uint64_t)),
        .next_colours = allocate(chips, sizeof(uint64_t)),
        .coflow_colours = allocate(coflows->all.count, sizeof(uint64_t)),
        .figures = allocate(coflows->all.count, sizeof *refinement.figures),
        .classes.of_chip = arena_allocate(&coflows->arena, chips, sizeof(uint32_t)),
    };
    measure_coflows(&refinement);
    bool fits = false;
    for (size_t i = 0; !fits && i < COUNT_OF(TOLERANCES); i++)
        fits = refine_until_stable(&refinement, TOLERANCES[i]);
    if (!fits) {
        for (uint32_t chip = 0; chip < chips; chip++)
            refinement.chip_colours[chip] = program_role_of(coflows->engine->program, chip);
        number_classes(&refinement);
    }
    free(refinement.chip_colours);
    free(refinement.next_colours);
    free(refinement.coflow_colours);
    free(refinement.figures);
    return refinement.classes;
}

struct index_range *classes_of_roles(const struct coflows *coflows, struct chip_classes classes) {
    uint32_t roles = program_role_count(coflows->engine->program), end = 0;
    struct index_range *ranges = allocate(roles, sizeof *ranges);
    for (uint32_t role = 0; role < roles; role++) {
        ranges[role].first = end;
        for (uint32_t i = coflows->chips_of_role[role].first; i < coflows->chips_of_role[role].end;
             i++)
            end = max_u32(end, classes.of_chip[coflows->chips[i]] + 1);
        ranges[role].end = end;
    }
    return ranges;
}
