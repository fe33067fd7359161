/* player.c - plays one chip of each class, with a few events for each transfer. */
#include "sim/flow/quotient.h"

#include "sim/lock_step.h"

#include <stdlib.h>

enum {
    POLL_EVERY_EVENTS = 1 << 16,

    /* An event is the number of a transit; or has MEETING_BIT and the number of a meeting; or has
     * OP_END_BIT, a class and an operation. Operations thus end last in an instant, and on each
     * chip in their order, as among chunks. */
    OP_BITS = 32,
    MEETING_BIT = 62,
    OP_END_BIT = 63,
};

/* A participant or a merged coflow, in one transfer. */
struct entry_count {
    uint32_t done; /* of what it waits for */
    uint32_t op;   /* of a participant that has entered */
};

/* A merged coflow under way. */
struct transit {
    uint32_t tag, merged;
    uint32_t next_stage; /* one past the count while it waits out its lag */
    int64_t stage_began_ps;
};

/* Of one stage of a pattern: the transits that are done, and wait for those that nearly are. */
struct stage_meeting {
    LIST_OF(uint32_t) waiting;
    uint32_t flowing;
    int64_t deadline_ps;
};

struct played_class {
    uint32_t chip, size;
    int64_t *began_ps; /* by operation */
};

struct flow_player {
    struct engine *engine;
    const struct quotient *quotient;
    struct link_sharing *sharing;
    struct played_class *classes;
    size_t *first_count; /* by tag: its participants', then its merged coflows' */
    struct entry_count *counts;
    LIST_OF(struct transit) transits;
    LIST_OF(uint32_t) spare_transits;
    struct stage_meeting *meetings; /* by the stage of the pattern's first merged coflow */
    struct heap events;
    int64_t now_ps;
    double ops, ops_ended;
};

static void end_op_at(struct flow_player *player, uint32_t chip_class, uint32_t op,
                      int64_t end_ps) {
    heap_push(&player->events, (double)end_ps,
              UINT64_C(1) << OP_END_BIT | (uint64_t)chip_class << OP_BITS | op);
}

static void wake_after(struct flow_player *player, uint32_t transit, double span_ps) {
    heap_push(&player->events, ceil((double)player->now_ps + span_ps), transit);
}

static struct merged_pattern pattern_of(const struct flow_player *player, uint32_t tag) {
    return player->quotient->patterns[player->quotient->coflows->pattern_of_tag[tag]];
}

static uint32_t meeting_of(const struct flow_player *player, const struct transit *transit) {
    uint32_t first = pattern_of(player, transit->tag).coflows.first;
    return player->quotient->merged.at[first].first_stage + transit->next_stage - 1;
}

static void end_meeting(struct flow_player *player, struct stage_meeting *meeting) {
    while (meeting->waiting.count)
        wake_after(player, meeting->waiting.at[--meeting->waiting.count], 0);
}

/* One that was held back waits a little for the rest of its pattern (sim/lock_step.h). */
static void end_stage(void *context, uint32_t number) {
    struct flow_player *player = context;
    const struct transit *transit = &player->transits.at[number];
    uint32_t stage =
        player->quotient->merged.at[transit->merged].first_stage + transit->next_stage - 1;
    struct stage_meeting *meeting = &player->meetings[meeting_of(player, transit)];
    int64_t patience_ps = lock_step_patience_ps(player->now_ps - transit->stage_began_ps,
                                                player->quotient->stages.at[stage].alone_ps);
    if (!--meeting->flowing)
        end_meeting(player, meeting);
    if (!meeting->flowing || !patience_ps) {
        wake_after(player, number, 0);
        return;
    }
    if (!meeting->waiting.count || player->now_ps + patience_ps < meeting->deadline_ps) {
        meeting->deadline_ps = player->now_ps + patience_ps;
        heap_push(&player->events, (double)meeting->deadline_ps,
                  UINT64_C(1) << MEETING_BIT | meeting_of(player, transit));
    }
    LIST_ADD(meeting->waiting, number);
}

static struct entry_count *count_of_participant(const struct flow_player *player, uint32_t tag,
                                                uint32_t participant) {
    return &player->counts[player->first_count[tag] + participant -
                           pattern_of(player, tag).participants.first];
}

/* It waits for its own entry and for each of its coflows, and no less than its launch. */
static void count_for_participant(struct flow_player *player, uint32_t tag, uint32_t number) {
    const struct participant *participant = &player->quotient->participants.at[number];
    struct entry_count *count = count_of_participant(player, tag, number);
    if (count->done++ < participant->awaited)
        return;
    const struct played_class *played = &player->classes[participant->chip_class];
    const struct op *op = &player->engine->chips[played->chip].role->ops[count->op];
    end_op_at(player, participant->chip_class, count->op,
              max_i64(player->now_ps, played->began_ps[count->op] + op->schedule->launch_ps));
}

static void count_for_side(struct flow_player *player, uint32_t tag, struct index_range side) {
    for (uint32_t i = side.first; i < side.end; i++)
        count_for_participant(player, tag, player->quotient->indices.at[i]);
}

static void count_for_coflow(struct flow_player *player, uint32_t tag, uint32_t number) {
    const struct merged_coflow *merged = &player->quotient->merged.at[number];
    struct merged_pattern pattern = pattern_of(player, tag);
    struct entry_count *count = count_of_participant(player, tag, pattern.participants.end) +
                                (number - pattern.coflows.first);
    if (++count->done < merged->senders.end - merged->senders.first)
        return;
    if (!player->spare_transits.count) {
        LIST_ADD(player->spare_transits, (uint32_t)player->transits.count);
        LIST_ADD(player->transits, (struct transit){0});
    }
    uint32_t transit = player->spare_transits.at[--player->spare_transits.count];
    player->transits.at[transit] = (struct transit){tag, number};
    wake_after(player, transit, merged->lead_ps);
}

static void start_op(struct engine *engine, uint32_t chip, uint32_t number, int64_t now_ps) {
    struct flow_player *player = engine->flow;
    const struct quotient *quotient = player->quotient;
    uint32_t chip_class = quotient->classes.of_chip[chip];
    const struct op *op = &engine->chips[chip].role->ops[number];
    player->classes[chip_class].began_ps[number] = now_ps;
    if (!op->schedule) {
        end_op_at(player, chip_class, number, now_ps + chip_duration_ps(&engine->chips[chip], op));
        return;
    }
    uint32_t participant =
        quotient_participant(quotient, quotient->coflows->pattern_of_tag[op->tag], chip_class);
    count_of_participant(player, op->tag, participant)->op = number;
    count_for_participant(player, op->tag, participant);
    struct index_range starts = quotient->participants.at[participant].starts;
    for (uint32_t i = starts.first; i < starts.end; i++)
        count_for_coflow(player, op->tag, quotient->indices.at[i]);
}

static void move_transit_on(struct flow_player *player, uint32_t number) {
    const struct quotient *quotient = player->quotient;
    struct transit *transit = &player->transits.at[number];
    const struct merged_coflow *merged = &quotient->merged.at[transit->merged];
    uint32_t stages = quotient->coflows->patterns.at[merged->pattern].stage_count;
    while (transit->next_stage < stages) {
        uint32_t stage = merged->first_stage + transit->next_stage++;
        if (quotient->stages.at[stage].alone_ps > 0) {
            transit->stage_began_ps = player->now_ps;
            player->meetings[meeting_of(player, transit)].flowing++;
            sharing_start(player->sharing, number, stage, player->now_ps);
            return;
        }
    }
    if (transit->next_stage++ == stages) {
        count_for_side(player, transit->tag, merged->senders);
        if (merged->lag_ps > 0) {
            wake_after(player, number, merged->lag_ps);
            return;
        }
    }
    count_for_side(player, transit->tag, merged->receivers);
    LIST_ADD(player->spare_transits, number);
}

static void handle_event(struct flow_player *player, struct heap_entry event) {
    if (event.value >> MEETING_BIT == 1) {
        struct stage_meeting *meeting = &player->meetings[(uint32_t)event.value];
        if ((double)meeting->deadline_ps == event.key)
            end_meeting(player, meeting);
        return;
    }
    if (!(event.value >> OP_END_BIT)) {
        move_transit_on(player, (uint32_t)event.value);
        return;
    }
    const struct played_class *played = &player->classes[event.value << 1 >> (OP_BITS + 1)];
    uint32_t op = (uint32_t)event.value;
    const struct running_chip *chip = &player->engine->chips[played->chip];
    uint32_t ops_left = chip->ops_left;
    chip_end_op(
        player->engine, played->chip,
        &(struct event){.time_ps = player->now_ps, .key = op, .tail_ps = played->began_ps[op]});
    player->ops_ended += ops_left - chip->ops_left; /* none, if the operation had given way */
}

static bool handle_events(struct flow_player *player, struct error *err) {
    for (uint64_t count = 1;; count++) {
        if (heap_least_key(&player->events) > (double)player->now_ps)
            sharing_settle(player->sharing);
        double sharing_ps = sharing_next_ps(player->sharing);
        double next_ps = fmin(sharing_ps, heap_least_key(&player->events));
        if (next_ps >= (double)TIME_LIMIT_PS)
            return isinf(next_ps) || player->ops_ended == player->ops ||
                   FAIL_INPUT(err, TOO_LONG_TEXT);
        player->now_ps = max_i64(player->now_ps, (int64_t)next_ps);
        if (sharing_ps == next_ps)
            sharing_advance(player->sharing, end_stage, player);
        else
            handle_event(player, heap_pop(&player->events));
        if (count % POLL_EVERY_EVENTS)
            continue;
        double fraction = LOADING_SHARE + (1 - LOADING_SHARE) * player->ops_ended / player->ops;
        if (!flow_keeps_going(player->engine, fraction, err))
            return false;
    }
}

static double stretch_of(const struct engine *engine, uint32_t chip) {
    return engine->fabric->ops->compute_stretch(engine->fabric, chip);
}

/* The slowest chip of each class is played. */
static void prepare_classes(struct flow_player *player) {
    struct engine *engine = player->engine;
    const struct coflows *coflows = player->quotient->coflows;
    const struct chip_classes *classes = &player->quotient->classes;
    player->classes = allocate(classes->count, sizeof *player->classes);
    for (uint32_t i = 0; i < coflows->chip_count; i++) {
        uint32_t chip = coflows->chips[i];
        struct played_class *played = &player->classes[classes->of_chip[chip]];
        engine->chips[chip].compute_stretch = stretch_of(engine, chip);
        if (!played->size++ ||
            engine->chips[chip].compute_stretch > engine->chips[played->chip].compute_stretch)
            played->chip = chip;
    }
    for (struct played_class *c = player->classes; c < player->classes + classes->count; c++) {
        chip_prepare(engine, c->chip, c->size);
        c->began_ps = allocate(engine->chips[c->chip].ops_left, sizeof *c->began_ps);
        player->ops += engine->chips[c->chip].ops_left;
    }
    for (uint32_t i = 0; i < engine->options->timeline_chip_count; i++) {
        uint32_t chip = engine->options->timeline_chips[i];
        if (program_role_of(engine->program, chip) < program_role_count(engine->program))
            engine->observer->timeline_slots[i] = player->classes[classes->of_chip[chip]].chip;
    }
}

static void prepare_counts(struct flow_player *player) {
    uint32_t tags = player->quotient->coflows->tag_count;
    player->first_count = allocate((size_t)tags + 1, sizeof *player->first_count);
    for (uint32_t tag = 0; tag < tags; tag++) {
        struct merged_pattern pattern = pattern_of(player, tag);
        player->first_count[tag + 1] = player->first_count[tag] +
                                       (pattern.participants.end - pattern.participants.first) +
                                       (pattern.coflows.end - pattern.coflows.first);
    }
    player->counts = allocate(player->first_count[tags], sizeof *player->counts);
}

/* A chip that is quicker than the one played for it waits the longer for its transfers. */
static void copy_times(const struct flow_player *player) {
    const struct coflows *coflows = player->quotient->coflows;
    for (uint32_t i = 0; i < coflows->chip_count; i++) {
        uint32_t id = coflows->chips[i];
        struct running_chip *chip = &player->engine->chips[id];
        const struct running_chip *played =
            &player->engine->chips[player->classes[player->quotient->classes.of_chip[id]].chip];
        double spared = 1 - chip->compute_stretch / played->compute_stretch;
        int64_t spared_ps = (int64_t)((double)played->compute_ps * spared);
        chip->compute_ps = played->compute_ps - spared_ps;
        chip->exposed_comm_ps = played->exposed_comm_ps + spared_ps;
        chip->counted_until_ps = played->counted_until_ps;
    }
}

static enum flow_outcome play_quotient(struct engine *engine, const struct quotient *quotient,
                                       struct error *err) {
    struct flow_player player = {.engine = engine,
                                 .quotient = quotient,
                                 .sharing = sharing_new(quotient->stages.at, quotient->stages.count,
                                                        quotient->resource_count,
                                                        engine->options->sample_ps)};
    player.meetings = allocate(quotient->stages.count, sizeof *player.meetings);
    engine->flow = &player;
    engine->start_op = start_op;
    prepare_classes(&player);
    prepare_counts(&player);
    for (uint32_t i = 0; i < quotient->classes.count; i++)
        chip_boot(engine, player.classes[i].chip);
    enum flow_outcome outcome = FLOW_FAILED;
    if (handle_events(&player, err))
        outcome = player.ops_ended == player.ops ? FLOW_DONE : FLOW_STUCK;
    if (outcome == FLOW_DONE) {
        copy_times(&player);
        if (engine->options->sample_ps > 0)
            quotient_sample(quotient, player.sharing);
    }
    engine->flow = NULL;
    for (uint32_t i = 0; i < quotient->classes.count; i++)
        free(player.classes[i].began_ps);
    for (size_t i = 0; i < quotient->stages.count; i++)
        free(player.meetings[i].waiting.at);
    free(player.meetings);
    free(player.classes);
    free(player.first_count);
    free(player.counts);
    free(player.transits.at);
    free(player.spare_transits.at);
    heap_free(&player.events);
    sharing_free(player.sharing);
    return outcome;
}

enum flow_outcome flow_play(struct engine *engine, struct error *err) {
    struct coflows coflows;
    coflows_find(&coflows, engine);
    enum flow_outcome outcome = coflows_load(&coflows, err);
    if (outcome == FLOW_DONE)
        outcome = coflows_time(&coflows, err);
    if (outcome == FLOW_DONE) {
        struct quotient quotient;
        struct chip_classes classes = classify_chips(&coflows);
        if (!quotient_build_of_pairs(&quotient, &coflows, classes))
            quotient_build(&quotient, &coflows, classes);
        outcome = play_quotient(engine, &quotient, err);
        quotient_free(&quotient);
    }
    coflows_free(&coflows);
    if (outcome == FLOW_DONE && engine->observer && !observer_check(engine->observer, NULL, err))
        return FLOW_FAILED;
    return outcome;
}
