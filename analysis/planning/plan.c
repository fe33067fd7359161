/* plan.c - the `plan` command: which system, size and layout meet the limits best. */
#include "analysis/planning/study.h"

#include "base/integers.h"

enum {
    /* The defaults of --max-chips. */
    TRAINING_CHIPS = 4096,
    SERVING_CHIPS = 256,
    ONE_REPLICA_CHIPS = 32,

    EVERY_COUNT_UP_TO = 8, /* chips or nodes */
};

/* Chip counts are these times a power of two, or that many nodes: three sizes to a doubling. */
static const uint32_t ODD_FACTORS[] = {1, 3, 5};

/* The first option given that `command` takes and `other` does not. */
static const char *option_only_of(const struct scenario *study, const struct command *command,
                                  const struct command *other) {
    const struct option *option;
    for (size_t i = 0; (option = scenario_given(study, i)); i++)
        if (command_option(command, NULL, option->name) &&
            !command_option(other, NULL, option->name))
            return option->name;
    return NULL;
}

static bool choose_workload(const struct scenario *study, struct search_space *space,
                            struct error *err) {
    const char *trains =
        option_only_of(study, &command_table[COMMAND_TRAIN], &command_table[COMMAND_INFER]);
    const char *serves =
        option_only_of(study, &command_table[COMMAND_INFER], &command_table[COMMAND_TRAIN]);
    if (!trains && scenario_has(study, "deadline"))
        trains = "deadline";
    if (trains && serves)
        return FAIL_INPUT(err, "--%s is for training and --%s for serving; plan one at a time",
                          trains, serves);
    space->workload = serves ? &serving_workload : &training_workload;
    if (!serves && !scenario_has(study, "tokens") &&
        (scenario_has(study, "deadline") || scenario_has(study, "budget")))
        return FAIL_INPUT(err, "a deadline or a budget needs the size of the job; add --tokens");
    return true;
}

static bool is_round(uint32_t count) {
    for (size_t i = 0; i < COUNT_OF(ODD_FACTORS); i++)
        if (count % ODD_FACTORS[i] == 0 && is_power_of_two(count / ODD_FACTORS[i]))
            return true;
    return count <= EVERY_COUNT_UP_TO;
}

static void offer_sizes(struct search_space *space, const struct contender *contender,
                        uint32_t most) {
    uint32_t node = contender->system->node.chips;
    for (uint32_t chips = 1; chips <= most; chips++) {
        bool round = is_round(chips) || (chips % node == 0 && is_round(chips / node));
        bool wanted =
            contender->fixed_chips ? chips % contender->fixed_chips == 0 : round || chips == most;
        if (wanted && contender_comes_in(contender, chips))
            space_add_offer(space, contender, chips);
    }
}

static uint32_t usual_max_chips(const struct search_space *space) {
    if (space->workload == &training_workload)
        return TRAINING_CHIPS;
    struct question question = question_read(space->contenders.at->scenario);
    return serving_has_load(&question.serving) ? SERVING_CHIPS : ONE_REPLICA_CHIPS;
}

static bool make_offers(struct search_space *space, const struct scenario *study,
                        struct error *err) {
    size_t count;
    const uint32_t *chips = study_counts(&space->arena, study, "chips", &count);
    uint32_t most = (uint32_t)scenario_whole(study, "max-chips"), usual = usual_max_chips(space);
    if (count > 0 && most && chips[0] > most)
        return FAIL_INPUT(err, "--max-chips is below all of --chips; give only one of them");
    for (size_t c = 0; c < space->contenders.count; c++) {
        const struct contender *contender = &space->contenders.at[c];
        size_t before = space->offers.count;
        if (count == 0)
            offer_sizes(space, contender, most ? most : max_u32(usual, contender->fixed_chips));
        for (size_t i = 0; i < count && (!most || chips[i] <= most); i++)
            space_add_offer(space, contender, chips[i]);
        if (space->offers.count == before)
            return FAIL_INPUT(err, "--max-chips: %s comes in no size up to %u; allow more",
                              contender->name, most ? most : usual);
    }
    return true;
}

/* A system without a figure would win for that reason alone. */
static bool check_figures(const struct search_space *space, const struct goal *goal,
                          struct error *err) {
    bool needs_price = goal->objective == MEASURE_COST || goal->limits.of[MEASURE_SPEND] > 0;
    bool needs_power = goal->objective == MEASURE_ENERGY || goal->limits.of[MEASURE_POWER] > 0;
    for (size_t i = 0; i < space->contenders.count; i++) {
        const struct contender *contender = &space->contenders.at[i];
        if (needs_price && !system_has_key(contender->system, contender->tariff.key))
            return FAIL_INPUT(err, "%s has no price; give one with --set %s:%s=PRICE",
                              contender->name, contender->source, contender->tariff.key);
        if (needs_power && chip_peak_power_w(contender->system) == 0)
            return FAIL_INPUT(err, "%s has no power figures; give power.chip_busy and its like",
                              contender->name);
    }
    return true;
}

/* `study` is this command's own copy, since a deadline may add a start to it. */
static bool plan(struct search *search, struct session *session, struct scenario *study,
                 struct error *err) {
    struct search_space *space = search->space;
    struct deadline deadline;
    if (!choose_workload(study, space, err) || !deadline_settle(&deadline, study, session, err))
        return false;
    search->goal = study_goal(study);
    search->goal.limits.of[MEASURE_TIME] = deadline.span_s;
    search->goal.objective = (enum measure)scenario_choice(study, "minimize");
    search->goal.top = scenario_whole(study, "top");
    bool ready =
        contenders_load(&space->contenders, study, &command_table[space->workload->command], err) &&
        check_figures(space, &search->goal, err) && make_offers(space, study, err);
    return session_agree(session, ready, err) && study_search(search, session, err) &&
           plan_answer(search, &deadline, session, err);
}

bool execute_plan(struct session *session, const struct scenario *given, struct error *err) {
    struct scenario *study = scenario_copy(given);
    struct search_space space = {0};
    struct search search = {.space = &space};
    bool ok = plan(&search, session, study, err);
    search_free(&search);
    space_free(&space);
    scenario_free(study);
    return ok;
}
