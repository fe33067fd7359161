#include "sim/flow/loads.h"

#include "base/hash.h"

#include <float.h>
#include <stdlib.h>

enum {
    MAX_STAGES = 8 /* further phases join the last */
};

struct coflow_loader loader_new(struct coflows *coflows) {
    return (struct coflow_loader){
        .walker = walker_new(coflows),
        .stage = {coflows->loads.count},
        .progress_of_sender = LOADING_SHARE / fmax(1, (double)coflows->members.count),
    };
}

void loader_free(struct coflow_loader *loader) {
    walker_free(&loader->walker);
    free(loader->busy_ps.at);
}

double loader_end_phase(struct coflow_loader *loader) {
    struct coflow_stage *stage = &loader->stage;
    struct route_walker *walker = &loader->walker;
    struct coflows *coflows = walker->coflows;
    double busiest_ps = 0;
    for (size_t i = 0; i < walker->listed.count; i++) {
        uint32_t link = walker->listed.at[i];
        struct link_tally *tally = walker_tally(walker, link);
        uint32_t *place = &tally->place;
        if (tally->bytes) {
            if (*place >= stage->load_count ||
                coflows->loads.at[stage->first_load + *place].link != link) {
                *place = (uint32_t)stage->load_count++;
                LIST_ADD(coflows->loads, ((struct link_load){link}));
                LIST_ADD(loader->busy_ps, 0);
            }
            double busy_ps = tally->wire_bytes * tally->ps_per_byte;
            struct link_load *load = &coflows->loads.at[stage->first_load + *place];
            load->bytes += tally->bytes;
            load->connections +=
                (tally->connections - load->connections) *
                ((float)tally->bytes / (float)load->bytes); /* the mean, by bytes */
            loader->busy_ps.at[*place] += busy_ps;
            busiest_ps = busy_ps > busiest_ps ? busy_ps : busiest_ps;
        }
        tally->bytes = 0;
        tally->wire_bytes = tally->connections = 0;
    }
    walker->listed.count = 0;
    stage->busy_ps += busiest_ps;
    return busiest_ps;
}

void loader_end_stage(struct coflow_loader *loader, const struct coflow *coflow, uint32_t uses) {
    struct coflow_stage *stage = &loader->stage;
    struct coflows *coflows = loader->walker.coflows;
    struct engine *engine = coflows->engine;
    uint32_t label =
        walker_op_of(&loader->walker, coflows->members.at[coflow->senders.first])->label;
    for (size_t i = 0; i < stage->load_count; i++) {
        struct link_load *load = &coflows->loads.at[stage->first_load + i];
        struct link_tally *tally = walker_tally(&loader->walker, load->link);
        load->busy_ps = (float)(loader->busy_ps.at[i] * (1 + FLT_EPSILON)); /* never rounded down */
        tally->all_bytes += load->bytes * uses;
        tally->all_busy_ps += loader->busy_ps.at[i] * uses;
        if (engine->observer && uses)
            observer_watch(engine->observer, load->link, label, (uint128)load->bytes * uses);
    }
    loader->busy_ps.count = 0;
    LIST_ADD(coflows->stages, *stage);
    *stage = (struct coflow_stage){coflows->loads.count};
}

/* A phase that loads other links than the one before begins a new stage. */
static void assign_stage(struct coflow_loader *loader, struct transfer_pattern *pattern,
                         uint32_t phase, uint64_t *links_before) {
    uint64_t links = 0;
    for (size_t i = 0; i < loader->walker.listed.count; i++)
        links += hash_add(0, loader->walker.listed.at[i]);
    pattern->stage_count += !phase || (links != *links_before && pattern->stage_count < MAX_STAGES);
    loader->stage_of_phase[phase] = (uint8_t)(pattern->stage_count - 1);
    *links_before = links;
}

static void load_coflow(struct coflow_loader *loader, struct transfer_pattern *pattern,
                        struct coflow *coflow, uint32_t phases) {
    struct coflows *coflows = loader->walker.coflows;
    bool is_first = coflow == coflows->all.at + pattern->coflows.first;
    uint64_t links_before = 0;
    coflow->first_stage = (uint32_t)coflows->stages.count;
    coflow->receivers.first = coflow->receivers.end = (uint32_t)coflows->members.count;
    coflow->lead_ps = (double)coflow->schedule->launch_ps;
    for (uint32_t phase = 0; phase < phases; phase++) {
        struct phase_time time = walker_follow_phase(&loader->walker, coflow, pattern->uses, phase);
        if (is_first)
            assign_stage(loader, pattern, phase, &links_before);
        if (phase && loader->stage_of_phase[phase] != loader->stage_of_phase[phase - 1])
            loader_end_stage(loader, coflow, pattern->uses);
        double busy_ps = loader_end_phase(loader);
        loader->rounds = max_u32(loader->rounds, time.rounds);
        if (!time.lanes)
            continue;
        coflow->lag_ps += time.latency_ps;
        coflow->wire_ps += fmax(busy_ps + time.latency_ps, time.chains_ps / time.lanes);
    }
    loader_end_stage(loader, coflow, pattern->uses);
}

static bool all_is_received(const struct route_walker *walker,
                            const struct transfer_pattern *pattern) {
    const struct coflows *coflows = walker->coflows;
    for (uint32_t i = pattern->roles.first; i < pattern->roles.end; i++) {
        struct index_range chips = coflows->chips_of_role[coflows->roles[i].role];
        for (uint32_t k = chips.first; k < chips.end; k++)
            if (walker->unread[coflows->chips[k]])
                return false;
    }
    return !walker->all_unread;
}

static enum flow_outcome load_pattern(struct coflow_loader *loader,
                                      struct transfer_pattern *pattern, struct error *err) {
    struct route_walker *walker = &loader->walker;
    struct coflows *coflows = walker->coflows;
    uint32_t phases = 0;
    walker_take_up(walker, pattern);
    loader->rounds = 0;
    for (uint32_t i = pattern->roles.first; i < pattern->roles.end; i++)
        phases = max_u32(phases, coflows->roles[i].op->schedule->phases);
    for (uint32_t i = pattern->coflows.first; i < pattern->coflows.end; i++) {
        struct coflow *coflow = &coflows->all.at[i];
        walker->progress += walker->progress_of_coflow;
        walker->progress_of_coflow =
            loader->progress_of_sender * (coflow->senders.end - coflow->senders.first);
        load_coflow(loader, pattern, coflow, phases);
        if (walker->is_interrupted) {
            error_set(err, ERROR_RUN, INTERRUPTED_TEXT);
            return FLOW_FAILED;
        }
    }
    pattern->is_one_round = phases == 1 && loader->rounds == 1;
    return all_is_received(walker, pattern) ? FLOW_DONE : FLOW_STUCK;
}

enum flow_outcome coflows_load(struct coflows *coflows, struct error *err) {
    struct coflow_loader loader = loader_new(coflows);
    enum flow_outcome outcome = FLOW_DONE;
    for (size_t i = 0; outcome == FLOW_DONE && i < coflows->patterns.count; i++)
        outcome = load_pattern(&loader, &coflows->patterns.at[i], err);
    for (size_t i = 0; i < block_link_count(&coflows->engine->block); i++) {
        const struct link_tally *tally = walker_tally(&loader.walker, i);
        coflows->engine->block.links[i].bytes = tally->all_bytes;
        coflows->engine->block.links[i].busy_ps = ps_from_s(tally->all_busy_ps / PS_PER_S);
    }
    loader_free(&loader);
    return outcome;
}
