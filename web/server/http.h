/* http.h - the page and the API on libevent's HTTP server, on loopback alone.
 *
 * One thread answers everything, so nothing here may wait. A call that finds the database locked,
 * or its run still being read, is put aside and tried again, even if its client has gone. */
#ifndef PODSIM_WEB_SERVER_HTTP_H
#define PODSIM_WEB_SERVER_HTTP_H

#include "web/server/api.h"

struct http_server;

/* Port 0 takes any that is free. `api` must outlive the server. NULL on failure. */
struct http_server *http_listen(struct event_base *events, const struct api *api, uint16_t port,
                                double idle_s, struct error *err);
void http_close(struct http_server *server); /* NULL is fine */

uint16_t http_port(const struct http_server *server);
const char *http_token(const struct http_server *server);

#endif
