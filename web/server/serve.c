/* serve.c - `podsim serve`: the page and the API on libevent's HTTP server, on loopback alone.
 *
 * One thread answers everything, so nothing here may wait. A call that finds the database locked,
 * or its run still being read, is put aside and tried again, even if its client has gone. */
#include "web/server/serve.h"

#include "base/host.h"
#include "web/report/report.h"
#include "web/server/api.h"

#include <arpa/inet.h>
#include <errno.h>
#include <event2/buffer.h>
#include <event2/listener.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define LOCK_PATIENCE_S 20.0
#define US_PER_S 1e6

enum {
    MAX_BODY_BYTES = 64 << 10,
    MAX_HEADER_BYTES = 32 << 10,
    MAX_WAITING_FOR_LOCK = 512,
    RETRY_US = 10000,
    ACCEPT_BACKLOG = 1024,
    EVERY_METHOD = 0xffff, /* so that each gets a refusal of ours */
};

struct waiting_call {
    struct evhttp_request *request;
    double deadline_s; /* for the lock */
};

struct http_server {
    const struct api *api;
    struct evhttp *http;
    struct event *retry;
    uint16_t port;
    struct short_text token;
    struct text page;
    LIST_OF(struct waiting_call) waiting;
};

/* The request's body must be in its output buffer. Its client may have gone. */
static void send_reply(struct evhttp_request *request, enum http_status status, const char *type) {
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    evhttp_add_header(headers, "Content-Type", type);
    evhttp_add_header(headers, "Cache-Control", "no-store");
    evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
    evhttp_add_header(headers, "X-Frame-Options", "DENY");
    evhttp_add_header(headers, "Referrer-Policy", "no-referrer");
    if (status == STATUS_UNAUTHORIZED)
        evhttp_add_header(headers, "WWW-Authenticate", "Bearer");
    if (evhttp_request_get_command(request) == EVHTTP_REQ_HEAD)
        evbuffer_drain(evhttp_request_get_output_buffer(request), SIZE_MAX);
    evhttp_send_reply(request, (int)status,
                      status == STATUS_TOO_MANY_REQUESTS ? "Too Many Requests" : NULL, NULL);
}

static void send_answer(struct evhttp_request *request, struct api_answer answer) {
    char *line = dump_json(answer.body);
    evbuffer_add_printf(evhttp_request_get_output_buffer(request), "%s\n", line);
    free(line);
    json_decref(answer.body);
    send_reply(request, answer.status, "application/json");
}

static const char *path_of(const struct evhttp_request *request) {
    const char *path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
    return path ? path : "";
}

static void call_api(struct http_server *server, struct waiting_call waiting) {
    struct evbuffer *input = evhttp_request_get_input_buffer(waiting.request);
    const char *body = (const char *)evbuffer_pullup(input, -1);
    struct api_call call = {.method = evhttp_request_get_command(waiting.request),
                            .path = path_of(waiting.request),
                            .body = body ? body : "",
                            .body_bytes = evbuffer_get_length(input)};
    struct api_answer answer = api_answer(server->api, &call);
    bool waits_for_lock = answer.status == STATUS_UNAVAILABLE &&
                          host_clock_s() <= waiting.deadline_s &&
                          server->waiting.count < MAX_WAITING_FOR_LOCK;
    if (answer.body && !waits_for_lock) {
        send_answer(waiting.request, answer);
        return;
    }
    json_decref(answer.body);
    LIST_ADD(server->waiting, waiting);
    if (!event_pending(server->retry, EV_TIMEOUT, NULL))
        event_add(server->retry, &(struct timeval){.tv_usec = RETRY_US});
}

/* Those that must wait on go back into the same array, never ahead of the one being read. */
static void retry_calls(evutil_socket_t unused, short what, void *context) {
    (void)unused;
    (void)what;
    struct http_server *server = context;
    size_t count = server->waiting.count;
    server->waiting.count = 0;
    for (size_t i = 0; i < count; i++)
        call_api(server, server->waiting.at[i]);
}

static void handle_request(struct evhttp_request *request, void *context) {
    struct http_server *server = context;
    struct error err;
    enum http_status status = access_check(request, server->token.text, &err);
    if (status != STATUS_OK) {
        send_answer(request, api_refusal(status, err.message));
    } else if (same_text(path_of(request), "/") &&
               evhttp_request_get_command(request) & (EVHTTP_REQ_GET | EVHTTP_REQ_HEAD)) {
        evbuffer_add_reference(evhttp_request_get_output_buffer(request), server->page.data,
                               server->page.length, NULL, NULL);
        send_reply(request, STATUS_OK, "text/html; charset=utf-8");
    } else {
        call_api(server, (struct waiting_call){request, host_clock_s() + LOCK_PATIENCE_S});
    }
}

static void resume_accepting(evutil_socket_t unused, short what, void *listener) {
    (void)unused;
    (void)what;
    evconnlistener_enable(listener);
}

/* Out of descriptors: new connections wait in the backlog until others have closed. */
static void pause_accepting(struct evconnlistener *listener, void *context) {
    (void)context;
    evconnlistener_disable(listener);
    event_base_once(evconnlistener_get_base(listener), -1, EV_TIMEOUT, resume_accepting, listener,
                    &(struct timeval){.tv_usec = RETRY_US});
}

static bool bind_loopback(struct http_server *server, struct event_base *events, uint16_t port,
                          struct error *err) {
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t length = sizeof address;
    struct evconnlistener *listener = evconnlistener_new_bind(
        events, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE,
        ACCEPT_BACKLOG, (struct sockaddr *)&address, (int)length);
    if (!listener)
        return FAIL_RUN(err, "cannot listen on port %u: %s; choose another --port, or 0 for any",
                        port, strerror(errno));
    evhttp_bind_listener(server->http, listener);
    evconnlistener_set_error_cb(listener, pause_accepting);
    getsockname(evconnlistener_get_fd(listener), (struct sockaddr *)&address, &length);
    server->port = ntohs(address.sin_port);
    return true;
}

static void http_close(struct http_server *server) {
    if (!server)
        return;
    for (size_t i = 0; i < server->waiting.count; i++)
        send_answer(server->waiting.at[i].request,
                    api_refusal(STATUS_UNAVAILABLE, "the server is stopping"));
    evhttp_free(server->http);
    event_free(server->retry);
    text_free(&server->page);
    free(server->waiting.at);
    free(server);
}

/* Port 0 takes any that is free. `api` must outlive the server. NULL on failure. */
static struct http_server *http_listen(struct event_base *events, const struct api *api,
                                       uint16_t port, double idle_s, struct error *err) {
    struct http_server *server = allocate(1, sizeof *server);
    server->api = api;
    server->http = evhttp_new(events);
    server->retry = evtimer_new(events, retry_calls, server);
    page_write(NULL, &server->page);

    double whole_s, part_s = modf(fmax(idle_s, 1 / US_PER_S), &whole_s);
    evhttp_set_timeout_tv(server->http,
                          &(struct timeval){(time_t)whole_s, (suseconds_t)(part_s * US_PER_S)});
    evhttp_set_max_body_size(server->http, MAX_BODY_BYTES);
    evhttp_set_max_headers_size(server->http, MAX_HEADER_BYTES);
    evhttp_set_flags(server->http, EVHTTP_SERVER_LINGERING_CLOSE); /* so that a 413 is heard */
    evhttp_set_allowed_methods(server->http, EVERY_METHOD);
    evhttp_set_gencb(server->http, handle_request, server);
    if (access_new_token(&server->token, err) && bind_loopback(server, events, port, err))
        return server;
    http_close(server);
    return NULL;
}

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
    unsigned port = server->port;
    session_say(session, "Open http://127.0.0.1:%u/?token=%s", port, server->token.text);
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
    api.jobs = server_jobs_new(events, api.db_path, limits);
    struct http_server *server =
        http_listen(events, &api, (uint16_t)scenario_whole(scenario, "port"),
                    scenario_number(scenario, "idle-time"), err);
    bool ok = server;
    if (ok)
        serve_until_signal(session, events, server);
    http_close(server);
    server_jobs_free(api.jobs);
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
