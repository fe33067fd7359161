#include "run/wording/sweep_answer.h"

#include "base/numbering.h"
#include "run/wording/answer.h"
#include "run/wording/verdicts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Options that say how a job is done, as a system's keys do. Any other says what the job is or
 * what befalls it. Training is judged by the token, whatever its batch. */
#define WAYS                                                                                       \
    "system slices sites set algorithm routing stack batch dp fsdp tp pp vpp cp ep etp "           \
    "micro-batch sequence-parallel shard-optimizer schedule recompute recompute-layers placement " \
    "prefill-chips prefill-tp prefill-ep block-tokens batching prefill max-batch step-tokens "     \
    "memory-fraction ocs scheduler spares checkpoint-interval"

/* On more chips, these do more work. */
#define GROW_WITH_CHIPS "collective traffic replay"

/* A sweep is judged by the first that all its sound points have. */
static const struct judgement {
    const char *key, *name, *unit, *best;
    bool more_is_better;
    const char *cost_key, *cost_unit;
    const char *only_with; /* a key that the point must have too */
} judgements[] = {
    {"output_per_s_when_full", "output when full", " queries a second", "fastest", true,
     "cost_per_million_when_full", " a million", "queries_per_s"},
    {"output_per_s_when_full", "output when full", " tokens a second", "fastest", true,
     "cost_per_million_when_full", " a million"},
    {"max_rate_per_s", "highest rate within the targets", " requests a second", "best", true,
     "cost_per_million_tokens", " a million tokens"},
    {"latency_s", "mean latency", "", "fastest", false, "cost_per_million_queries",
     " a million queries", "queries_per_s"},
    {"latency_s", "mean latency", "", "fastest", false, "cost_per_million_tokens",
     " a million tokens"},
    {"samples_per_s", "throughput", " samples a second", "fastest", true},
    {"tokens_per_s", "throughput", " tokens a second", "fastest", true, "cost_per_million_tokens",
     " a million tokens"},
    {"goodput", "goodput", "", "best", true},
    {"time_s", "time", "", "fastest", false, "cost", ""},
};

enum {
    JUDGEMENTS = COUNT_OF(judgements)
};

struct judged_point {
    bool is_sound;
    uint32_t chips;                                /* 0 where more of them do the same work */
    uint32_t job, way;                             /* numbered once all points are in */
    double figures[JUDGEMENTS], costs[JUDGEMENTS]; /* NAN where there is none, or it is not sound */
};

struct judged_axis {
    char *name;
    struct numbering values;
    LIST_OF(uint32_t) of_point;
    bool tells_ways_apart;
};

struct sweep_answer {
    LIST_OF(struct judged_axis) axes;
    LIST_OF(struct judged_point) points;
    json_t *shortfalls; /* how many points have each */
    struct numbering currencies;
    uint32_t jobs, ways;
};

struct sweep_answer *sweep_answer_new(void) {
    struct sweep_answer *answer = allocate(1, sizeof *answer);
    answer->shortfalls = json_object();
    return answer;
}

static void add_to_axes(struct sweep_answer *answer, json_t *point) {
    const char *name;
    json_t *value;
    json_object_foreach(answer->points.count ? NULL : point, name, value)
        LIST_ADD(answer->axes, ((struct judged_axis){copy_text(name)}));
    for (size_t i = 0; i < answer->axes.count; i++) {
        struct judged_axis *axis = &answer->axes.at[i];
        uint32_t number = numbering_add_text(&axis->values, member_text(point, axis->name));
        LIST_ADD(axis->of_point, number);
    }
}

void sweep_answer_add(struct sweep_answer *answer, const struct result *point) {
    add_to_axes(answer, json_object_get(point->values, "point"));
    const char *shortfall = run_shortfall(point);
    if (shortfall)
        json_object_set_new(answer->shortfalls, shortfall,
                            json_integer(member_whole(answer->shortfalls, shortfall) + 1));
    struct judged_point judged = {.is_sound = !shortfall};
    if (has_word(GROW_WITH_CHIPS, result_text(point, "command")))
        judged.chips = (uint32_t)member_whole(point->values, "chips");
    for (size_t i = 0; i < JUDGEMENTS; i++) {
        const char *key = judgements[i].key, *cost_key = judgements[i].cost_key;
        const char *only_with = judgements[i].only_with;
        bool counts = !shortfall && (!only_with || result_has(point, only_with));
        double cost = cost_key && counts ? result_number(point, cost_key) : 0;
        judged.figures[i] = result_has(point, key) && counts ? result_number(point, key) : NAN;
        judged.costs[i] = cost > 0 ? cost : NAN;
        if (cost > 0)
            numbering_add_text(&answer->currencies, result_text(point, "currency"));
    }
    LIST_ADD(answer->points, judged);
}

static bool is_varied(const struct judged_axis *axis) {
    return axis->values.count > 1;
}

static bool is_way(const struct judged_axis *axis) {
    return has_word(WAYS, axis->name) || !option_named(axis->name);
}

/* Its values on the axes that tell ways apart, or on those that tell jobs apart. */
static uint32_t number_point(const struct sweep_answer *answer, size_t point, bool of_way,
                             struct numbering *numbers) {
    struct text key = {0};
    text_printf(&key, "%u", of_way ? 0 : answer->points.at[point].chips);
    for (size_t i = 0; i < answer->axes.count; i++) {
        const struct judged_axis *axis = &answer->axes.at[i];
        if (of_way ? axis->tells_ways_apart : !is_way(axis))
            text_add_bytes(&key, &axis->of_point.at[point], sizeof(uint32_t));
    }
    uint32_t number = numbering_add(numbers, key.data, key.length);
    text_free(&key);
    return number;
}

/* An axis tells ways apart only if two points of one job differ on it. */
static void number_jobs_and_ways(struct sweep_answer *answer) {
    struct numbering jobs = {0}, ways = {0};
    LIST_OF(size_t) first_of_job = {0};
    for (size_t point = 0; point < answer->points.count; point++) {
        uint32_t job = answer->points.at[point].job = number_point(answer, point, false, &jobs);
        if (job == first_of_job.count)
            LIST_ADD(first_of_job, point);
        for (size_t i = 0; i < answer->axes.count; i++) {
            const uint32_t *values = answer->axes.at[i].of_point.at;
            answer->axes.at[i].tells_ways_apart |= values[point] != values[first_of_job.at[job]];
        }
    }
    for (size_t point = 0; point < answer->points.count; point++)
        answer->points.at[point].way = number_point(answer, point, true, &ways);
    answer->jobs = jobs.count;
    answer->ways = ways.count;
    numbering_free(&jobs);
    numbering_free(&ways);
    free(first_of_job.at);
}

static const char *value_on(const struct judged_axis *axis, size_t point) {
    return numbering_text(&axis->values, axis->of_point.at[point]);
}

/* "tp 4, fault none" */
static void name_point(const struct sweep_answer *answer, size_t point, bool way_alone,
                       struct text *words) {
    const char *separator = "";
    for (size_t i = 0; i < answer->axes.count; i++) {
        const struct judged_axis *axis = &answer->axes.at[i];
        if (!(way_alone ? axis->tells_ways_apart : is_varied(axis)))
            continue;
        const char *value = value_on(axis, point);
        text_printf(words, "%s%s %s", separator, axis->name, *value ? value : "none");
        separator = ", ";
    }
}

/* Settles a tie, in whatever order the points came. */
static bool comes_before(const struct sweep_answer *answer, size_t point, size_t other) {
    int order = 0;
    for (size_t i = 0; i < answer->axes.count && order == 0; i++)
        order = strcmp(value_on(&answer->axes.at[i], point), value_on(&answer->axes.at[i], other));
    return order < 0;
}

/* One figure of every point: a judgement's own, or its cost. */
struct contest {
    const struct sweep_answer *answer;
    size_t judgement;
    bool of_cost, more_is_better;
};

#define NO_POINT SIZE_MAX

static double figure_of(const struct contest *contest, size_t point) {
    const struct judged_point *judged = &contest->answer->points.at[point];
    return (contest->of_cost ? judged->costs : judged->figures)[contest->judgement];
}

static bool beats(const struct contest *contest, size_t point, size_t other) {
    double figure = figure_of(contest, point);
    if (isnan(figure) || other == NO_POINT)
        return !isnan(figure);
    if (figure == figure_of(contest, other))
        return comes_before(contest->answer, point, other);
    return (figure > figure_of(contest, other)) == contest->more_is_better;
}

static size_t best_point(const struct contest *contest) {
    size_t best = NO_POINT;
    for (size_t point = 0; point < contest->answer->points.count; point++)
        best = beats(contest, point, best) ? point : best;
    return best;
}

static bool is_level(const struct contest *contest, size_t point, size_t best) {
    double a = figure_of(contest, point), b = figure_of(contest, best);
    return a == b || (a < LEAST_LEAD * b && b < LEAST_LEAD * a);
}

static void add_figure(const struct contest *contest, size_t point, struct text *words) {
    const struct judgement *judgement = &judgements[contest->judgement];
    const char *key = contest->of_cost ? judgement->cost_key : judgement->key;
    struct result figure = {.values = json_pack("{sf}", key, figure_of(contest, point))};
    if (contest->of_cost)
        result_set_text(&figure, "currency", numbering_text(&contest->answer->currencies, 0));
    text_printf(words, "%s%s", result_figure(&figure, key).text,
                contest->of_cost ? judgement->cost_unit : judgement->unit);
    json_decref(figure.values);
}

/* With one job, the next sentence names the best end. */
static void say_range(const struct contest *contest, struct text *words) {
    const struct sweep_answer *answer = contest->answer;
    size_t ends[2];
    for (size_t end = 0; end < 2; end++)
        ends[end] = best_point(&(struct contest){answer, contest->judgement, false, end == 1});
    text_printf(words, " The %s ", judgements[contest->judgement].name);
    bool differ = !is_level(contest, ends[0], ends[1]);
    for (size_t end = 0; end < (differ ? 2 : 1); end++) {
        text_add(words, !differ ? "stays at " : end ? " to " : "runs from ");
        add_figure(contest, ends[end], words);
        if (differ && answer->jobs > 1) {
            text_add(words, " (");
            name_point(answer, ends[end], false, words);
            text_add(words, ")");
        }
    }
    text_add(words, ".");
}

/* The way that is the best, or level with it, in the most jobs. */
struct winner {
    size_t point; /* one that has it */
    uint32_t wins, jobs, as_good;
};

static struct winner find_winner(const struct contest *contest) {
    const struct sweep_answer *answer = contest->answer;
    const struct judged_point *points = answer->points.at;
    struct job_result {
        size_t best, points;
    } *jobs = allocate(answer->jobs, sizeof *jobs);
    uint32_t *wins = allocate(answer->ways, sizeof *wins);
    for (size_t point = 0; point < answer->points.count; point++) {
        struct job_result *job = &jobs[points[point].job];
        job->best = job->points++ ? job->best : NO_POINT;
        job->best = beats(contest, point, job->best) ? point : job->best;
    }
    struct winner winner = {NO_POINT};
    for (size_t point = 0; point < answer->points.count; point++) {
        const struct job_result *job = &jobs[points[point].job];
        if (job->points < 2 || job->best == NO_POINT || !is_level(contest, point, job->best))
            continue;
        winner.jobs += point == job->best;
        uint32_t won = ++wins[points[point].way];
        if (won > winner.wins || (won == winner.wins && beats(contest, point, winner.point))) {
            winner.point = point;
            winner.wins = won;
        }
    }
    for (uint32_t way = 0; winner.wins && way < answer->ways; way++)
        winner.as_good += wins[way] == winner.wins && way != points[winner.point].way;
    free(jobs);
    free(wins);
    return winner;
}

static bool all_sound_points_have(const struct contest *contest) {
    for (size_t point = 0; point < contest->answer->points.count; point++)
        if (contest->answer->points.at[point].is_sound && isnan(figure_of(contest, point)))
            return false;
    return true;
}

static struct short_text in_cases(struct winner winner) {
    if (winner.jobs == 1)
        return short_printf(" in the one case that has a choice");
    if (winner.wins == winner.jobs)
        return short_printf(" in all %s cases", format_count(winner.jobs).text);
    return short_printf(" in %s of %s cases", format_count(winner.wins).text,
                        format_count(winner.jobs).text);
}

/* `named` is the point whose way the sentence before has named, if any. Returns its own, or
 * NO_POINT with nothing said where no way is better than another. */
static size_t say_winner(const struct contest *contest, size_t named, struct text *words) {
    const struct sweep_answer *answer = contest->answer;
    struct winner winner = find_winner(contest);
    if (!winner.wins || (winner.wins == winner.jobs && winner.as_good + 1 == answer->ways))
        return NO_POINT;
    bool is_named =
        named != NO_POINT && answer->points.at[named].way == answer->points.at[winner.point].way;
    text_printf(words, " %s %s%s%s",
                is_named                                ? "That is also the"
                : answer->jobs > 1 && named == NO_POINT ? "Of points that do the same work, the"
                                                        : "The",
                contest->of_cost ? "cheapest" : judgements[contest->judgement].best,
                all_sound_points_have(contest) ? "" : " that has a price",
                answer->jobs > 1 ? in_cases(winner).text : "");
    if (!is_named) {
        text_add(words, " is ");
        name_point(answer, winner.point, true, words);
    }
    if (answer->jobs == 1) {
        text_add(words, ", at ");
        add_figure(contest, winner.point, words);
    }
    if (winner.as_good)
        text_printf(words, "; %s other%s as good", format_count(winner.as_good).text,
                    winner.as_good == 1 ? " is" : "s are");
    text_add(words, ".");
    return winner.point;
}

static void say_varied(const struct sweep_answer *answer, struct text *words) {
    size_t left = 0, said = 0;
    for (size_t i = 0; i < answer->axes.count; i++)
        left += is_varied(&answer->axes.at[i]);
    text_add(words, left ? "The sweep varies " : "The sweep repeats one run");
    for (size_t i = 0; i < answer->axes.count; i++)
        if (is_varied(&answer->axes.at[i])) {
            left--;
            text_printf(words, "%s%s",
                        !said++ ? ""
                        : left  ? ", "
                                : " and ",
                        answer->axes.at[i].name);
        }
    text_printf(words, " over %s points.", format_count(answer->points.count).text);
}

static int compare_texts(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* Whether any point is sound. */
static bool say_shortfalls(const struct sweep_answer *answer, struct text *words) {
    json_t *count;
    const char *shortfall;
    size_t unsound = 0;
    LIST_OF(const char *) phrases = {0};
    json_object_foreach(answer->shortfalls, shortfall, count)
        LIST_ADD(phrases, shortfall);
    if (phrases.count)
        qsort((void *)phrases.at, phrases.count, sizeof *phrases.at, compare_texts);
    for (size_t i = 0; i < phrases.count; i++) {
        size_t points = (size_t)member_whole(answer->shortfalls, phrases.at[i]);
        text_printf(words, "%s%s at %s", i ? " and " : " The run ", phrases.at[i],
                    format_count(points).text);
        unsound += points;
    }
    free((void *)phrases.at);
    bool any_sound = unsound < answer->points.count;
    if (unsound)
        text_add(words,
                 any_sound ? " of them, and only the rest count." : " of them: none is sound.");
    return any_sound;
}

/* The highest rate is the same whatever load is offered. */
static bool suits(const struct contest *contest) {
    const struct sweep_answer *answer = contest->answer;
    for (size_t i = 0; i < answer->axes.count; i++)
        if (has_word("rate concurrency speedup", answer->axes.at[i].name) &&
            is_varied(&answer->axes.at[i]) &&
            same_text(judgements[contest->judgement].key, "max_rate_per_s"))
            return false;
    return all_sound_points_have(contest);
}

static void say_all(struct sweep_answer *answer, struct text *words) {
    say_varied(answer, words);
    if (!say_shortfalls(answer, words))
        return;
    struct contest speed = {answer};
    while (speed.judgement < JUDGEMENTS && !suits(&speed))
        speed.judgement++;
    if (speed.judgement == JUDGEMENTS)
        return;
    speed.more_is_better = judgements[speed.judgement].more_is_better;
    number_jobs_and_ways(answer);
    say_range(&speed, words);
    size_t fastest = say_winner(&speed, NO_POINT, words);
    if (answer->currencies.count == 1)
        say_winner(&(struct contest){answer, speed.judgement, .of_cost = true}, fastest, words);
}

void sweep_answer_finish(struct sweep_answer *answer, struct text *words) {
    if (answer->points.count > 1)
        say_all(answer, words);
    for (size_t i = 0; i < answer->axes.count; i++) {
        free(answer->axes.at[i].name);
        free(answer->axes.at[i].of_point.at);
        numbering_free(&answer->axes.at[i].values);
    }
    free(answer->axes.at);
    free(answer->points.at);
    json_decref(answer->shortfalls);
    numbering_free(&answer->currencies);
    free(answer);
}
