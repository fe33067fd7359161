/* systems.c - `podsim systems`: the presets, or one system in detail or as a file to edit. */
#include "api/execute.h"
#include "base/files/input.h"
#include "hardware/kernels/dtype.h"
#include "hardware/system.h"
#include "hardware/system_name.h"
#include "run/simulate/simulate.h"
#include "run/wording/answer.h"
#include "topology/cluster/network_bill.h"
#include "topology/import/import.h"
#include "topology/network/network.h"
#include "topology/nvidia_smi/topo_matrix.h"

#include <math.h>
#include <string.h>

static const char *const dimension_kind_names[] = {
    [DIMENSION_RING] = "ring",     [DIMENSION_LINE] = "line",       [DIMENSION_SWITCH] = "switch",
    [DIMENSION_DIRECT] = "direct", [DIMENSION_NETWORK] = "network",
};

static json_t *list_dimensions(const struct machine *machine) {
    json_t *list = json_array();
    for (uint32_t i = 0; i < machine->dimension_count; i++) {
        const struct dimension *dimension = &machine->dimensions[i];
        json_array_append_new(
            list, json_pack("{ss si ss sb sf sf}", "name", dimension->name, "size",
                            (int)dimension->coordinate.size, "kind",
                            dimension_kind_names[dimension->kind], "twisted", dimension->twisted,
                            "payload_Bps", dimension->rate_Bps, "latency_s", dimension->latency_s));
    }
    return list;
}

static json_t *list_peaks(const struct chip *chip) {
    json_t *peaks = json_object();
    for (enum dtype dtype = 0; dtype < DTYPE_COUNT; dtype++)
        if (chip->flops_per_s[dtype] > 0)
            json_object_set_new(peaks, dtype_names[dtype], json_real(chip->flops_per_s[dtype]));
    return peaks;
}

static void show_figures(const struct session *session, const struct machine *machine) {
    const struct system *system = machine->system;
    struct result *result = result_new(NULL);
    result_set_text(result, "command", "systems");
    result_set_text(result, "name", system->name);
    result_set_text(result, "system", machine->name);
    result_set_text(result, "description", system->description);
    result_set_flag(result, "announced", system->is_announced);
    result_set_whole(result, "chips", machine->chips);
    result_set_whole(result, "max_chips", system->max_chips);
    result_set_whole(result, "links", machine->links);
    result_set_whole(result, "diameter", machine_diameter(machine));
    result_set_number(result, "bisection_Bps", machine_bisection_Bps(machine));
    if (machine->wiring->network) {
        struct network_parts parts = network_count_parts(machine->wiring->network);
        result_set_whole(result, "switches", parts.switches);
        result_set_whole(result, "network_cables", parts.cables);
        result_set_whole(result, "transceivers", parts.transceivers);
    }
    struct network_bill bill = network_bill_of(system, machine->wiring);
    if (bill.price > 0)
        result_set_number(result, "network_price", bill.price * system->cost.exchange_rate);
    if (bill.power_w > 0)
        result_set_number(result, "network_power_w", bill.power_w);
    result_set_whole(result, "hbm_bytes", system->chip.hbm_capacity_bytes);
    result_set_number(result, "hbm_Bps", system->chip.hbm_bandwidth_Bps);
    result_set_json(result, "chip_flops_per_s", list_peaks(&system->chip));
    result_set_number(result, "chip_hour",
                      system_has_key(system, "cost.chip_hour")
                          ? system->cost.chip_hour * system->cost.exchange_rate
                          : NAN);
    result_set_text(result, "currency", system->cost.currency);
    result_set_json(result, "dimensions", list_dimensions(machine));
    result_set_answer(
        result, "The system has %s chip%s with %s of memory each, and a bisection of %s.",
        result_figure(result, "chips").text, machine->chips == 1 ? "" : "s",
        result_figure(result, "hbm_bytes").text, result_figure(result, "bisection_Bps").text);
    session_show(session, result);
}

static void show_file(const struct session *session, const struct machine *machine) {
    struct text yaml = {0};
    system_file_write(machine->system, &yaml);
    for (const char *line = yaml.data, *end; (end = strchr(line, '\n')); line = end + 1)
        session_say(session, "%.*s", (int)(end - line), line);
    text_free(&yaml);
}

static bool show_system(const struct session *session, const struct machine_request *request,
                        bool as_file, struct error *err) {
    struct machine *machine = machine_build(request, err);
    if (!machine)
        return false;
    if (as_file)
        show_file(session, machine);
    else
        show_figures(session, machine);
    machine_free(machine);
    return true;
}

static bool show_presets(const struct session *session, struct error *err) {
    struct arena arena = {0};
    size_t count;
    const char **names = system_preset_names(&arena, &count);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = show_system(session, &(struct machine_request){.system = names[i]}, false, err);
    arena_free(&arena);
    return ok;
}

/* Put the node of a saved `nvidia-smi topo -m` before the request's own overrides. */
static bool add_topo(struct machine_request *request, struct arena *arena, const char *path,
                     struct warnings *warnings, struct error *err) {
    struct topo_matrix matrix;
    if (!topo_matrix_read(&matrix, arena, path, warnings, err))
        return false;
    if (!request->system) {
        request->system = topo_matrix_preset(&matrix);
        warnings_add(warnings,
                     "%s names no GPU model, so chips and link speeds are those of %s; name "
                     "another as in `podsim systems b200 --topo FILE`",
                     path, request->system);
    }
    struct system_name name;
    if (!system_name_parse(arena, request->system, &name, err) ||
        !input_check_rereadable(name.source, err))
        return false;
    const struct system *base = system_load(arena, name.source, NULL, 0, err);
    if (!base)
        return false;
    if (!system_has_nodes(base))
        return FAIL_INPUT(
            err,
            "--topo describes a node of GPUs, and %s has none; name a GPU system, such as h100",
            request->system);
    struct words all = words_join(arena, topo_matrix_overrides(&matrix, base, arena, warnings),
                                  (struct words){request->overrides, request->override_count});
    request->overrides = all.at;
    request->override_count = all.count;
    return true;
}

/* The user's own overrides shape what is assumed, and have the last word. */
static bool add_import(struct machine_request *request, struct arena *arena, const char *path,
                       struct warnings *warnings, struct error *err) {
    struct system_name name;
    struct imported_network imported;
    if (!system_name_parse(arena, request->system, &name, err) ||
        !input_check_rereadable(name.source, err))
        return false;
    const struct system *base =
        system_load(arena, name.source, request->overrides, request->override_count, err);
    if (!base || !network_import(&imported, arena, path, base, warnings, err))
        return false;
    struct words all = words_join(arena, imported.overrides,
                                  (struct words){request->overrides, request->override_count});
    request->graph = imported.graph;
    request->overrides = all.at;
    request->override_count = all.count;
    return true;
}

static bool names_one_system(const struct scenario *scenario) {
    return scenario_has(scenario, "system") || scenario_has(scenario, "topo");
}

static bool check_options(const struct scenario *scenario, struct error *err) {
    static const char *const of_one_system[] = {"import", "yaml", "set", "slices", "sites"};
    static const char *const not_in_a_file[] = {"json", "csv", "slices", "sites"};
    for (size_t i = 0; i < COUNT_OF(of_one_system); i++)
        if (scenario_has(scenario, of_one_system[i]) && !names_one_system(scenario))
            return FAIL_INPUT(err, "--%s needs a system, as in `podsim systems tpu-v5p:4x4x4`",
                              of_one_system[i]);
    for (size_t i = 0; i < COUNT_OF(not_in_a_file); i++)
        if (scenario_has(scenario, not_in_a_file[i]) && scenario_switch(scenario, "yaml"))
            return FAIL_INPUT(err,
                              "--yaml prints the system's file, in which --%s has no part; "
                              "leave one out",
                              not_in_a_file[i]);
    return true;
}

bool execute_systems(struct session *session, const struct scenario *scenario, struct error *err) {
    if (!check_options(scenario, err))
        return false;
    if (!names_one_system(scenario))
        return show_presets(session, err);
    struct machine_request request = scenario_machine_request(scenario);
    struct arena arena = {0};
    const char *topo = scenario_text(scenario, "topo"), *import = scenario_text(scenario, "import");
    bool ok = (!topo || add_topo(&request, &arena, topo, session->warnings, err)) &&
              (!import || add_import(&request, &arena, import, session->warnings, err)) &&
              show_system(session, &request, scenario_switch(scenario, "yaml"), err);
    arena_free(&arena);
    return ok;
}
