/* threads.h - do numbered jobs on several threads, and take them back in their order on this one.
 * So all that follows from them is the same at any count of threads. */
#ifndef PODSIM_RUN_SESSION_THREADS_H
#define PODSIM_RUN_SESSION_THREADS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The cores that the process may use, up to 8. Under a launcher, which shares them out, 1. */
uint32_t threads_by_default(void);

struct thread_work {
    size_t count;
    size_t most_ahead; /* jobs that are begun but not yet taken back */
    void *context;

    /* On any thread. Whether the memory that the job announced stays in use until it is taken. */
    bool (*work)(void *context, size_t job);

    /* On the calling thread: each job that was begun, and now and then meanwhile. Once either gives
     * false, no more jobs are begun. */
    bool (*take)(void *context, size_t job);
    bool (*attend)(void *context);
};

/* False, with nothing done, if no thread can be started. */
bool threads_run(const struct thread_work *work, uint32_t threads);

#endif
