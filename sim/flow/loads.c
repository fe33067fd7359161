/* loads.c - follows each distinct message along its route once, and counts it as often as it is
 * sent. Rounding is the chunk engine's, so that the two agree on every link. */
#include "sim/engine/hop.h"
#include "sim/flow/coflows.h"

#include "base/hash.h"

#include <float.h>
#include <stdlib.h>

enum {
    MAX_STAGES = 8, /* further phases join the last */
    POLL_EVERY_HOPS = 1 << 18,
};

/* What a link has been given by the phase in hand, and by the earlier ones of its stage. */
struct link_tally {
    double phase_busy_ps, stage_busy_ps;
    uint64_t phase_bytes, stage_bytes;
};

struct route_walker {
    struct coflows *coflows;
    struct engine *engine;
    struct link_tally *tallies; /* by link */
    LIST_OF(uint32_t) phase_links, stage_links;
    const struct op **op_of_role; /* in the pattern in hand */
    int64_t *unread;              /* by chip: the messages sent to it, less those that it awaits */
    int64_t all_unread;
    uint8_t stage_of_phase[MAX_PHASES]; /* as the pattern's first coflow has them */
    uint64_t hops_at_poll;
};

/* Of a message, or the most of each over several. */
struct message_time {
    double latency_ps;  /* of its route, and at its receiver */
    double transit_ps;  /* that, and its time on the slowest link */
    double piece_bytes; /* on one route */
};

static void keep_longer(struct message_time *time, double latency_ps, double busy_ps,
                        uint64_t bytes) {
    time->latency_ps = time->latency_ps > latency_ps ? time->latency_ps : latency_ps;
    time->transit_ps =
        time->transit_ps > latency_ps + busy_ps ? time->transit_ps : latency_ps + busy_ps;
    time->piece_bytes = time->piece_bytes > (double)bytes ? time->piece_bytes : (double)bytes;
}

static void watch_link(const struct route_walker *walker, size_t link, uint32_t label,
                       uint128 bytes) {
    struct observer *observer = walker->engine->observer;
    for (size_t i = 0; i < observer->options->watched_link_count; i++)
        if (observer->watched_links[i] == link)
            observer->watched_bytes[i * observer->label_count + label] += bytes;
}

/* One run of rounds of one lane. */
struct lane_run {
    struct step at;
    uint32_t count, uses, label;
    uint64_t sent_bytes;
    struct message_time time;
};

static void follow_route(struct route_walker *walker, struct lane_run *run,
                         const struct message *message, uint64_t route, uint64_t piece_bytes) {
    struct engine *engine = walker->engine;
    const struct fabric *fabric = engine->fabric;
    double stretch = 1 + (double)message->wire_excess, longest_ps = 0;
    int64_t latency_ps = message->delay_ps;
    for (uint32_t node = run->at.chip; node != message->to; engine->hops++) {
        size_t index = engine->block.first_link[node] +
                       fabric->ops->next_port(fabric, node, message->to, &route);
        const struct link *link = &engine->block.links[index];
        bool is_first = node == run->at.chip;
        bool merges = message->merge_kind == MERGE_FIRST_LINK
                          ? is_first
                          : message->merge_kind == MERGE_LAST_LINK && link->to == message->to;
        uint64_t bytes = merges ? divide_up(piece_bytes, message->merge) : piece_bytes;
        double busy_ps = (double)link_time_ps(link, bytes, stretch);
        struct link_tally *tally = &walker->tallies[index];
        if (!tally->phase_bytes && bytes)
            LIST_ADD(walker->phase_links, (uint32_t)index);
        tally->phase_bytes += bytes * run->count;
        tally->phase_busy_ps += busy_ps * run->count;
        if (RARELY(engine->observer))
            watch_link(walker, index, run->label, (uint128)bytes * run->count * run->uses);
        run->sent_bytes += is_first ? bytes : 0;
        longest_ps = longest_ps > busy_ps ? longest_ps : busy_ps;
        latency_ps += link->latency_ps;
        node = link->to;
    }
    keep_longer(&run->time, (double)latency_ps, longest_ps, piece_bytes);
}

static void follow_message(struct route_walker *walker, struct lane_run *run,
                           const struct message *message) {
    const struct fabric *fabric = walker->engine->fabric;
    uint64_t routes[MAX_ROUTES];
    uint32_t count = fabric->ops->routes(fabric, run->at.chip, message->to, message->rotation,
                                         run->at.lane, routes);
    if (message->path != EVERY_PATH || count == 1)
        follow_route(walker, run, message,
                     routes[message->path > 0 ? (uint32_t)message->path % count : 0],
                     message->bytes);
    else
        for (uint32_t i = 0; i < count; i++)
            follow_route(walker, run, message, routes[i], even_part(message->bytes, count, i));
    walker->unread[message->to] += run->count;
    walker->all_unread += run->count;
}

static void add_receiver(struct coflows *coflows, struct coflow *coflow, uint32_t chip) {
    if (coflow->receivers.end > coflow->receivers.first &&
        coflows->members.at[coflow->receivers.end - 1] == chip)
        return;
    LIST_ADD(coflows->members, chip);
    coflow->receivers.end++;
}

/* Of a phase, over its chips and lanes. */
struct phase_time {
    double latency_ps;       /* the most of any message */
    double connection_bytes; /* the most of any lane */
    double chains_ps;        /* the sum over lanes of their rounds, end to end */
    uint32_t lanes;          /* that send */
};

static void follow_lane(struct route_walker *walker, struct coflow *coflow, uint32_t uses,
                        const struct op *op, struct step at, struct phase_time *phase) {
    const struct schedule *schedule = op->schedule;
    double connection_bytes = 0;
    bool sends = false;
    for (struct rounds rounds; (rounds = schedule->ops->rounds(schedule, at)).count;
         at.round += rounds.count) {
        struct lane_run run = {at, rounds.count, uses, op->label};
        for (uint32_t index = 0; index < rounds.sends; index++) {
            struct message message = {0};
            schedule->ops->message(schedule, at, index, &message);
            follow_message(walker, &run, &message);
            if (!schedule->leader)
                add_receiver(walker->coflows, coflow, message.to);
        }
        walker->unread[at.chip] -= (int64_t)rounds.count * rounds.receives;
        walker->all_unread -= (int64_t)rounds.count * rounds.receives;
        walker->engine->labels[op->label].sent_bytes += (uint128)run.sent_bytes * run.count * uses;
        phase->latency_ps = fmax(phase->latency_ps, run.time.latency_ps);
        /* A round that awaits nothing does not wait out a latency either. */
        phase->chains_ps +=
            run.count * (run.time.transit_ps - (rounds.receives ? 0 : run.time.latency_ps));
        connection_bytes += run.count * run.time.piece_bytes;
        sends |= rounds.sends > 0;
    }
    phase->lanes += sends;
    phase->connection_bytes = fmax(phase->connection_bytes, connection_bytes);
}

static struct phase_time follow_phase(struct route_walker *walker, struct coflow *coflow,
                                      uint32_t uses, uint32_t phase) {
    struct phase_time time = {0};
    for (uint32_t i = coflow->senders.first; i < coflow->senders.end; i++) {
        uint32_t chip = walker->coflows->members.at[i];
        const struct op *op = walker->op_of_role[program_role_of(walker->engine->program, chip)];
        const struct schedule *schedule = op->schedule;
        uint32_t lanes = phase < schedule->phases ? schedule->ops->lanes(schedule, chip, phase) : 0;
        for (uint32_t lane = 0; lane < lanes; lane++)
            follow_lane(walker, coflow, uses, op, (struct step){chip, phase, lane, 0}, &time);
    }
    return time;
}

/* Move the phase's tallies into the stage's, and return that of the busiest link. */
static double end_phase(struct route_walker *walker) {
    double busiest_ps = 0;
    for (size_t i = 0; i < walker->phase_links.count; i++) {
        struct link_tally *tally = &walker->tallies[walker->phase_links.at[i]];
        if (!tally->stage_bytes)
            LIST_ADD(walker->stage_links, walker->phase_links.at[i]);
        busiest_ps = fmax(busiest_ps, tally->phase_busy_ps);
        tally->stage_busy_ps += tally->phase_busy_ps;
        tally->stage_bytes += tally->phase_bytes;
        tally->phase_busy_ps = 0;
        tally->phase_bytes = 0;
    }
    walker->phase_links.count = 0;
    return busiest_ps;
}

static void end_stage(struct route_walker *walker, struct coflow_stage *stage, uint32_t uses) {
    struct coflows *coflows = walker->coflows;
    stage->first_load = coflows->loads.count;
    stage->load_count = walker->stage_links.count;
    for (size_t i = 0; i < stage->load_count; i++) {
        uint32_t index = walker->stage_links.at[i];
        struct link_tally *tally = &walker->tallies[index];
        struct link *link = &walker->engine->block.links[index];
        double all_ps = tally->stage_busy_ps * uses;
        link->bytes += tally->stage_bytes * uses;
        link->busy_ps = all_ps < (double)(TIME_LIMIT_PS - link->busy_ps)
                            ? link->busy_ps + (int64_t)tally->stage_busy_ps * uses
                            : TIME_LIMIT_PS;
        float busy_ps = (float)(tally->stage_busy_ps * (1 + FLT_EPSILON)); /* never rounded down */
        LIST_ADD(coflows->loads, ((struct link_load){index, busy_ps, tally->stage_bytes}));
        tally->stage_busy_ps = 0;
        tally->stage_bytes = 0;
    }
    walker->stage_links.count = 0;
    LIST_ADD(coflows->stages, *stage);
    *stage = (struct coflow_stage){0};
}

/* A phase that loads other links than the one before begins a new stage. */
static void assign_stage(struct route_walker *walker, struct transfer_pattern *pattern,
                         uint32_t phase, uint64_t *links_before) {
    uint64_t links = 0;
    for (size_t i = 0; i < walker->phase_links.count; i++)
        links += hash_add(0, walker->phase_links.at[i]);
    pattern->stage_count += !phase || (links != *links_before && pattern->stage_count < MAX_STAGES);
    walker->stage_of_phase[phase] = (uint8_t)(pattern->stage_count - 1);
    *links_before = links;
}

static void load_coflow(struct route_walker *walker, struct transfer_pattern *pattern,
                        struct coflow *coflow, uint32_t phases) {
    struct coflows *coflows = walker->coflows;
    bool is_first = coflow == coflows->all.at + pattern->coflows.first;
    struct coflow_stage stage = {0};
    uint64_t links_before = 0;
    coflow->first_stage = (uint32_t)coflows->stages.count;
    coflow->receivers.first = coflow->receivers.end = (uint32_t)coflows->members.count;
    coflow->lead_ps = (double)coflow->schedule->launch_ps;
    for (uint32_t phase = 0; phase < phases; phase++) {
        struct phase_time time = follow_phase(walker, coflow, pattern->uses, phase);
        if (is_first)
            assign_stage(walker, pattern, phase, &links_before);
        if (phase && walker->stage_of_phase[phase] != walker->stage_of_phase[phase - 1])
            end_stage(walker, &stage, pattern->uses);
        double busy_ps = end_phase(walker);
        stage.busy_ps += busy_ps;
        stage.connection_bytes += time.connection_bytes;
        coflow->lag_ps += time.latency_ps;
        coflow->wire_ps += fmax(busy_ps + time.latency_ps, time.chains_ps / fmax(1, time.lanes));
    }
    end_stage(walker, &stage, pattern->uses);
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

static enum flow_outcome load_pattern(struct route_walker *walker, struct transfer_pattern *pattern,
                                      struct error *err) {
    struct coflows *coflows = walker->coflows;
    uint32_t phases = 0;
    for (uint32_t i = pattern->roles.first; i < pattern->roles.end; i++) {
        walker->op_of_role[coflows->roles[i].role] = coflows->roles[i].op;
        phases = max_u32(phases, coflows->roles[i].op->schedule->phases);
    }
    for (uint32_t i = pattern->coflows.first; i < pattern->coflows.end; i++) {
        load_coflow(walker, pattern, &coflows->all.at[i], phases);
        if (walker->engine->hops < walker->hops_at_poll + POLL_EVERY_HOPS)
            continue;
        walker->hops_at_poll = walker->engine->hops;
        if (!flow_keeps_going(walker->engine, LOADING_SHARE * i / (double)coflows->all.count, err))
            return FLOW_FAILED;
    }
    return all_is_received(walker, pattern) ? FLOW_DONE : FLOW_STUCK;
}

enum flow_outcome coflows_load(struct coflows *coflows, struct error *err) {
    struct engine *engine = coflows->engine;
    struct route_walker walker = {
        .coflows = coflows,
        .engine = engine,
        .tallies = allocate(block_link_count(&engine->block), sizeof *walker.tallies),
        .op_of_role = allocate(program_role_count(engine->program), sizeof(struct op *)),
        .unread = allocate(engine->fabric->chips, sizeof *walker.unread),
    };
    enum flow_outcome outcome = FLOW_DONE;
    for (size_t i = 0; outcome == FLOW_DONE && i < coflows->patterns.count; i++)
        outcome = load_pattern(&walker, &coflows->patterns.at[i], err);
    free(walker.tallies);
    free(walker.phase_links.at);
    free(walker.stage_links.at);
    free(walker.op_of_role);
    free(walker.unread);
    return outcome;
}
