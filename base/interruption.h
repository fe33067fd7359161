/* interruption.h - whether the user has asked this thread's work to stop, for long loops that know
 * no session: readers, queries and proofs. */
#ifndef PODSIM_BASE_INTERRUPTION_H
#define PODSIM_BASE_INTERRUPTION_H

#include "base/error.h"

#include <stddef.h>

/* Zeroed, as each thread's is at first, it never asks. */
struct interruption {
    bool (*is_asked)(void *context);
    void *context;
};

struct interruption interruption_of_thread(void);
void interruption_set(struct interruption interruption);

bool interruption_is_asked(void);

/* Fails as "interrupted" if so. */
bool interruption_check(struct error *err);

/* Likewise, but only now and then: for a loop whose turns take about a microsecond. */
static inline bool interruption_check_at(size_t turn, struct error *err) {
    enum {
        TURNS_BETWEEN_CHECKS = 4096
    };
    return (turn + 1) % TURNS_BETWEEN_CHECKS || interruption_check(err);
}

#endif
