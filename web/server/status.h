/* status.h - the HTTP statuses that the server gives. libevent 2.1 names only some of them. */
#ifndef PODSIM_WEB_SERVER_STATUS_H
#define PODSIM_WEB_SERVER_STATUS_H

enum http_status {
    STATUS_OK = 200,
    STATUS_ACCEPTED = 202,
    STATUS_BAD_REQUEST = 400,
    STATUS_UNAUTHORIZED = 401,
    STATUS_FORBIDDEN = 403,
    STATUS_NOT_FOUND = 404,
    STATUS_METHOD_NOT_ALLOWED = 405,
    STATUS_TOO_MANY_REQUESTS = 429,
    STATUS_INTERNAL_ERROR = 500,
    STATUS_UNAVAILABLE = 503,
};

#endif
