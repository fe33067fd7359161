/* What the server reads of a request by itself: its path, Host, Origin and token, one a line. */
#include "tests/fuzz/support.h"
#include "web/server/api.h"

#include <assert.h>
#include <string.h>

#define TOKEN "secret"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes) {
    struct arena arena = {0};
    size_t count;
    const char **lines =
        arena_split(&arena, arena_trim(&arena, (const char *)data, bytes), "\r\n", &count);
    if (count == 4) {
        /* No route takes this method, so none needs a database. */
        struct api_call call = {.method = EVHTTP_REQ_TRACE, .path = lines[0]};
        json_decref(api_answer(&(struct api){0}, &call).body);

        struct evhttp_request *request = evhttp_request_new(NULL, NULL);
        struct evkeyvalq *headers = evhttp_request_get_input_headers(request);
        evhttp_add_header(headers, "Host", lines[1]);
        evhttp_add_header(headers, "Origin", lines[2]);
        evhttp_add_header(headers, "Authorization", arena_format(&arena, "Bearer %s", lines[3]));
        struct error err;
        assert(access_check(request, TOKEN, &err) != STATUS_OK || strcmp(lines[3], TOKEN) == 0);
        evhttp_request_free(request);
    }
    arena_free(&arena);
    return 0;
}
