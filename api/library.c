/* library.c - the functions of podsim.h: a session whose results go into one JSON reply. */
#include "include/podsim.h"

#include "api/destinations.h"
#include "api/execute.h"
#include "api/request.h"
#include "base/c_locale.h"
#include "base/hash.h"
#include "base/host.h"
#include "base/version.h"
#include "run/session/watch.h"

#include <stdlib.h>
#include <string.h>

/* Warnings follow a quick answer, but one may be the reason not to wait for a slow one. */
#define WARNINGS_WAIT_S 1.0

struct library_call {
    struct podsim_hooks hooks;
    locale_t host_locale;
    double start_s;
    struct text results; /* JSON values, parted by commas */
    size_t result_count;
    bool wants_list;
    struct text said;
    struct warnings warnings;
    size_t warnings_told;
};

static void add_json(struct text *text, const json_t *value) {
    char *line = dump_json(value);
    text_add(text, line);
    free(line);
}

static void add_result(struct library_call *call, const json_t *value) {
    text_add(&call->results, call->result_count++ ? ", " : "");
    add_json(&call->results, value);
}

static void show(void *call, struct result *result) {
    add_result(call, result->values);
    result_free(result);
}

static void say(void *context, const char *line) {
    struct library_call *call = context;
    text_printf(&call->said, "%s\n", line);
}

static bool attend_to_host(void *context) {
    struct library_call *call = context;
    const struct podsim_hooks *hooks = &call->hooks;
    locale_t own_locale = uselocale(call->host_locale);
    bool stops = hooks->should_stop && hooks->should_stop(hooks->context);
    bool warns = hooks->warn && host_clock_s() > call->start_s + WARNINGS_WAIT_S;
    while (warns && !stops && call->warnings_told < call->warnings.count) {
        stops = hooks->warn(hooks->context, call->warnings.messages[call->warnings_told]);
        call->warnings_told += !stops;
    }
    uselocale(own_locale);
    return stops;
}

static void add_member(struct text *reply, const char *key, json_t *value) {
    text_printf(reply, ", \"%s\": ", key);
    add_json(reply, value);
    json_decref(value);
}

/* Frees what the call holds. `error` is NULL on success. */
static char *make_reply(struct library_call *call, const char *error) {
    if (call->said.length) { /* as of `systems --yaml` */
        json_t *said = text_to_json(call->said.data);
        add_result(call, said);
        json_decref(said);
    }
    bool is_list = error || call->wants_list || call->result_count > 1;
    struct text reply = {0};
    text_add(&reply, is_list ? "{\"result\": [" : "{\"result\": ");
    text_add(&reply, is_list || call->result_count ? text_string(&call->results) : "null");
    text_add(&reply, is_list ? "]" : "");
    json_t *warnings = json_array();
    for (size_t i = call->warnings_told; i < call->warnings.count; i++)
        json_array_append_new(warnings, text_to_json(call->warnings.messages[i]));
    add_member(&reply, "warnings", warnings);
    if (error)
        add_member(&reply, "error", text_to_json(error));
    text_add(&reply, "}");
    text_free(&call->results);
    text_free(&call->said);
    warnings_free(&call->warnings);
    return reply.data;
}

static bool perform(struct session *session, struct library_call *call, const char *json,
                    struct error *err) {
    struct host_request request;
    /* Ranks cannot share a pipe. */
    bool ok = host_request_read(&request, json, err) &&
              (ranks_count(session->ranks) == 1 || scenario_check_rereadable(request.given, err));
    call->wants_list = request.wants_list;
    /* No run is put off, since its caller needs the run's id. */
    ok = session_agree(session, ok, err) &&
         session_agree(session,
                       destinations_open(session, request.scenario, request.given, false, err),
                       err) &&
         session_agree(session, scenario_execute(session, request.scenario, err), err);
    ok = destinations_close(session, err) && ok;
    host_request_free(&request);
    return ok;
}

static enum podsim_status run(struct ranks *ranks, const char *scenario,
                              const struct podsim_hooks *hooks, char **reply) {
    struct library_call call = {.host_locale = uselocale((locale_t)0), .start_s = host_clock_s()};
    IN_C_LOCALE;
    if (hooks)
        call.hooks = *hooks;
    struct session session = {
        .ranks = ranks, .warnings = &call.warnings, .watch = watch_polled(attend_to_host, &call)};
    if (session_leads(&session))
        session.sink = (struct sink){.show = show, .say = say, .context = &call};
    struct error err = {0};
    bool ok = perform(&session, &call, scenario, &err);
    bool was_stopped = watch_stop(session.watch);
    *reply = make_reply(&call, ok ? NULL : err.message);
    /* A request to stop is never lost, even if it came as the work ended. */
    if (was_stopped)
        return PODSIM_STOPPED;
    return ok ? PODSIM_OK : err.kind == ERROR_INPUT ? PODSIM_INPUT_ERROR : PODSIM_RUN_ERROR;
}

enum podsim_status podsim_run(const char *scenario, const struct podsim_hooks *hooks,
                              char **reply) {
    return run(NULL, scenario, hooks, reply);
}

/* Collective. */
static void share_reply(struct ranks *ranks, char **reply) {
    size_t bytes = strlen(*reply) + 1;
    ranks_broadcast(ranks, 0, &bytes, sizeof bytes);
    *reply = reallocate(*reply, bytes, 1);
    ranks_broadcast(ranks, 0, *reply, bytes);
}

enum podsim_status podsim_run_on_ranks(int communicator, const char *scenario,
                                       const struct podsim_hooks *hooks, char **reply) {
    if (!ranks_host_runs_mpi()) {
        *reply = make_reply(&(struct library_call){0},
                            "MPI is not running, or is not the MPI that podsim was built with");
        return PODSIM_INPUT_ERROR;
    }
    struct ranks *ranks = ranks_adopt(communicator);
    int64_t status = PODSIM_INPUT_ERROR;
    if (ranks_hold_the_same(ranks, scenario ? hash_bytes(0, scenario, strlen(scenario)) : 0))
        status = run(ranks, scenario, hooks, reply);
    else
        *reply = make_reply(&(struct library_call){0},
                            "the ranks of the communicator were given different scenarios; give "
                            "all the same one, or leave the communicator out to run them apart");
    ranks_max(ranks, &status, 1);
    share_reply(ranks, reply);
    ranks_stop(ranks);
    return (enum podsim_status)status;
}

enum podsim_status podsim_options(const char *command, char **reply) {
    struct library_call call = {.wants_list = true};
    struct error err;
    const struct command *found = command_find(command ? command : "", &err);
    for (const struct option *option = NULL;
         found && (option = command_next_option(found, NULL, option));) {
        if (has_word("json csv quiet progress no-db", option->name)) /* the command line's */
            continue;
        json_t *row = json_pack("{ss ss? ss? ss}", "name", option->name, "value", option->value,
                                "default", same_text(option->name, "db") ? NULL : option->fallback,
                                "help", option->help);
        add_result(&call, row);
        json_decref(row);
    }
    *reply = make_reply(&call, found ? NULL : err.message);
    return found ? PODSIM_OK : PODSIM_INPUT_ERROR;
}

void podsim_free(char *reply) {
    free(reply);
}

const char *podsim_version(void) {
    return PODSIM_VERSION;
}
