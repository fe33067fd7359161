#include "collectives/verify/walk.h"

#include <stdlib.h>

struct lane_walk {
    struct rounds run; /* its count is of the rounds left, the present one included */
    bool is_open;
    uint32_t arrivals;
};

struct schedule_walk {
    const struct collective *collective;
    struct walker walker;
    uint32_t *members;
    struct lane_walk *lanes; /* by rank, then lane */
    uint32_t lane_count, open_lanes;
};

static struct lane_walk *lane_at(const struct schedule_walk *walk, uint32_t rank, uint32_t lane) {
    return &walk->lanes[(size_t)rank * walk->lane_count + lane];
}

static bool send_messages(struct schedule_walk *walk, uint32_t rank, struct step at,
                          struct error *err) {
    const struct schedule *schedule = &walk->collective->schedule;
    const struct group *group = &walk->collective->group;
    struct lane_walk *lane = lane_at(walk, rank, at.lane);
    if (!lane->run.count)
        lane->run = schedule->ops->rounds(schedule, at);
    if (!lane->run.count) {
        lane->run = (struct rounds){0};
        lane->is_open = false;
        walk->open_lanes--;
        return true;
    }
    lane->run.count--;
    for (uint32_t index = 0; index < lane->run.sends; index++) {
        struct walked_message sent = {at, index, rank};
        schedule->ops->message(schedule, at, index, &sent.message);
        sent.to_rank = group_rank(group, sent.message.to);
        if (sent.to_rank >= group->size || walk->members[sent.to_rank] != sent.message.to ||
            sent.to_rank == rank || sent.message.lane >= walk->lane_count)
            return FAIL_RUN(err,
                            "chip%u sends to lane %u of chip%u, which is no partner of its own",
                            at.chip, sent.message.lane, sent.message.to);
        lane_at(walk, sent.to_rank, sent.message.lane)->arrivals++;
        if (!walk->walker.see_message(walk->walker.context, &sent, err))
            return false;
    }
    return true;
}

static bool walk_round(struct schedule_walk *walk, uint32_t phase, uint32_t round,
                       struct error *err) {
    uint32_t size = walk->collective->group.size;
    for (uint32_t rank = 0; rank < size; rank++)
        for (uint32_t lane = 0; lane < walk->lane_count; lane++)
            if (lane_at(walk, rank, lane)->is_open &&
                !send_messages(walk, rank, (struct step){walk->members[rank], phase, lane, round},
                               err))
                return false;
    for (size_t i = 0; i < (size_t)size * walk->lane_count; i++) {
        struct lane_walk *lane = &walk->lanes[i];
        if (lane->arrivals != lane->run.receives)
            return FAIL_RUN(err, "chip%u awaits %u messages but is sent %u",
                            walk->members[i / walk->lane_count], lane->run.receives,
                            lane->arrivals);
        lane->arrivals = 0;
    }
    return walk->walker.end_round(walk->walker.context, phase, err);
}

static bool walk_phase(struct schedule_walk *walk, uint32_t phase, struct error *err) {
    const struct schedule *schedule = &walk->collective->schedule;
    for (uint32_t rank = 0; rank < walk->collective->group.size; rank++)
        for (uint32_t lane = schedule->ops->lanes(schedule, walk->members[rank], phase); lane-- > 0;
             walk->open_lanes++)
            lane_at(walk, rank, lane)->is_open = true;
    for (uint32_t round = 0; walk->open_lanes; round++)
        if (!walk_round(walk, phase, round, err))
            return FAIL_WITHIN(err, "phase %u, round %u", phase, round);
    return true;
}

bool walk_schedule(const struct collective *collective, uint32_t chip, struct walker walker,
                   struct error *err) {
    const struct group *group = &collective->group;
    uint32_t lane_count = collective->schedule.max_lanes;
    struct schedule_walk walk = {.collective = collective,
                                 .walker = walker,
                                 .members = allocate(group->size, sizeof(uint32_t)),
                                 .lanes =
                                     allocate(group->size, lane_count * sizeof(struct lane_walk)),
                                 .lane_count = lane_count};
    for (uint32_t rank = 0; rank < group->size; rank++)
        walk.members[rank] = group_chip_at(group, chip, rank);
    bool ok = true;
    for (uint32_t phase = 0; ok && phase < collective->schedule.phases; phase++)
        ok = walk_phase(&walk, phase, err);
    free(walk.members);
    free(walk.lanes);
    return ok;
}
