/* serve.c - `podsim serve`: the report's pages, live, with a form that starts new runs. */
#include "web/server/serve.h"

#include "run/session/session.h"
#include "web/server/http.h"

#include <signal.h>

static void stop_loop(evutil_socket_t signal_number, short what, void *events) {
    (void)signal_number;
    (void)what;
    event_base_loopbreak(events);
}

static void serve_until_signal(const struct session *session, struct event_base *events,
                               const struct http_server *server) {
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    struct event *catchers[COUNT_OF(signals)];
    for (size_t i = 0; i < COUNT_OF(signals); i++) {
        catchers[i] = evsignal_new(events, signals[i], stop_loop, events);
        struct sigaction inherited;
        sigaction(signals[i], NULL, &inherited);
        if (signals[i] != SIGHUP || inherited.sa_handler != SIG_IGN) /* as under nohup */
            event_add(catchers[i], NULL);
    }
    unsigned port = http_port(server);
    session_say(session, "Open http://127.0.0.1:%u/?token=%s", port, http_token(server));
    session_say(session, "From another machine, first run: ssh -L %u:127.0.0.1:%u THIS-HOST", port,
                port);
    session_say(session, "Ctrl-C stops the server.");
    event_base_dispatch(events);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        event_free(catchers[i]);
}

/* `api` has all but its jobs. */
static bool serve(const struct session *session, const struct scenario *scenario, struct api api,
                  struct error *err) {
    struct event_base *events = event_base_new();
    if (!events)
        return FAIL_RUN(err, "cannot start the server's event loop");
    struct job_limits limits = {.running = scenario_whole(scenario, "max-jobs"),
                                .time_s = scenario_number(scenario, "max-time"),
                                .memory_bytes = scenario_whole(scenario, "max-memory")};
    api.jobs = job_list_new(events, api.db_path, limits);
    struct http_server *server =
        http_listen(events, &api, (uint16_t)scenario_whole(scenario, "port"),
                    scenario_number(scenario, "idle-time"), err);
    bool ok = server;
    if (ok)
        serve_until_signal(session, events, server);
    http_close(server);
    job_list_free(api.jobs);
    event_base_free(events);
    return ok;
}

bool execute_serve(struct session *session, const struct scenario *scenario, struct error *err) {
    if (ranks_count(session->ranks) > 1)
        return FAIL_INPUT(err, "serve is one process; start it without mpirun");
    ranks_hide_launcher();
    signal(SIGPIPE, SIG_IGN); /* a client that has gone is a failed write */

    struct api api = {.db_path = scenario_text(scenario, "db")};
    api.store = open_served_store(api.db_path, err);
    api.readers = api.store ? page_readers_new(api.db_path, err) : NULL;
    bool ok = api.readers && serve(session, scenario, api, err);
    page_readers_free(api.readers);
    store_close(api.store);
    return ok;
}
