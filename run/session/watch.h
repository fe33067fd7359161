/* watch.h - signals and the progress timer, on a libevent loop in a thread of its own, so that
 * both work whatever the main thread is busy with. At most one such watch exists at a
 * time. A host program keeps its own signals, and has any number of polled watches.
 * Until it is stopped, a watch also answers base/interruption.h on the thread that made it. */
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

/* `should_stop` is asked now and then within watch_interrupted(), on this thread alone. */
struct watch *watch_polled(bool (*should_stop)(void *context), void *context);

/* Returns whether it was interrupted. */
bool watch_stop(struct watch *watch);

void watch_set_progress(struct watch *watch, double fraction);

/* After SIGINT, SIGTERM, SIGUSR1 or watch_interrupt(). */
bool watch_interrupted(struct watch *watch);
void watch_interrupt(struct watch *watch);

#endif
