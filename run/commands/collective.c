/* collective.c - one collective on an otherwise idle machine. */
#include "collectives/collective.h"
#include "base/suggest.h"
#include "collectives/verify/verify.h"
#include "run/commands/commands.h"
#include "run/simulate/simulate.h"

#include <inttypes.h>

static bool read_axis(const struct machine *machine, const char *name, bool *chosen,
                      struct error *err) {
    if (machine_has_flat_axis(machine, name))
        return true;
    if (!machine->dimension_count)
        return FAIL_INPUT(err, "--axes: %s is one chip, and has no axis '%s'; leave it out",
                          machine->name, name);
    const char *names[MAX_DIMENSIONS] = {0};
    for (uint32_t i = 0; i < machine->dimension_count; i++)
        names[i] = machine->dimensions[i].name;
    size_t index = 0;
    if (!find_name("axis", name, names, machine->dimension_count, &index, err))
        return FAIL_WITHIN(err, "--axes on %s", machine->name);
    if (chosen[index])
        return FAIL_INPUT(err, "--axes: '%s' is named twice; name each axis once", name);
    chosen[index] = true;
    return true;
}

static bool read_axes(const struct scenario *scenario, const struct machine *machine,
                      struct coordinates *coordinates, struct error *err) {
    size_t count = 0;
    const char *const *names = scenario_texts(scenario, "axes", &count);
    bool chosen[MAX_DIMENSIONS] = {0};
    for (size_t i = 0; i < count; i++)
        if (!read_axis(machine, names[i], chosen, err))
            return false;
    for (uint32_t i = 0; i < machine->dimension_count; i++) {
        struct coordinate coordinate = machine->dimensions[i].coordinate;
        if (!chosen[i])
            continue;
        if (machine->chips % coordinate_end(coordinate))
            return FAIL_INPUT(err,
                              "--axes: the %u chips of %s do not fill every group along '%s'; "
                              "use a multiple of %u chips",
                              machine->chips, machine->name, machine->dimensions[i].name,
                              coordinate_end(coordinate));
        coordinates_add(coordinates, coordinate);
    }
    if (!count)
        coordinates_add(coordinates, (struct coordinate){1, machine->chips});
    return true;
}

static bool read_chip(const struct scenario *scenario, const struct machine *machine,
                      const char *option, uint32_t *chip, struct error *err) {
    uint64_t id = scenario_whole(scenario, option);
    *chip = (uint32_t)id;
    return id < machine->chips ||
           FAIL_INPUT(err, "--%s: %s has no chip %" PRIu64 "; its chips are 0 to %u", option,
                      machine->name, id, machine->chips - 1);
}

/* A group for send-recv points to `pair`. */
static bool read_group(const struct scenario *scenario, const struct machine *machine,
                       struct collective_request *request, uint32_t pair[2], struct error *err) {
    if (request->op == COLLECTIVE_SEND_RECV) {
        if (scenario_has(scenario, "axes"))
            return FAIL_INPUT(err, "--axes: send-recv has two chips; name them by --from and --to");
        if (!read_chip(scenario, machine, "from", &pair[0], err) ||
            !read_chip(scenario, machine, "to", &pair[1], err))
            return false;
        request->group = (struct group){.size = 2, .members = pair};
        return pair[0] != pair[1] ||
               FAIL_INPUT(err, "--from and --to are both chip %u; name two different chips",
                          pair[0]);
    }
    if (scenario_has(scenario, "from") || scenario_has(scenario, "to"))
        return FAIL_INPUT(err, "--from and --to are for send-recv; leave them out of %s",
                          collective_op_names[request->op]);
    struct coordinates coordinates = {0};
    if (!read_axes(scenario, machine, &coordinates, err))
        return false;
    request->group = group_of_coordinates(&coordinates);
    return true;
}

/* NULL on failure. The plan lives in the program. */
static const struct collective *write_program(const struct scenario *scenario,
                                              const struct machine *machine,
                                              struct program *program, struct error *err) {
    uint32_t pair[2] = {0};
    struct collective_request request = {.op = (enum collective_op)scenario_choice(scenario, "op"),
                                         .size_bytes = scenario_whole(scenario, "size"),
                                         .algorithm = scenario_text(scenario, "algorithm")};
    if (algorithm_is_file(request.algorithm)) {
        request.algorithm_file = request.algorithm;
        request.algorithm = NULL;
    }
    if (!read_group(scenario, machine, &request, pair, err))
        return NULL;
    const struct collective *plan =
        collective_plan(planner_new(machine, program_arena(program)), &request, err);
    if (!plan)
        return NULL;
    collective_add_alone(program, plan);
    return program_finish(program, err) ? plan : NULL;
}

static void report_bandwidths(struct result *result, const struct collective *plan) {
    double time_s = s_from_ps(run_totals(result->run)->time_ps);
    double algbw_Bps = time_s > 0 ? (double)plan->size_bytes / time_s : 0;
    double bound_s = collective_bound_s(result->machine, plan);
    result_set_text(result, "op", collective_op_names[plan->op]);
    result_set_text(result, "algorithm", plan->algorithm);
    if (plan->protocol)
        result_set_text(result, "protocol", plan->protocol);
    result_set_whole(result, "group_size", plan->group.size);
    result_set_whole(result, "size_bytes", plan->size_bytes);
    result_set_number(result, "algbw_Bps", algbw_Bps);
    result->metrics.busbw_Bps = algbw_Bps * collective_bus_factor(plan->op, plan->group.size);
    result_set_number(result, "busbw_Bps", result->metrics.busbw_Bps);
    result_set_number(result, "bound_s", bound_s);
    result_set_number(result, "bound_fraction", time_s > 0 ? bound_s / time_s : 1);
}

bool evaluate_collective(struct session *session, const struct question *question,
                         struct result *result, struct error *err) {
    const struct scenario *scenario = question->scenario;
    if (!build_machine(session, question, result, err))
        return false;
    bool verifies = scenario_switch(scenario, "verify");
    struct program *program = program_new(result->machine->chips);
    const struct collective *plan = write_program(scenario, result->machine, program, err);
    bool ok = plan != NULL;
    if (ok && verifies && session_leads(session))
        ok = collective_verify(plan, result->machine->chips, err);
    if (!ok) {
        program_free(program);
        return false;
    }
    if (!simulate(session, result, program, err))
        return false;
    report_bandwidths(result, plan);
    if (verifies)
        result_set_flag(result, "verified", true);
    return true;
}
