/* access.h - who may talk to the server.
 *
 * Other users of a shared machine can reach its loopback, so every request needs the token. Other
 * sites' pages in the user's own browser can too, so Host and Origin must be the server's own. */
#ifndef PODSIM_WEB_SERVER_ACCESS_H
#define PODSIM_WEB_SERVER_ACCESS_H

#include "web/server/api.h"

#include <event2/http.h>

/* 128 random bits, in hexadecimal. */
bool access_new_token(struct short_text *token, struct error *err);

/* STATUS_OK, or the status of the refusal in `err`. */
enum http_status access_check(struct evhttp_request *request, const char *token, struct error *err);

#endif
