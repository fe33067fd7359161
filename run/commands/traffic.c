/* traffic.c - `podsim traffic`: one synthetic pattern at one load, packet by packet. */
#include "traces/synthetic/traffic.h"

#include "run/commands/commands.h"
#include "run/simulate/simulate.h"
#include "topology/network/dragonfly.h"

/* Below this share of what is offered, a shortfall is more than chance. */
#define SATURATED_SHARE 0.97

static double seconds_if_given(const struct scenario *scenario, const char *name) {
    return scenario_has(scenario, name) ? scenario_number(scenario, name) : -1;
}

static bool run_traffic(struct session *session, struct result *result,
                        const struct traffic *traffic, struct error *err) {
    struct run_options options = simulation_options(session, result->scenario);
    options.fidelity = FIDELITY_PACKET;
    options.traffic = traffic;
    struct program *idle = program_new(result->machine->chips);
    struct run *run = program_finish(idle, err)
                          ? simulate_with(session, result->machine, idle, &options, err)
                          : NULL;
    if (!run) {
        program_free(idle);
        return false;
    }
    result_take_run(result, idle, run);
    return true;
}

/* A dragonfly has no dimensions to take in order. */
static const char *routing_name(const struct result *result) {
    if (!scenario_is(result->scenario, "routing", "dimension-order") ||
        !dragonfly_group_chips(result->machine->wiring->network))
        return scenario_text(result->scenario, "routing");
    return result->machine->system->network.routing == ROUTING_VALIANT ? "valiant" : "minimal";
}

/* Returns whether the network is saturated. */
static bool report_traffic(struct result *result, const struct pattern_traffic *plan, double load) {
    const struct traffic_stats *stats = &run_totals(result->run)->traffic;
    double accepted = pattern_accepted(plan, run_totals(result->run));
    result_set_text(result, "pattern", scenario_text(result->scenario, "pattern"));
    result_set_text(result, "routing", routing_name(result));
    result_set_number(result, "offered", load);
    result_set_number(result, "accepted", accepted);
    result->metrics.latency_s = stats->latency_s;
    result_set_number(result, "latency_s", stats->latency_s);
    result_set_number(result, "latency_p99_s", stats->latency_p99_s);
    bool saturated = accepted < SATURATED_SHARE * load;
    result_set_flag(result, "saturated", saturated);
    result_set_whole(result, "injected", stats->injected);
    result_set_whole(result, "packets", stats->timed);
    result_set_number(result, "link_Bps", plan->link_Bps);
    return saturated;
}

/* A dragonfly's routes are the machine's own. UGAL starts from Valiant's. */
static bool build_routed_machine(struct session *session, const struct question *question,
                                 enum pattern_routing routing, struct result *result,
                                 struct error *err) {
    struct question routed = *question;
    routed.machine.routing = routing >= ROUTE_BY_VALIANT  ? "valiant"
                             : routing == ROUTE_MINIMALLY ? "minimal"
                                                          : NULL;
    return build_machine(session, &routed, result, err);
}

bool evaluate_traffic(struct session *session, const struct question *question,
                      struct result *result, struct error *err) {
    const struct scenario *scenario = question->scenario;
    if (!scenario_is(scenario, "network", "auto") && !scenario_is(scenario, "network", "packet"))
        return FAIL_INPUT(err, "--network: traffic is always simulated in packets; leave it out");
    struct pattern_request request = {
        .pattern = (enum pattern)scenario_choice(scenario, "pattern"),
        .load = scenario_number(scenario, "load"),
        .routing = (enum pattern_routing)scenario_choice(scenario, "routing"),
        .warmup_s = seconds_if_given(scenario, "warmup"),
        .measured_s = seconds_if_given(scenario, "duration"),
        .seed = scenario_whole(scenario, "seed"),
    };
    struct pattern_traffic plan;
    if (!build_routed_machine(session, question, request.routing, result, err) ||
        !pattern_traffic_plan(&plan, result->machine, &request, err) ||
        !run_traffic(session, result, &plan.traffic, err))
        return false;
    if (request.routing == ROUTE_ADAPTIVELY && !plan.traffic.adapts)
        warnings_add(session->warnings,
                     "%s is no torus or mesh: --routing adaptive only spreads "
                     "packets over the paths that ECMP would hash flows to",
                     result->machine->name);
    if (report_traffic(result, &plan, request.load) && plan.is_brief)
        warnings_add(session->warnings, "so short a run can seem saturated when it is not; "
                                        "lengthen --warmup and --duration, or leave them out");
    return true;
}
