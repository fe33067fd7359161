#include "sim/engine/effort.h"

#include "base/integers.h"
#include "sim/role.h"

#include <math.h>
#include <stdlib.h>

enum {
    CHIPS_SAMPLED = 4,
    MESSAGES_SAMPLED = 64
}; /* of a role, and of a round */

static double hops_of_message(const struct fabric *fabric, uint32_t chip,
                              const struct message *message) {
    uint64_t routes[MAX_ROUTES];
    fabric->ops->routes(fabric, chip, message->to, 0, 0, routes);
    double links = 0;
    for (uint32_t node = chip; node != message->to; links++)
        node = fabric->ops
                   ->link(fabric, node, fabric->ops->next_port(fabric, node, message->to, routes))
                   .to;
    return links * ceil((double)message->bytes / fabric->packet_bytes);
}

static double hops_of_round(const struct fabric *fabric, const struct schedule *schedule,
                            struct step at, uint32_t sends) {
    uint32_t sampled = min_u32(sends, MESSAGES_SAMPLED);
    double hops = 0;
    for (uint64_t i = 0; i < sampled; i++) {
        struct message message = {0};
        schedule->ops->message(schedule, at, (uint32_t)(i * sends / sampled), &message);
        hops += hops_of_message(fabric, at.chip, &message) * sends / sampled;
    }
    return hops;
}

static double hops_of_transfer(const struct fabric *fabric, const struct schedule *schedule,
                               uint32_t chip) {
    double hops = 0;
    for (uint32_t phase = 0; phase < schedule->phases; phase++) {
        for (uint32_t lane = schedule->ops->lanes(schedule, chip, phase); lane-- > 0;) {
            struct step at = {chip, phase, lane, 0};
            for (struct rounds run; (run = schedule->ops->rounds(schedule, at)).count;
                 at.round += run.count)
                hops += run.count * hops_of_round(fabric, schedule, at, run.sends);
        }
    }
    return hops;
}

double packet_hops_of_program(const struct fabric *fabric, const struct program *program) {
    uint32_t *seen = allocate(program_role_count(program), sizeof *seen);
    double hops = 0;
    for (uint32_t chip = 0; chip < fabric->chips; chip++) {
        uint32_t number = program_role_of(program, chip);
        const struct role *role = program_role(program, number);
        if (!role->op_count)
            continue;
        uint32_t stride = (uint32_t)divide_up(role->chips, CHIPS_SAMPLED), place = seen[number]++;
        for (uint32_t op = 0; place % stride == 0 && op < role->op_count; op++)
            if (role->ops[op].schedule)
                hops += min_u32(stride, role->chips - place) *
                        hops_of_transfer(fabric, role->ops[op].schedule, chip);
    }
    free(seen);
    return hops;
}

static double packets_created(const struct fabric *fabric, const struct traffic *traffic) {
    return fabric->chips * (double)traffic->end_ps / traffic->interval_ps;
}

double packet_hops_of_traffic(const struct fabric *fabric, const struct traffic *traffic) {
    return packets_created(fabric, traffic) * traffic->mean_hops;
}

double packets_held_by_traffic(const struct fabric *fabric, const struct traffic *traffic) {
    double channels =
        (double)fabric->chips * fabric->ops->port_count(fabric, 0) * traffic->mean_hops;
    return fmin(packets_created(fabric, traffic),
                channels * (double)fabric->buffer_bytes / fabric->packet_bytes);
}
