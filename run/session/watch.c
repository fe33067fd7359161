#include "run/session/watch.h"

#include "base/host.h"
#include "base/interruption.h"
#include "base/memory.h"

#include <event2/event.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#define POLL_EVERY_S 0.05

enum {
    TICK_US = 100 * 1000,
    GRACE_TICKS = 30
};

static const int stop_signals[] = {SIGINT, SIGTERM, SIGUSR1};

struct watch {
    struct watcher watcher;
    struct event_base *base;
    struct event *events[COUNT_OF(stop_signals) + 2];
    size_t event_count;
    int stop_pipe[2];
    pthread_t thread;
    double start_s;
    bool signalled;
    unsigned ticks_since_signal;
    struct interruption outer; /* of the thread that made the watch */

    /* Of a polled watch, whose `thread` is the host's. */
    bool (*should_stop)(void *context);
    double next_poll_s;

    /* All that the two threads share. */
    _Atomic double fraction;
    atomic_bool interrupted;
};

static void on_signal(evutil_socket_t number, short what, void *context) {
    (void)number, (void)what;
    struct watch *watch = context;
    watch->signalled = true;
    watch_interrupt(watch);
}

static void on_tick(evutil_socket_t none, short what, void *context) {
    (void)none, (void)what;
    struct watch *watch = context;
    const struct watcher *watcher = &watch->watcher;
    if (!watch->signalled)
        watcher->tick(watcher->context, watch->fraction, host_clock_s() - watch->start_s);
    else if (++watch->ticks_since_signal == GRACE_TICKS)
        watcher->stuck(watcher->context);
}

static void on_stop(evutil_socket_t pipe_end, short what, void *context) {
    (void)pipe_end, (void)what;
    event_base_loopbreak(((struct watch *)context)->base);
}

static bool listen_for(struct watch *watch, int source, short what, event_callback_fn callback,
                       const struct timeval *period) {
    struct event *event = event_new(watch->base, source, what | EV_PERSIST, callback, watch);
    if (event)
        watch->events[watch->event_count++] = event;
    return event && event_add(event, period) == 0;
}

static void *run_loop(void *context) {
    event_base_dispatch(((struct watch *)context)->base);
    return NULL;
}

static void release(struct watch *watch) {
    for (size_t i = 0; i < watch->event_count; i++)
        event_free(watch->events[i]);
    if (watch->base)
        event_base_free(watch->base);
    close(watch->stop_pipe[0]);
    free(watch);
}

static bool is_asked_to_stop(void *watch) {
    return watch_interrupted(watch);
}

static struct watch *watch_this_thread(struct watch *watch) {
    watch->outer = interruption_of_thread();
    interruption_set((struct interruption){is_asked_to_stop, watch});
    return watch;
}

struct watch *watch_start(struct watcher watcher) {
    struct watch *watch = allocate(1, sizeof *watch);
    if (pipe(watch->stop_pipe) != 0) {
        free(watch);
        return NULL;
    }
    watch->watcher = watcher;
    watch->start_s = host_clock_s();
    watch->base = event_base_new();
    bool ok = watch->base && listen_for(watch, watch->stop_pipe[0], EV_READ, on_stop, NULL) &&
              listen_for(watch, -1, 0, on_tick, &(struct timeval){.tv_usec = TICK_US});
    for (size_t i = 0; i < COUNT_OF(stop_signals); i++)
        ok = ok && listen_for(watch, stop_signals[i], EV_SIGNAL, on_signal, NULL);
    if (ok && pthread_create(&watch->thread, NULL, run_loop, watch) == 0)
        return watch_this_thread(watch);
    close(watch->stop_pipe[1]);
    release(watch);
    return NULL;
}

struct watch *watch_polled(bool (*should_stop)(void *context), void *context) {
    struct watch *watch = allocate(1, sizeof *watch);
    watch->should_stop = should_stop;
    watch->watcher.context = context;
    watch->thread = pthread_self();
    watch->next_poll_s = host_clock_s() + POLL_EVERY_S;
    return watch_this_thread(watch);
}

bool watch_stop(struct watch *watch) {
    if (!watch)
        return false;
    bool was_interrupted = watch->interrupted;
    interruption_set(watch->outer);
    if (watch->should_stop) {
        free(watch);
    } else {
        close(watch->stop_pipe[1]);
        pthread_join(watch->thread, NULL);
        release(watch);
    }
    return was_interrupted;
}

void watch_set_progress(struct watch *watch, double fraction) {
    if (watch)
        atomic_store_explicit(&watch->fraction, fraction, memory_order_relaxed);
}

static void poll_host(struct watch *watch) {
    if (!pthread_equal(watch->thread, pthread_self()) || host_clock_s() < watch->next_poll_s)
        return;
    if (watch->should_stop(watch->watcher.context))
        watch_interrupt(watch);
    watch->next_poll_s = host_clock_s() + POLL_EVERY_S;
}

bool watch_interrupted(struct watch *watch) {
    if (watch && watch->should_stop && !watch->interrupted)
        poll_host(watch);
    return watch && watch->interrupted;
}

void watch_interrupt(struct watch *watch) {
    if (watch)
        watch->interrupted = true;
}
