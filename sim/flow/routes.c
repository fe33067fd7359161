#include "sim/flow/routes.h"

#include "base/hash.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

enum {
    POLL_EVERY_WORK = 1 << 16,    /* messages */
    LEAST_MESSAGES_TO_FOLD = 256, /* from each chip at once, as in a large all-to-all */
};

struct route_walker walker_new(struct coflows *coflows) {
    struct engine *engine = coflows->engine;
    size_t links = block_link_count(&engine->block);
    struct route_walker walker = {
        .coflows = coflows,
        .engine = engine,
        .tallies = allocate_aligned(tally_index(links), sizeof *walker.tallies),
        .far_ends = allocate(tally_index(links), sizeof *walker.far_ends),
        .op_of_role = allocate(program_role_count(engine->program), sizeof(struct op *)),
        .unread = allocate(engine->fabric->chips, sizeof *walker.unread),
    };
    for (size_t i = 0; i < links; i++) {
        const struct link *link = &engine->block.links[i];
        *walker_tally(&walker, i) = (struct link_tally){link->ps_per_byte, (float)link->latency_ps};
        walker.far_ends[tally_index(i)] = link->to;
    }
    return walker;
}

void walker_free(struct route_walker *walker) {
    free(walker->tallies);
    free(walker->far_ends);
    free(walker->listed.at);
    free(walker->op_of_role);
    free(walker->unread);
}

void walker_take_up(struct route_walker *walker, const struct transfer_pattern *pattern) {
    const struct pattern_role *roles = walker->coflows->roles;
    for (uint32_t i = pattern->roles.first; i < pattern->roles.end; i++)
        walker->op_of_role[roles[i].role] = roles[i].op;
}

ALWAYS_INLINE struct link_tally *open_tally(struct route_walker *walker, size_t link) {
    struct link_tally *tally = walker_tally(walker, link);
    if (RARELY(tally->connections == 0)) {
        tally->connections = FLT_MIN;
        LIST_ADD(walker->listed, (uint32_t)link);
    }
    return tally;
}

/* One run of rounds of one lane, and the most that any of its messages takes. */
struct lane_run {
    struct step at;
    int64_t count; /* negative to take back what was tallied */
    uint64_t sent_bytes;
    double transit_ps; /* its route's latency, and its time on the slowest link */
    double latency_ps; /* the least */
};

/* Whether the sender in hand has not lately sent along this route. Notes that it now has. */
static bool is_new_connection(struct route_walker *walker, uint32_t dst, uint64_t route) {
    uint64_t name = hash_add(route, walker->sender_serial * MAX_CHIPS + dst);
    uint64_t *known = &walker->connections[name % KNOWN_CONNECTIONS];
    bool is_new = *known != name;
    *known = name;
    return is_new;
}

static void follow_route(struct route_walker *walker, struct lane_run *run,
                         const struct message *message, uint64_t route, uint64_t piece_bytes) {
    const struct fabric *fabric = walker->engine->fabric;
    const size_t *first_link = walker->engine->block.first_link;
    uint32_t (*next_port)(const struct fabric *, uint32_t, uint32_t, uint64_t *) =
        route & ROUTE_DETOUR || !fabric->healthy_ops ? fabric->ops->next_port
                                                     : fabric->healthy_ops->next_port;
    uint32_t src = run->at.chip, dst = message->to, hops = 0;
    double stretch = 1 + (double)message->wire_excess, times = stretch * (double)run->count;
    float latency_ps = (float)message->delay_ps, longest_ps = 0;
    float opened = run->count < 0 ? -1.0F : is_new_connection(walker, dst, route);
    for (uint32_t node = src; node != dst; hops++) {
        size_t link = first_link[node] + next_port(fabric, node, dst, &route);
        uint32_t to = walker->far_ends[tally_index(link)];
        struct link_tally *tally = open_tally(walker, link);
        int64_t bytes = (int64_t)piece_bytes;
        float connections = opened;
        if (RARELY(message->merge_kind != MERGE_NONE) &&
            merges_on_link(message->merge_kind, node == src, to == dst)) {
            bytes = (int64_t)divide_up(piece_bytes, message->merge);
            connections /= message->merge;
        }
        tally->connections += connections;
        run->sent_bytes += node == src ? bytes : 0;
        tally->bytes += (uint64_t)bytes * (uint64_t)run->count;
        tally->wire_bytes += (double)bytes * times;
        float busy_ps = (float)((double)bytes * tally->ps_per_byte);
        longest_ps = busy_ps > longest_ps ? busy_ps : longest_ps;
        latency_ps += tally->latency_ps;
        node = to;
    }
    walker->engine->hops += hops;
    double transit_ps = latency_ps + longest_ps * stretch;
    run->latency_ps = latency_ps < run->latency_ps ? latency_ps : run->latency_ps;
    run->transit_ps = transit_ps > run->transit_ps ? transit_ps : run->transit_ps;
}

struct route_list {
    uint32_t count;
    uint64_t at[MAX_ROUTES];
};

static void find_routes(const struct fabric *fabric, const struct fabric_ops *ops, struct step at,
                        const struct message *message, struct route_list *routes) {
    routes->count =
        ops->routes(fabric, at.chip, message->to, message->rotation, at.lane, routes->at);
}

static void follow_routes(struct route_walker *walker, struct lane_run *run,
                          const struct message *message, const struct route_list *routes) {
    if (routes->count == 1)
        follow_route(walker, run, message, routes->at[0], message->bytes);
    else if (message->path != EVERY_PATH)
        follow_route(walker, run, message, routes->at[(uint32_t)message->path % routes->count],
                     message->bytes);
    else
        for (uint32_t i = 0; i < routes->count; i++)
            follow_route(walker, run, message, routes->at[i],
                         even_part(message->bytes, routes->count, i));
}

void walker_follow_message(struct route_walker *walker, struct step at,
                           const struct message *message) {
    const struct fabric *fabric = walker->engine->fabric;
    struct route_list routes;
    find_routes(fabric, fabric->ops, at, message, &routes);
    follow_routes(walker, &(struct lane_run){at, 1}, message, &routes);
}

static bool has_detour(const struct route_list *routes) {
    uint64_t bits = 0;
    for (uint32_t i = 0; i < routes->count; i++)
        bits |= routes->at[i];
    return bits & ROUTE_DETOUR;
}

enum walk_kind {
    WALK_ALL,
    WALK_HEALTHY, /* the routes that the fabric would have without its faults */
    WALK_DETOURS, /* only what detours change of those */
};

struct phase_walk {
    struct coflow *coflow;
    enum walk_kind kind;
    uint64_t uses; /* of each message in the labels' bytes */
    struct phase_time time;
};

static void add_receiver(struct coflows *coflows, struct coflow *coflow, uint32_t chip) {
    if (coflow->receivers.end > coflow->receivers.first &&
        coflows->members.at[coflow->receivers.end - 1] == chip)
        return;
    LIST_ADD(coflows->members, chip);
    coflow->receivers.end++;
}

static void follow_message(struct route_walker *walker, const struct phase_walk *walk,
                           struct lane_run *run, const struct message *message) {
    const struct fabric *fabric = walker->engine->fabric;
    bool is_healthy = walk->kind == WALK_HEALTHY && fabric->healthy_ops;
    struct route_list routes;
    find_routes(fabric, is_healthy ? fabric->healthy_ops : fabric->ops, run->at, message, &routes);
    if (walk->kind == WALK_DETOURS && !has_detour(&routes))
        return;
    follow_routes(walker, run, message, &routes);
    if (walk->kind == WALK_DETOURS) {
        find_routes(fabric, fabric->healthy_ops, run->at, message, &routes);
        follow_routes(walker, &(struct lane_run){run->at, -run->count}, message, &routes);
    }
    if (walk->kind != WALK_ALL)
        return;
    walker->unread[message->to] += run->count;
    walker->all_unread += run->count;
    if (walk->coflow->shape == COFLOW_SEND)
        add_receiver(walker->coflows, walk->coflow, message->to);
}

static void follow_lane(struct route_walker *walker, struct phase_walk *walk, const struct op *op,
                        struct step at) {
    const struct schedule *schedule = op->schedule;
    bool sends = false;
    for (struct rounds rounds; (rounds = schedule->ops->rounds(schedule, at)).count;
         at.round += rounds.count) {
        struct lane_run run = {at, rounds.count, .latency_ps = INFINITY};
        for (uint32_t index = 0; index < rounds.sends; index++) {
            struct message message = {0};
            schedule->ops->message(schedule, at, index, &message);
            follow_message(walker, walk, &run, &message);
        }
        int64_t awaited = walk->kind == WALK_ALL ? run.count * rounds.receives : 0;
        walker->unread[at.chip] -= awaited;
        walker->all_unread -= awaited;
        walker->work += rounds.sends;
        walker->engine->labels[op->label].sent_bytes +=
            (uint128)run.sent_bytes * rounds.count * walk->uses;
        if (run.latency_ps < walk->time.latency_ps)
            walk->time.latency_ps = run.latency_ps;
        /* A round that awaits nothing does not wait out a latency either. */
        if (rounds.sends)
            walk->time.chains_ps +=
                rounds.count * (run.transit_ps - (rounds.receives ? 0 : run.latency_ps));
        sends |= rounds.sends > 0;
    }
    walk->time.lanes += sends;
    walk->time.rounds = max_u32(walk->time.rounds, at.round);
}

/* Of the senders whose `folded` coordinates are zero. */
static void follow_senders(struct route_walker *walker, struct phase_walk *walk, uint32_t phase,
                           const struct coordinates *folded) {
    struct index_range senders = walk->coflow->senders;
    for (uint32_t i = senders.first; i < senders.end && !walker->is_interrupted; i++) {
        uint32_t chip = walker->coflows->members.at[i];
        if (folded && coordinates_index(folded, chip))
            continue;
        const struct op *op = walker_op_of(walker, chip);
        const struct schedule *schedule = op->schedule;
        uint32_t lanes = phase < schedule->phases ? schedule->ops->lanes(schedule, chip, phase) : 0;
        walker->sender_serial++;
        for (uint32_t lane = 0; lane < lanes; lane++)
            follow_lane(walker, walk, op, (struct step){chip, phase, lane, 0});
        if (RARELY(walker->work >= POLL_EVERY_WORK)) {
            double done =
                walker->progress_of_coflow * (i - senders.first) / (senders.end - senders.first);
            walker->work = 0;
            walker->is_interrupted =
                !flow_keeps_going(walker->engine, walker->progress + done, &(struct error){0});
        }
    }
}

/* Give every link what the links of its class were given, for each chip that was left out. */
static void unfold_tallies(struct route_walker *walker, const struct coordinates *folded) {
    const struct block *real = &walker->engine->block;
    struct block classes;
    block_build(&classes, real->fabric, folded, NULL);
    struct link_tally *sums = allocate_aligned(block_link_count(&classes), sizeof *sums);
    memset(sums, 0, block_link_count(&classes) * sizeof *sums);
    for (int gives = 0; gives <= 1; gives++)
        for (uint32_t node = 0; node < real->fabric->nodes; node++)
            for (uint32_t port = 0; port < block_port_count(real, node); port++) {
                size_t index = block_link_index(&classes, node, port);
                struct link_tally *tally = open_tally(walker, real->first_link[node] + port);
                if (gives) {
                    tally->bytes = sums[index].bytes * classes.link_weights[index];
                    tally->connections =
                        FLT_MIN + sums[index].connections * (float)classes.link_weights[index];
                    tally->wire_bytes = sums[index].wire_bytes * classes.link_weights[index];
                } else {
                    sums[index].connections += tally->connections;
                    sums[index].bytes += tally->bytes;
                    sums[index].wire_bytes += tally->wire_bytes;
                }
            }
    free(sums);
    block_free(&classes);
}

/* Where all chips run one schedule of very many messages together, those of one chip of each
 * class give the loads of the healthy routes. */
static struct coordinates choose_fold(const struct route_walker *walker,
                                      const struct coflow *coflow) {
    const struct fabric *fabric = walker->engine->fabric;
    bool is_everyone = coflow->senders.end - coflow->senders.first == fabric->chips;
    if (!is_everyone || coflow->schedule->messages_at_once < LEAST_MESSAGES_TO_FOLD)
        return (struct coordinates){0};
    for (uint32_t chip = 0; chip < fabric->chips; chip++)
        if (walker_op_of(walker, chip)->schedule != coflow->schedule ||
            walker_op_of(walker, chip)->label != walker_op_of(walker, 0)->label)
            return (struct coordinates){0};
    return symmetry_folded_coordinates(&coflow->schedule->symmetry, fabric);
}

struct phase_time walker_follow_phase(struct route_walker *walker, struct coflow *coflow,
                                      uint32_t uses, uint32_t phase) {
    const struct fabric *fabric = walker->engine->fabric;
    struct phase_walk walk = {coflow, WALK_ALL, uses, {INFINITY}};
    struct coordinates folded = choose_fold(walker, coflow);
    if (!folded.count) {
        follow_senders(walker, &walk, phase, NULL);
        return walk.time;
    }
    walk = (struct phase_walk){
        coflow, WALK_HEALTHY, (uint64_t)uses * coordinates_size(&folded), {INFINITY}};
    follow_senders(walker, &walk, phase, &folded);
    unfold_tallies(walker, &folded);
    if (fabric_has_detours(fabric))
        follow_senders(walker, &(struct phase_walk){coflow, WALK_DETOURS}, phase, NULL);
    walk.time.chains_ps = 0; /* the chips that were followed need not be typical */
    return walk.time;
}
