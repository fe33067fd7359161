#include "sim/driver/effort.h"

#include "base/numbering.h"
#include "sim/engine/transfer.h"

#include <math.h>
#include <stdlib.h>

#define MAX_HOPS_PER_RANK 5e10
#define MAX_BYTES_PER_RANK 16e9
#define BYTES_PER_GB 1e9

/* Of fair links, measured. A cost is in hops, for each hop of a transfer that sends bursts. */
#define BYTES_PER_CONNECTION 500
#define BURST_MESSAGES 24
#define BURST_HOP_COST 4
#define BURST_HOP_COST_ON_A_GRID 20

/* A lone transfer with so many messages of each chip under way, as in a large all-to-all, ends
 * when its busiest link has carried all, in whatever order. Measured: the order of ties then moves
 * it by under 1%. */
#define CROWDED_MESSAGES 200
#define CROWDED_MESSAGES_ON_A_GRID 60 /* where routes are longer, and more meet on a link */

/* What the flow fidelity spends, in the hops of chunks that take as long. Measured. */
#define FLOW_HOPS_A_MESSAGE 1.5
#define FLOW_HOPS_A_HOP 0.3
#define FLOW_HOPS_A_CHIP 100
#define FLOW_BYTES_A_PATTERN 300 /* on each chip */

/* Packets and flows are counted from a sample of the messages. */
enum {
    CHIPS_SAMPLED = 4,     /* of a role */
    MESSAGES_SAMPLED = 64, /* of a round */
};

/* Packets take a run of rounds round by round, and flows all at once. */
static double hops_of_rounds(const struct fabric *fabric, const struct schedule *schedule,
                             struct step at, struct rounds rounds, enum fidelity fidelity) {
    uint32_t sends = rounds.sends;
    uint32_t sampled = min_u32(sends, MESSAGES_SAMPLED);
    double hops = 0;
    for (uint64_t i = 0; i < sampled; i++) {
        struct message message = {0};
        schedule->ops->message(schedule, at, (uint32_t)(i * sends / sampled), &message);
        double packets = ceil((double)message.bytes / fabric->packet_bytes);
        double links = fabric_survey_route(fabric, at.chip, message.to).links;
        hops += fidelity == FIDELITY_FLOW ? FLOW_HOPS_A_MESSAGE + FLOW_HOPS_A_HOP * links
                                          : links * packets * rounds.count;
    }
    return sampled ? hops * sends / sampled : 0;
}

static double hops_of_transfer(const struct fabric *fabric, const struct schedule *schedule,
                               uint32_t chip, enum fidelity fidelity) {
    double hops = 0;
    for (uint32_t phase = 0; phase < schedule->phases; phase++) {
        for (uint32_t lane = schedule->ops->lanes(schedule, chip, phase); lane-- > 0;) {
            struct step at = {chip, phase, lane, 0};
            for (struct rounds run; (run = schedule->ops->rounds(schedule, at)).count;
                 at.round += run.count)
                hops += hops_of_rounds(fabric, schedule, at, run, fidelity);
        }
    }
    return hops;
}

static double packet_hops_of_program(const struct fabric *fabric, const struct program *program) {
    uint32_t *seen = allocate(program_role_count(program), sizeof *seen);
    double hops = 0;
    for (uint32_t chip = 0; chip < fabric->chips; chip++) {
        uint32_t number = program_role_of(program, chip);
        const struct role *role = program_role(program, number);
        if (!role->op_count)
            continue;
        uint32_t stride = (uint32_t)divide_up(role->chips, CHIPS_SAMPLED);
        uint32_t place = seen[number]++;
        if (place % stride)
            continue;
        for (uint32_t op = 0; op < role->op_count; op++)
            if (role->ops[op].schedule)
                hops += min_u32(stride, role->chips - place) *
                        hops_of_transfer(fabric, role->ops[op].schedule, chip, FIDELITY_PACKET);
    }
    free(seen);
    return hops;
}

/* Each schedule of a role is followed once, and about one chip of each role is played. */
static struct effort flow_effort(const struct fabric *fabric, const struct program *program) {
    bool *is_counted = allocate(program_role_count(program), sizeof *is_counted);
    struct effort effort = {.hops = (double)FLOW_HOPS_A_CHIP * fabric->chips};
    for (uint32_t chip = 0; chip < fabric->chips; chip++) {
        uint32_t number = program_role_of(program, chip);
        const struct role *role = program_role(program, number);
        if (!role->op_count || is_counted[number])
            continue;
        is_counted[number] = true;
        struct numbering schedules = {0};
        for (const struct op *op = role->ops; op < role->ops + role->op_count; op++) {
            uint32_t known = schedules.count;
            if (op->schedule &&
                numbering_add(&schedules, &op->schedule, sizeof op->schedule) == known)
                effort.hops +=
                    role->chips * hops_of_transfer(fabric, op->schedule, chip, FIDELITY_FLOW);
        }
        effort.ops += role->op_count;
        effort.memory_bytes += (schedules.count + 1.0) * role->chips * FLOW_BYTES_A_PATTERN;
        numbering_free(&schedules);
    }
    free(is_counted);
    return effort;
}

/* Should the network saturate, every buffer on the packets' ways fills. */
static void add_traffic(struct effort *effort, const struct fabric *fabric,
                        const struct traffic *traffic) {
    double created = fabric->chips * (double)traffic->end_ps / traffic->interval_ps;
    double channels =
        (double)fabric->chips * fabric->ops->port_count(fabric, 0) * traffic->mean_hops;
    double held = fmin(created, channels * (double)fabric->buffer_bytes / fabric->packet_bytes);
    effort->hops += created * traffic->mean_hops;
    effort->memory_bytes += held * sizeof(struct event);
}

/* Rates change often where many chips are simulated that each send a burst. */
static void add_sharing(struct effort *effort, const struct fabric *fabric,
                        const struct program *program, uint32_t class_size) {
    double burst_cost = fabric->nodes > fabric->chips ? BURST_HOP_COST : BURST_HOP_COST_ON_A_GRID;
    if (class_size > 1)
        burst_cost = 0; /* most chips are then in step */
    for (uint32_t i = 0; i < program_role_count(program); i++) {
        const struct role *role = program_role(program, i);
        double chips = (double)role->chips / class_size;
        effort->memory_bytes += chips * role->messages_at_once * BYTES_PER_CONNECTION;
        for (const struct op *op = role->ops; burst_cost > 0 && op < role->ops + role->op_count;
             op++)
            if (op->schedule && op->schedule->messages_at_once >= BURST_MESSAGES)
                effort->sharing_hops += chips * op->schedule->hops_per_chip * burst_cost;
    }
}

struct effort effort_of(const struct fabric *fabric, const struct program *program,
                        const struct run_options *options, uint32_t class_size) {
    if (options->fidelity == FIDELITY_FLOW)
        return flow_effort(fabric, program);
    double chip_bytes = (double)fabric->ops->port_count(fabric, 0) * sizeof(struct link) +
                        sizeof(struct running_chip);
    struct effort effort = {.memory_bytes = chip_bytes * fabric->chips / class_size};
    for (uint32_t i = 0; i < program_role_count(program); i++) {
        const struct role *role = program_role(program, i);
        double chips = (double)role->chips / class_size;
        effort.hops += chips * role->hops_per_chip;
        effort.ops += chips * role->op_count;
        effort.memory_bytes += chips * (sizeof(struct transfer) + sizeof(struct lane) +
                                        role->messages_at_once * sizeof(struct event) +
                                        (double)role->join_count * sizeof(uint32_t));
    }
    if (options->fidelity == FIDELITY_CHUNK &&
        link_rule_for(fabric, program, options) == LINKS_FAIR)
        add_sharing(&effort, fabric, program, class_size);
    if (options->traffic)
        add_traffic(&effort, fabric, options->traffic);
    else if (options->fidelity == FIDELITY_PACKET)
        effort.hops = fmax(effort.hops, packet_hops_of_program(fabric, program) / class_size);
    return effort;
}

enum link_rule link_rule_for(const struct fabric *fabric, const struct program *program,
                             const struct run_options *options) {
    if (options->fidelity == FIDELITY_PACKET)
        return LINKS_QUEUE;
    const struct schedule *last = NULL;
    double crowd = fabric->nodes > fabric->chips ? CROWDED_MESSAGES : CROWDED_MESSAGES_ON_A_GRID;
    bool is_one_crowd = true;
    for (uint32_t i = 0; i < program_role_count(program); i++) {
        const struct role *role = program_role(program, i);
        uint32_t transfers = 0;
        for (const struct op *op = role->ops; op < role->ops + role->op_count; op++) {
            if (!op->schedule)
                continue;
            if (++transfers > 1)
                return LINKS_FAIR;
            is_one_crowd &=
                op->schedule->messages_at_once >= crowd && (!last || last == op->schedule);
            last = op->schedule;
        }
    }
    if (is_one_crowd)
        return LINKS_QUEUE;
    uint32_t neighbour =
        fabric->ops->port_count(fabric, 0) ? fabric->ops->link(fabric, 0, 0).to : 0;
    bool has_switch = neighbour != NO_NODE && neighbour >= fabric->chips;
    return has_switch ? LINKS_FAIR : LINKS_QUEUE_TO_NEIGHBOURS;
}

static const char *how_to_shrink(const struct run_options *options) {
    if (options->traffic)
        return "use fewer chips, a shorter --warmup and --duration, a larger packet.size or more "
               "MPI ranks";
    if (options->fidelity == FIDELITY_PACKET)
        return "use fewer chips, less data, a larger packet.size or more MPI ranks";
    if (options->fidelity == FIDELITY_FLOW)
        return "use fewer chips or another algorithm, or --network chunk if the run folds";
    return "use --network flow, fewer chips, another algorithm, more MPI ranks, or a run that "
           "folds (a torus or "
           "cluster with no faults or jitter)";
}

bool effort_check(struct effort effort, const struct run_options *options, uint32_t ranks,
                  struct error *err) {
    if ((effort.hops + effort.ops) / ranks > MAX_HOPS_PER_RANK)
        return FAIL_INPUT(err,
                          "this run would take about %.1e hops, past the limit of %.0e a rank; %s",
                          effort.hops + effort.ops, MAX_HOPS_PER_RANK, how_to_shrink(options));
    if (effort.memory_bytes / ranks > MAX_BYTES_PER_RANK)
        return FAIL_INPUT(err,
                          "this run would take about %.0f GB, past the limit of %.0f GB a rank; %s",
                          effort.memory_bytes / BYTES_PER_GB, MAX_BYTES_PER_RANK / BYTES_PER_GB,
                          how_to_shrink(options));
    memory_announce((uint64_t)(effort.memory_bytes / ranks));
    return true;
}
