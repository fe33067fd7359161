/* child.h - another podsim, run as a process of its own and read line by line. */
#ifndef PODSIM_WEB_SERVER_CHILD_H
#define PODSIM_WEB_SERVER_CHILD_H

#include "base/error.h"

#include <event2/event.h>
#include <stdint.h>

struct child_reader {
    void (*output)(void *context, const char *line);
    void (*errors)(void *context, const char *line);
    void *context;
};

struct child;

/* `words` are its arguments, ended by NULL. It ends when this process does. NULL on failure. */
struct child *child_start(struct event_base *events, const char *const *words,
                          struct child_reader reader, struct error *err);

/* Whether it has ended and all its lines are read. If so, `*status` is that of waitpid(). */
bool child_has_ended(struct child *child, int *status);

uint64_t child_resident_bytes(const struct child *child);

/* A run is one transaction, so this never leaves part of one in the database. */
void child_kill(struct child *child);

/* Kills it first, if it still runs. NULL is fine. */
void child_free(struct child *child);

#endif
