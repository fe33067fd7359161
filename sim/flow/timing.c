/* timing.c - how long a collective takes while no other transfer runs.
 *
 * Where it is quick, all the groups of a pattern are played together as chunks, on the real fabric.
 * Otherwise a group takes the longer of its healthy time by formula and the time that its routes
 * imply. Which it is follows from sizes, so that a fault does not change the method. Where a fault
 * makes chunks too slow after all, they are played without it, in place of the formula.
 *
 * What the links' loads do not account for becomes the coflow's lead, which keeps no link busy. */
#include "sim/flow/coflows.h"
#include "sim/flow/healthy_view.h"

#include <stdlib.h>

/* In hops: what may be spent on playing chunks, and what setting up a run costs. Measured. */
#define PLAYED_HOPS 3e6
#define MOST_PLAYED_HOPS 5e6 /* with the finding of fair rates, for one pattern */
#define HOPS_TO_SET_UP 2e3
#define HOPS_TO_SET_UP_A_LINK 12

struct timed_pattern {
    const struct transfer_pattern *pattern;
    double hops, worth; /* the worth of playing it is its healthy time in all, for each hop */
};

static int by_falling_worth(const void *left, const void *right) {
    const struct timed_pattern *a = left, *b = right;
    if (a->worth != b->worth)
        return a->worth > b->worth ? -1 : 1;
    return (a->pattern > b->pattern) - (a->pattern < b->pattern);
}

static struct timed_pattern weigh_pattern(const struct coflows *coflows,
                                          const struct transfer_pattern *pattern) {
    double hops =
        HOPS_TO_SET_UP + HOPS_TO_SET_UP_A_LINK * (double)block_link_count(&coflows->engine->block);
    double time_ps = 0;
    for (uint32_t i = pattern->roles.first; i < pattern->roles.end; i++) {
        const struct schedule *schedule = coflows->roles[i].op->schedule;
        struct index_range chips = coflows->chips_of_role[coflows->roles[i].role];
        hops += schedule->hops_per_chip * (chips.end - chips.first);
        time_ps = fmax(time_ps, schedule->leader ? (double)schedule->healthy_ps : 0);
    }
    return (struct timed_pattern){pattern, hops, time_ps * pattern->uses / hops};
}

/* The pattern's transfer once, and nothing else. */
static struct program *program_of_pattern(const struct coflows *coflows,
                                          const struct transfer_pattern *pattern) {
    struct program *program = program_new(coflows->engine->fabric->chips);
    uint32_t tag = program_new_tags(program, 1);
    for (uint32_t i = pattern->roles.first; i < pattern->roles.end; i++) {
        struct index_range chips = coflows->chips_of_role[coflows->roles[i].role];
        uint32_t role = i - pattern->roles.first;
        program_add(
            program, role,
            (struct op){OP_TRANSFER, .tag = tag, .schedule = coflows->roles[i].op->schedule});
        bool is_everyone = chips.end - chips.first == coflows->engine->fabric->chips;
        for (uint32_t k = chips.first; !is_everyone && k < chips.end; k++)
            program_set_role(program, coflows->chips[k], role);
    }
    return program;
}

static void keep_finish(void *finishes_ps, const struct chip_stats *chip) {
    ((int64_t *)finishes_ps)[chip->chip] = chip->finish_ps;
}

static bool play_on(const struct fabric *fabric, const struct program *program,
                    int64_t *finishes_ps) {
    struct run *run = run_simulate(
        fabric, program, &(struct run_options){.fold = true, .most_hops = MOST_PLAYED_HOPS},
        &(struct error){0});
    bool ok = run;
    if (ok)
        run_each_chip(run, keep_finish, finishes_ps);
    run_free(run);
    return ok;
}

/* Where a pattern's time comes from. */
enum time_source {
    TIME_BY_FORMULA,
    TIME_PLAYED_HEALTHY,
    TIME_PLAYED,
};

static enum time_source play_pattern(const struct coflows *coflows,
                                     const struct transfer_pattern *pattern, int64_t *finishes_ps) {
    const struct fabric *fabric = coflows->engine->fabric;
    struct program *program = program_of_pattern(coflows, pattern);
    bool is_sound = program_finish(program, &(struct error){0});
    enum time_source source = TIME_BY_FORMULA;
    if (is_sound && play_on(fabric, program, finishes_ps)) {
        source = TIME_PLAYED;
    } else if (is_sound && fabric->healthy_ops) {
        struct healthy_view view = healthy_view_of(fabric);
        source =
            play_on(&view.fabric, program, finishes_ps) ? TIME_PLAYED_HEALTHY : TIME_BY_FORMULA;
    }
    program_free(program);
    return source;
}

/* Add each load of one stage of the pattern's coflows to its link's total, or clear those. */
static void add_loads(const struct coflows *coflows, const struct transfer_pattern *pattern,
                      uint32_t number, bool clears, double *totals_ps) {
    for (uint32_t i = pattern->coflows.first; i < pattern->coflows.end; i++) {
        const struct coflow_stage *stage = coflow_stages(coflows, &coflows->all.at[i]) + number;
        for (size_t k = stage->first_load; k < stage->first_load + stage->load_count; k++) {
            const struct link_load *load = &coflows->loads.at[k];
            totals_ps[load->link] = clears ? 0 : totals_ps[load->link] + load->busy_ps;
        }
    }
}

/* By coflow of the pattern: what its stages take when all the groups run side by side. */
static double *times_together_ps(const struct coflows *coflows,
                                 const struct transfer_pattern *pattern, double *totals_ps) {
    double *times_ps = allocate(pattern->coflows.end - pattern->coflows.first, sizeof *times_ps);
    for (uint32_t number = 0; number < pattern->stage_count; number++) {
        add_loads(coflows, pattern, number, false, totals_ps);
        for (uint32_t i = pattern->coflows.first; i < pattern->coflows.end; i++) {
            const struct coflow_stage *stage = coflow_stages(coflows, &coflows->all.at[i]) + number;
            double busy_ps = stage->busy_ps;
            for (size_t k = stage->first_load; k < stage->first_load + stage->load_count; k++) {
                double total_ps = totals_ps[coflows->loads.at[k].link];
                busy_ps = total_ps > busy_ps ? total_ps : busy_ps;
            }
            times_ps[i - pattern->coflows.first] += busy_ps;
        }
        add_loads(coflows, pattern, number, true, totals_ps);
    }
    return times_ps;
}

static void set_leads(struct coflows *coflows, const struct transfer_pattern *pattern,
                      enum time_source source, const int64_t *finishes_ps, double *totals_ps) {
    double *together_ps = times_together_ps(coflows, pattern, totals_ps);
    for (uint32_t i = pattern->coflows.first; i < pattern->coflows.end; i++) {
        struct coflow *coflow = &coflows->all.at[i];
        if (coflow->shape == COFLOW_SEND)
            continue;
        double busy_ps = together_ps[i - pattern->coflows.first];
        double time_ps = source == TIME_BY_FORMULA ? (double)coflow->schedule->healthy_ps : 0;
        if (source != TIME_PLAYED)
            time_ps =
                fmax(time_ps, coflow->lead_ps + fmax(coflow->wire_ps, busy_ps + coflow->lag_ps));
        for (uint32_t k = coflow->senders.first;
             source != TIME_BY_FORMULA && k < coflow->senders.end; k++)
            time_ps = fmax(time_ps, (double)finishes_ps[coflows->members.at[k]]);
        /* Phases whose busiest links differ overlap, and so take less than their sum. */
        for (uint32_t k = 0; time_ps < busy_ps && k < pattern->stage_count; k++)
            coflows->stages.at[coflow->first_stage + k].busy_ps *= time_ps / busy_ps;
        coflow->lead_ps = fmax(0, time_ps - busy_ps);
        coflow->lag_ps = 0;
    }
    free(together_ps);
}

enum flow_outcome coflows_time(struct coflows *coflows, struct error *err) {
    const struct engine *engine = coflows->engine;
    size_t count = coflows->patterns.count;
    struct timed_pattern *order = allocate(count, sizeof *order);
    for (size_t i = 0; i < count; i++)
        order[i] = weigh_pattern(coflows, &coflows->patterns.at[i]);
    qsort(order, count, sizeof *order, by_falling_worth);

    int64_t *finishes_ps = allocate(engine->fabric->chips, sizeof *finishes_ps);
    double *totals_ps = allocate(block_link_count(&engine->block), sizeof *totals_ps);
    double hops_left = PLAYED_HOPS;
    enum flow_outcome outcome = FLOW_DONE;
    for (size_t i = 0; outcome == FLOW_DONE && i < count && order[i].worth > 0; i++) {
        bool plays = order[i].hops <= hops_left;
        hops_left -= plays ? order[i].hops : 0;
        enum time_source source =
            plays ? play_pattern(coflows, order[i].pattern, finishes_ps) : TIME_BY_FORMULA;
        if (!flow_keeps_going(engine, LOADING_SHARE, err))
            outcome = FLOW_FAILED;
        else
            set_leads(coflows, order[i].pattern, source, finishes_ps, totals_ps);
    }
    free(totals_ps);
    free(finishes_ps);
    free(order);
    return outcome;
}
