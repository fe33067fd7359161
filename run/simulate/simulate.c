#include "run/simulate/simulate.h"

#include "hardware/system.h"
#include "run/result/cables.h"
#include "run/simulate/perfetto.h"
#include "run/simulate/sketch.h"
#include "run/simulate/timeline.h"
#include "topology/faults/damage.h"
#include "topology/idle_settings.h"

#include <inttypes.h>

bool build_machine(struct session *session, const struct question *question, struct result *result,
                   struct error *err) {
    if (!question->machine.system)
        return FAIL_INPUT(err, "%s needs --system; `podsim systems` lists them",
                          scenario_command(result->scenario)->name);
    if (!(result->machine = machine_build(&question->machine, err)))
        return false;
    warn_of_idle_settings(result->machine, &question->machine, session->warnings);
    result_set_text(result, "system", result->machine->name);
    result_set_whole(result, "chips", result->machine->chips);
    if (result->machine->sites > 1)
        result_set_whole(result, "sites", result->machine->sites);
    if (result->machine->system->is_announced) {
        result_set_flag(result, "announced", true);
        warnings_add(
            session->warnings,
            "%s is announced and not yet on sale: its figures may change, and none is measured",
            result->machine->system->name);
    }
    return session_progress(session, 0, err);
}

static bool keep_going(void *session, double fraction) {
    struct error ignored;
    return session_progress(session, fraction, &ignored);
}

enum fidelity asked_fidelity(const struct scenario *scenario) {
    enum fidelity fidelity = 0;
    while (fidelity < FIDELITY_AUTO && !scenario_is(scenario, "network", fidelity_names[fidelity]))
        fidelity++;
    return fidelity;
}

void keep_fidelity(struct scenario *scenario, const struct result *result) {
    struct error ignored; /* a command that has no such option has no such key */
    if (json_is_string(json_object_get(result->values, "network")))
        scenario_set(scenario, "network", result_text(result, "network"), &ignored);
}

struct run_options simulation_options(struct session *session, const struct scenario *scenario) {
    double sample_s = scenario_number(scenario, "sample");
    return (struct run_options){.ranks = session->ranks,
                                .fold = !scenario_is(scenario, "fold", "off"),
                                .fidelity = asked_fidelity(scenario),
                                .sample_ps = sample_s > 0 ? max_i64(ps_from_s(sample_s), 1) : 0,
                                .keep_going = keep_going,
                                .context = session};
}

/* The default buffer suits the presets, but would throttle a much faster or longer link unseen. */
static void warn_of_short_buffers(const struct session *session, const struct system *system) {
    const struct cable_type *link = &system->link;
    double round_trip_bytes = 2 * link->latency_s * link->bandwidth_Bps * link->efficiency;
    if (round_trip_bytes > (double)system->packet.buffer_bytes)
        warnings_add(session->warnings,
                     "a packet.buffer of %s slows the links, which carry %s in one round trip; "
                     "unless that is meant, raise it with --set",
                     format_bytes(system->packet.buffer_bytes).text,
                     format_bytes((uint64_t)round_trip_bytes).text);
}

struct run *simulate_with(struct session *session, const struct machine *machine,
                          const struct program *program, const struct run_options *options,
                          struct error *err) {
    /* Only the first rank may come to hold every link. */
    if (!session_agree(session, !session_leads(session) || damage_settle(machine->wiring, err),
                       err))
        return NULL;
    if (options->fidelity == FIDELITY_PACKET)
        warn_of_short_buffers(session, machine->system);
    struct run *run = run_simulate(machine->fabric, program, options, err);
    if (run && run_totals(run)->engine.ranks < ranks_count(options->ranks))
        warnings_add(session->warnings, "the run was not spread over the %u ranks: %s",
                     ranks_count(options->ranks),
                     run_totals(run)->engine.fidelity == FIDELITY_FLOW
                         ? "flows are quick on one; `--network chunk` uses them all"
                         : "so little happens in each link latency that one rank alone is faster");
    return run;
}

bool simulate(struct session *session, struct result *result, struct program *program,
              struct error *err) {
    return simulate_at(session, result, program, asked_fidelity(result->scenario), err);
}

bool simulate_at(struct session *session, struct result *result, struct program *program,
                 enum fidelity fidelity, struct error *err) {
    struct run_options options = simulation_options(session, result->scenario);
    options.fidelity = fidelity;
    const char *timeline_path =
        session->is_trial ? NULL : scenario_text(result->scenario, "timeline");
    uint32_t timeline_chips[MAX_TIMELINE_CHIPS];
    bool sketched = session->stores && worth_sketching(program);
    if (timeline_path || sketched) {
        options.timeline_chips = timeline_chips;
        options.timeline_chip_count =
            timeline_choose_chips(result->machine->fabric, program, timeline_chips);
    }
    if (options.fidelity == FIDELITY_AUTO)
        run_settle_auto(result->machine->fabric, program, &options);
    if (session->before_flows && options.fidelity == FIDELITY_FLOW)
        session->before_flows(session->flows_context, result);
    struct run *run = simulate_with(session, result->machine, program, &options, err);
    if (!run) {
        program_free(program);
        return false;
    }
    result_take_run(result, program, run);
    if (sketched)
        sketch_timeline(result);
    return !timeline_path ||
           session_agree(session, perfetto_write(timeline_path, session->ranks, program, run, err),
                         err);
}

void result_set_digest(struct result *result, uint64_t digest) {
    result_set_text(result, "digest", short_printf("%016" PRIx64, digest).text);
}

static void keep_fullest_cable(void *context, const struct cable_stats *stats) {
    json_t **fullest = context;
    if (*fullest && (double)stats->bytes <= json_number_value(json_object_get(*fullest, "bytes")))
        return;
    json_decref(*fullest);
    const struct cable *cable = stats->cable;
    *fullest = json_pack("{ss ss ss so so}", "src", cable->src, "dst", cable->dst, "kind",
                         cable->kind, "bytes", whole_to_json(stats->bytes), "utilization",
                         number_to_json(stats->utilization));
}

static json_t *busiest_links(const struct result *result) {
    enum {
        LINKS_SHOWN = 5
    };
    struct link_stats links[BUSIEST_LINKS];
    uint32_t count = min_u32(run_busiest_links(result->run, links), LINKS_SHOWN);
    json_t *list = json_array();
    for (uint32_t i = 0; i < count; i++) {
        json_t *fullest = NULL;
        each_cable_stats(result->machine, &links[i], run_totals(result->run)->time_ps,
                         keep_fullest_cable, &fullest);
        json_array_append_new(list, fullest);
    }
    return list;
}

void result_take_run(struct result *result, struct program *program, struct run *run) {
    if (result->run)
        run_free(result->run);
    if (result->program && result->program != program)
        program_free(result->program);
    result->program = program;
    result->run = run;
    sketch_dimensions(result);

    const struct run_totals *totals = run_totals(run);
    double chip_s = totals->compute_s + totals->exposed_comm_s + totals->idle_s;
    result->metrics.time_s = s_from_ps(totals->time_ps);
    result->metrics.computing = chip_s > 0 ? totals->compute_s / chip_s : 0;
    result->metrics.sending = totals->max_link_utilization;
    result_set_number(result, "time_s", result->metrics.time_s);
    result_set_whole(result, "time_ps", (uint64_t)totals->time_ps);
    result_set_text(result, "network", fidelity_names[totals->engine.fidelity]);
    result_set_digest(result, totals->digest);
    result_set_json(result, "link_bytes", whole_to_json(totals->link_bytes));
    result_set_number(result, "max_link_utilization", totals->max_link_utilization);
    result_set_json(result, "busiest_links", busiest_links(result));
    const struct engine_stats *engine = &totals->engine;
    result_set_json(result, "engine",
                    json_pack("{sI sb sI sI}", "ranks", (json_int_t)engine->ranks, "folded",
                              engine->folded, "hops", (json_int_t)engine->hops, "windows",
                              (json_int_t)engine->windows));
}
