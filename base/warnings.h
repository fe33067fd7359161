/* warnings.h - what the user should know about a run that goes on all the same. */
#ifndef PODSIM_BASE_WARNINGS_H
#define PODSIM_BASE_WARNINGS_H

#include "base/error.h"

#include <stddef.h>

enum {
    MAX_WARNINGS = 100
};

/* A zeroed struct is empty. Only the command line prints them. */
struct warnings {
    char **messages;
    size_t count, capacity;
    struct warnings *whole; /* of which these are a part, and to which each is added too; or NULL */
};

/* A repeated message is kept once, and past MAX_WARNINGS one last message says that there are
 * more. `warnings` may be NULL, for trial runs that the user never sees. */
void warnings_add(struct warnings *warnings, const char *format, ...) PRINTF_LIKE(2, 3);
void warnings_free(struct warnings *warnings); /* leaves it empty and usable */

#endif
