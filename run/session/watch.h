/* watch.h - signals and the progress timer, on a libevent loop in a thread of its own, so that
 * both work whatever the main thread is busy with. At most one watch exists at a time. */
#ifndef PODSIM_RUN_SESSION_WATCH_H
#define PODSIM_RUN_SESSION_WATCH_H

#include <stdbool.h>

/* Both are called on the watch's thread. */
struct watcher {
    /* Ten times a second. */
    void (*tick)(void *context, double fraction, double elapsed_s);
    /* The work has not stopped some seconds after a signal. Should end the process. */
    void (*stuck)(void *context);
    void *context;
};

struct watch;

/* NULL if the system has no thread or descriptor to spare. Every function takes NULL. */
struct watch *watch_start(struct watcher watcher);
void watch_stop(struct watch *watch);

void watch_set_progress(struct watch *watch, double fraction);

/* After SIGINT, SIGTERM, SIGUSR1 or watch_interrupt(). */
bool watch_interrupted(const struct watch *watch);
void watch_interrupt(struct watch *watch);

#endif
