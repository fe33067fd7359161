#include "api/destinations.h"

#include "base/files/output.h"
#include "run/store/store.h"

/* Readers refuse a reserved output by themselves; this is for files that were read already. */
static bool check_reads(const struct scenario *scenario, struct error *err) {
    const struct option *option;
    for (size_t i = 0; (option = scenario_given(scenario, i)); i++)
        if (option->type == OPTION_INPUT &&
            !output_check_read(scenario_text(scenario, option->name), err))
            return false;
    return true;
}

bool destinations_open(struct session *session, const struct scenario *scenario,
                       const struct scenario *given, bool puts_off, struct error *err) {
    const struct command *command = scenario_command(scenario);
    bool no_db = scenario_switch(scenario, "no-db");
    if (no_db && scenario_has(scenario, "db"))
        warnings_add(session->warnings, "--db is not used, because of --no-db");
    if (no_db && scenario_has(scenario, "sample"))
        warnings_add(session->warnings, "the samples of --sample are not kept, because of --no-db");
    session->stores = command_has_group(command, "store") && !no_db;
    if (!session_leads(session))
        return true;

    const char *database = no_db ? NULL : scenario_text(scenario, "db");
    for (const struct option *option = option_table; option->name; option++) {
        bool is_output = option->type == OPTION_OUTPUT && option == option_named(option->name);
        const char *path = is_output ? scenario_text(scenario, option->name) : NULL;
        if (path && !output_reserve(path, database, err))
            return FAIL_WITHIN(err, "--%s", option->name);
    }
    if (!check_reads(given, err) || !check_reads(scenario, err))
        return false;
    if (!session->stores)
        return true;
    if (!(session->store = store_open(database, STORE_WRITE, err)))
        return false;
    store_name_study(session->store, command->name);
    session_attend(session, session->store, puts_off);
    return true;
}

bool destinations_close(struct session *session, struct error *err) {
    struct error failure;
    bool ok = !session->store || store_flush(session->store, &failure);
    if (!ok)
        *err = failure;
    store_close(session->store);
    session->store = NULL;
    outputs_release();
    return ok;
}
