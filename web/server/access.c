/* access.c - who may talk to the server.
 *
 * Other users of a shared machine can reach its loopback, so every request needs the token. Other
 * sites' pages in the user's own browser can too, so Host and Origin must be the server's own. */

#include "web/server/api.h"

#include <errno.h>
#include <event2/keyvalq_struct.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>
#include <sys/random.h>

#define BEARER "Bearer "
#define SCHEME "http://"

bool access_new_token(struct short_text *token, struct error *err) {
    uint64_t bits[2];
    if (getrandom(bits, sizeof bits, 0) != (ssize_t)sizeof bits)
        return FAIL_RUN(err, "the system gives no random bytes for a token: %s", strerror(errno));
    *token = short_printf("%016" PRIx64 "%016" PRIx64, bits[0], bits[1]);
    return true;
}

/* Any port will do, since an SSH tunnel may end on another. */
static bool is_loopback(const char *host) {
    static const char *const names[] = {"127.0.0.1", "localhost", "[::1]"};
    for (size_t i = 0; host && i < COUNT_OF(names); i++) {
        if (strncasecmp(host, names[i], strlen(names[i])) != 0)
            continue;
        const char *port = host + strlen(names[i]);
        return !*port || (*port == ':' && !port[1 + strspn(port + 1, DIGITS)]);
    }
    return false;
}

/* In a time that does not tell how much of it was right. */
static bool is_token(const char *offered, const char *token) {
    if (!offered || strlen(offered) != strlen(token))
        return false;
    unsigned difference = 0;
    for (size_t i = 0; token[i]; i++)
        difference |= (unsigned)(offered[i] ^ token[i]);
    return difference == 0;
}

static bool has_token(struct evhttp_request *request, const char *token) {
    const char *header =
        evhttp_find_header(evhttp_request_get_input_headers(request), "Authorization");
    if (header && strncasecmp(header, BEARER, strlen(BEARER)) == 0)
        return is_token(header + strlen(BEARER), token);
    const char *query = evhttp_uri_get_query(evhttp_request_get_evhttp_uri(request));
    struct evkeyvalq parameters;
    if (!query || evhttp_parse_query_str(query, &parameters) != 0)
        return false;
    bool found = is_token(evhttp_find_header(&parameters, "token"), token);
    evhttp_clear_headers(&parameters);
    return found;
}

enum http_status access_check(struct evhttp_request *request, const char *token,
                              struct error *err) {
    const struct evkeyvalq *headers = evhttp_request_get_input_headers(request);
    const char *host = evhttp_find_header(headers, "Host");
    const char *origin = evhttp_find_header(headers, "Origin");
    if (!is_loopback(host)) {
        error_set(err, ERROR_INPUT,
                  "Host must be 127.0.0.1 or localhost; from another machine, use an SSH tunnel");
        return STATUS_FORBIDDEN;
    }
    if (origin &&
        !(starts_with(origin, SCHEME) && strcasecmp(origin + strlen(SCHEME), host) == 0)) {
        error_set(err, ERROR_INPUT, "Origin must be this server's own page");
        return STATUS_FORBIDDEN;
    }
    if (!has_token(request, token)) {
        error_set(err, ERROR_INPUT,
                  "the token is missing or wrong; use the address that podsim serve printed");
        return STATUS_UNAUTHORIZED;
    }
    return STATUS_OK;
}
