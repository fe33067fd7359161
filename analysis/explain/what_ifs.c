/* what_ifs.c - what better hardware or mending a fault would buy, each found by a run of its own.
 */

#include "analysis/explain/finding.h"

#include "analysis/explain/faults.h"
#include "base/json.h"
#include "hardware/system_keys.h"
#include "run/commands/commands.h"
#include "topology/machine.h"

#include <stdlib.h>
#include <string.h>

#define NO_GAIN 1.0005 /* a speedup that would print as none */

struct upgrade {
    const char *change;
    const char *keys; /* every key that starts with one of these is scaled, if the system has it */
    double factor;
    const char *option; /* stands in for the key, where it is given */
    bool needs_network;
};

/* Each ends with a NULL change. */
static const struct upgrade hardware_upgrades[] = {
    {"double link bandwidth", "link.bandwidth", 2},
    {"double NIC bandwidth", "nic.bandwidth", 2, .needs_network = true},
    {"double HBM bandwidth", "chip.hbm_bandwidth", 2},
    {"double compute", "chip.flops.", 2},
    {"halve latency", "link.latency pcie.latency nic.latency network.latency", 0.5},
    {0},
};

static const struct upgrade fleet_upgrades[] = {
    {"halve failures", "failures.mtbf", 2, .option = "mtbf"},
    {"halve repair time", "failures.repair", 0.5, .option = "repair"},
    {"halve checkpoint time", "failures.checkpoint_time", 0.5, .option = "checkpoint-time"},
    {"halve restart time", "failures.restart_time", 0.5, .option = "restart-time"},
    {0},
};

static const struct upgrade site_upgrades[] = {
    {"double bandwidth between sites", "site.bandwidth", 2},
    {"halve latency between sites", "site.latency", 0.5}};

static const struct upgrade pcie_upgrade = {"double PCIe bandwidth",
                                            "pcie.bandwidth pcie.socket_bandwidth", 2};

enum {
    MAX_FAULT_TRIALS = 8
};

struct what_if {
    json_t *row;
    struct scenario *scenario; /* NULL if the change cannot alter the run */
    json_t *finding;           /* that it mends, or NULL */
    bool chooses_again;        /* it has a second run, whose layout is as open as the base's was */
};

struct what_ifs {
    const struct result *base;
    LIST_OF(struct what_if) list;
};

const char *judging_key(const struct result *result) {
    if (result_has(result, "goodput"))
        return "goodput";
    return result_has(result, "latency_s") ? "latency_s" : "time_s";
}

static json_t *new_row(const char *change, const char *options) {
    return json_pack("{so ss}", "change", text_to_json(change), "options", options);
}

static bool has_network(const struct machine *machine) {
    return machine_domain_chips(machine) < machine->chips;
}

static void scale_keys(struct scenario *scenario, const struct system *system, const char *prefix,
                       double factor, struct text *options) {
    struct error ignored; /* KEY=VALUE is always taken here, and checked by the run */
    for (const struct system_key *key = system_keys; key < system_keys + system_key_count; key++) {
        if (key->type != KEY_REAL || !starts_with(key->path, prefix) ||
            !system_key_applies(key, system))
            continue;
        double value;
        memcpy(&value, (const char *)system + key->offset, sizeof value);
        if (value == 0)
            continue;
        text_add(options, options->length > 0 ? " --set " : "--set ");
        size_t start = options->length;
        text_printf(options, "%s=%s", key->path, format_exact(value * factor, key->unit).text);
        scenario_set(scenario, "set", options->data + start, &ignored);
    }
}

static void add_upgrade(struct what_ifs *trials, const struct upgrade *upgrade) {
    struct scenario *scenario = scenario_copy(trials->base->scenario);
    struct arena arena = {0};
    struct text options = {0};
    struct error ignored;
    size_t count;
    if (upgrade->option && scenario_has(scenario, upgrade->option)) {
        double value = scenario_number(scenario, upgrade->option) * upgrade->factor;
        if (scenario_set_number(scenario, upgrade->option, value, &ignored))
            text_printf(&options, "--%s %s", upgrade->option,
                        scenario_text(scenario, upgrade->option));
    } else {
        for (const char **key = arena_split(&arena, upgrade->keys, " ", &count); *key; key++)
            scale_keys(scenario, trials->base->machine->system, *key, upgrade->factor, &options);
    }
    if (options.length == 0 || (upgrade->needs_network && !has_network(trials->base->machine))) {
        scenario_free(scenario);
        scenario = NULL;
    }
    LIST_ADD(
        trials->list,
        ((struct what_if){.row = new_row(upgrade->change, text_string(&options)),
                          .scenario = scenario,
                          .chooses_again = scenario && trials->base->metrics.tally.had_choice}));
    text_free(&options);
    arena_free(&arena);
}

/* Without the faults of one part, or without any if `fault` is NULL. */
static struct scenario *mended(const struct scenario *base, const char *fault) {
    struct scenario *scenario = scenario_copy(base);
    struct error ignored; /* each was taken before */
    size_t count;
    const char *const *faults = scenario_texts(base, "fault", &count);
    scenario_unset(scenario, "fault");
    for (size_t i = 0; fault && i < count; i++)
        if (!faults_share_part(faults[i], fault))
            scenario_add(scenario, "fault", faults[i], &ignored);
    return scenario;
}

static void add_repairs(struct what_ifs *trials, const json_t *findings) {
    const struct scenario *base = trials->base->scenario;
    size_t faults = 0;
    for (size_t i = 0; i < json_array_size(findings); i++) {
        json_t *finding = json_array_get(findings, i);
        const char *fault = member_text(finding, "fault");
        if (!*fault || ++faults > MAX_FAULT_TRIALS)
            continue;
        struct short_text change = short_printf("mend %.*s", (int)strcspn(fault, "="), fault);
        LIST_ADD(trials->list, ((struct what_if){.row = new_row(change.text, ""),
                                                 .scenario = mended(base, fault),
                                                 .finding = finding}));
    }
    if (faults > 1)
        LIST_ADD(trials->list, ((struct what_if){.row = new_row("mend all faults", ""),
                                                 .scenario = mended(base, NULL)}));
    if (scenario_number(base, "jitter") > 0) {
        struct scenario *steady = scenario_copy(base);
        scenario_unset(steady, "jitter");
        LIST_ADD(trials->list, ((struct what_if){.row = new_row("remove jitter", "--jitter 0"),
                                                 .scenario = steady}));
    }
}

static bool loads_pcie(const json_t *findings) {
    for (size_t i = 0; i < json_array_size(findings); i++)
        if (has_word("pcie socket",
                     member_text(json_object_get(json_array_get(findings, i), "link"), "kind")))
            return true;
    return false;
}

static void plan_trials(struct what_ifs *trials, const json_t *findings) {
    add_repairs(trials, findings);

    bool is_fleet = same_text(judging_key(trials->base), "goodput");
    for (const struct upgrade *each = is_fleet ? fleet_upgrades : hardware_upgrades; each->change;
         each++)
        add_upgrade(trials, each);
    if (loads_pcie(findings))
        add_upgrade(trials, &pcie_upgrade);
    for (size_t i = 0; !is_fleet && trials->base->machine->sites > 1 && i < COUNT_OF(site_upgrades);
         i++)
        add_upgrade(trials, &site_upgrades[i]);
}

static double judged_figure(const struct metrics *metrics, const char *key) {
    if (same_text(key, "goodput"))
        return metrics->goodput;
    return same_text(key, "latency_s") ? metrics->latency_s : metrics->time_s;
}

static void judge(const struct what_if *trial, const struct result *base,
                  const struct result *result) {
    const char *key = judging_key(base);
    double before = judged_figure(&base->metrics, key),
           after = judged_figure(&result->metrics, key);
    double speedup = before == after             ? 1
                     : same_text(key, "goodput") ? after / before
                                                 : before / after;
    json_object_set_new(trial->row, key, number_to_json(after));
    json_object_set_new(trial->row, "speedup", number_to_json(speedup));

    json_t *finding = trial->finding;
    if (!finding)
        return;
    json_object_set_new(finding, "speedup", number_to_json(speedup));
    if (speedup > NO_GAIN)
        finding_say(finding, "Mending it saves %s of the time.",
                    format_percent(1 - 1 / speedup).text);
    else
        finding_say(finding, "Mending only this gains nothing.");
}

/* Layouts are chosen for the healthy machine, so a repair never changes the choice. */
static void judge_new_choice(const struct what_if *trial, const struct result *fixed,
                             const struct result *chosen) {
    const char *key = judging_key(fixed), *layout = result_text(chosen, "layout_options");
    double after = judged_figure(&chosen->metrics, key);
    double speedup = judged_figure(&fixed->metrics, key) / after;
    if (speedup > NO_GAIN)
        json_object_set_new(trial->row, "chosen_again",
                            json_pack("{so so so}", "layout_options", text_to_json(layout), key,
                                      number_to_json(after), "speedup", number_to_json(speedup)));
}

/* One or two outcomes for each trial that has a scenario, in order; NULL if interrupted. */
static struct outcome *simulate_trials(struct session *session, const struct what_ifs *trials,
                                       struct arena *arena, struct error *err) {
    struct question *questions = arena_allocate(arena, 2 * trials->list.count, sizeof *questions);
    size_t count = 0;
    for (size_t i = 0; i < trials->list.count; i++) {
        const struct what_if *trial = &trials->list.at[i];
        if (!trial->scenario)
            continue;
        questions[count] = question_read(trial->scenario);
        question_settle(&questions[count++], &trials->base->metrics.choice);
        if (trial->chooses_again)
            questions[count++] = question_read(trial->scenario);
    }
    struct outcome *outcomes = arena_allocate(arena, count + 1, sizeof *outcomes);
    return spread_questions(session, questions, count, false, outcomes, err) ? outcomes : NULL;
}

/* Frees the outcomes. */
static json_t *judge_trials(const struct what_ifs *trials, struct outcome *outcomes,
                            struct warnings *warnings) {
    json_t *rows = json_array();
    for (size_t i = 0; i < trials->list.count; i++) {
        const struct what_if *trial = &trials->list.at[i];
        const struct result *result = trial->scenario ? outcomes->result : trials->base;
        if (result) {
            judge(trial, trials->base, result);
            json_array_append(rows, trial->row);
        } else {
            warnings_add(warnings, "cannot %s: %s", member_text(trial->row, "change"),
                         outcomes->failure);
        }
        if (trial->chooses_again && result && outcomes[1].result)
            judge_new_choice(trial, result, outcomes[1].result);
        if (trial->scenario)
            outcome_free(outcomes++);
        if (trial->chooses_again)
            outcome_free(outcomes++);
    }
    sort_by_member(rows, "speedup");
    return rows;
}

json_t *run_what_ifs(struct session *session, const struct result *repeat, json_t *findings,
                     struct error *err) {
    struct what_ifs trials = {.base = repeat};
    struct arena arena = {0};
    plan_trials(&trials, findings);
    struct outcome *outcomes = simulate_trials(session, &trials, &arena, err);
    json_t *rows = outcomes ? judge_trials(&trials, outcomes, session->warnings) : NULL;
    sort_by_member(findings, "speedup");
    for (size_t i = 0; i < trials.list.count; i++) {
        scenario_free(trials.list.at[i].scenario);
        json_decref(trials.list.at[i].row);
    }
    free(trials.list.at);
    arena_free(&arena);
    return rows;
}
