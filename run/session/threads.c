#include "run/session/threads.h"

#include "base/c_locale.h"
#include "base/files/output.h"
#include "base/host.h"
#include "base/interruption.h"
#include "base/memory.h"
#include "sim/ranks.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>

/* What all jobs but the oldest may hold together. A larger one waits until it is the oldest, so
 * threads never need much more memory than one would. */
#define SHARED_BYTES 2e9

enum {
    MOST_BY_DEFAULT = 8,
    STACK_BYTES = 8 << 20, /* as the main thread usually has */
    ATTEND_EVERY_NS = 50 * 1000 * 1000,
    NS_PER_S = 1000 * 1000 * 1000
};

uint32_t threads_by_default(void) {
    return ranks_under_launcher() ? 1 : min_u32(host_cores(), MOST_BY_DEFAULT);
}

struct begun_job {
    struct thread_pool *pool;
    size_t number;
    uint64_t held_bytes;
    bool is_done;
};

struct thread_pool {
    const struct thread_work *work;
    pthread_mutex_t lock;    /* over all that follows */
    pthread_cond_t has_room; /* for a job, or for its memory */
    pthread_cond_t oldest_is_done;
    struct begun_job *jobs;   /* a ring of `most_ahead` */
    size_t begun, taken, end; /* no job from `end` on is begun */
    uint64_t held_bytes;
    struct reserved_output *outputs;  /* of the calling thread */
    struct interruption interruption; /* likewise */
};

static void hold(struct begun_job *job, uint64_t bytes) {
    job->pool->held_bytes += bytes - job->held_bytes;
    job->held_bytes = bytes;
}

static void await_memory(void *context, uint64_t bytes) {
    struct begun_job *job = context;
    struct thread_pool *pool = job->pool;
    pthread_mutex_lock(&pool->lock);
    if (bytes > job->held_bytes) {
        while (job->number != pool->taken &&
               (double)(pool->held_bytes - job->held_bytes + bytes) > SHARED_BYTES)
            pthread_cond_wait(&pool->has_room, &pool->lock);
        hold(job, bytes);
    }
    pthread_mutex_unlock(&pool->lock);
}

static void *do_jobs(void *context) {
    IN_C_LOCALE;
    struct thread_pool *pool = context;
    const struct thread_work *work = pool->work;
    outputs_inherit(pool->outputs);
    interruption_set(pool->interruption);
    pthread_mutex_lock(&pool->lock);
    while (pool->begun < pool->end) {
        if (pool->begun - pool->taken == work->most_ahead) {
            pthread_cond_wait(&pool->has_room, &pool->lock);
            continue;
        }
        struct begun_job *job = &pool->jobs[pool->begun % work->most_ahead];
        *job = (struct begun_job){pool, pool->begun++};
        pthread_mutex_unlock(&pool->lock);
        memory_on_announcement(await_memory, job);
        bool keeps_memory = work->work(work->context, job->number);
        pthread_mutex_lock(&pool->lock);
        job->is_done = true;
        if (!keeps_memory && job->held_bytes) {
            hold(job, 0);
            pthread_cond_broadcast(&pool->has_room);
        }
        if (job->number == pool->taken)
            pthread_cond_signal(&pool->oldest_is_done);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

/* With the lock held. NULL if it is not done within a short while. */
static struct begun_job *await_oldest(struct thread_pool *pool) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += ATTEND_EVERY_NS;
    until.tv_sec += until.tv_nsec / NS_PER_S;
    until.tv_nsec %= NS_PER_S;
    struct begun_job *oldest = &pool->jobs[pool->taken % pool->work->most_ahead];
    while (pool->taken == pool->begun || !oldest->is_done)
        if (pthread_cond_timedwait(&pool->oldest_is_done, &pool->lock, &until) != 0)
            return NULL;
    return oldest;
}

static void take_jobs(struct thread_pool *pool) {
    const struct thread_work *work = pool->work;
    pthread_mutex_lock(&pool->lock);
    while (pool->taken < pool->end) {
        struct begun_job *done = await_oldest(pool);
        pthread_mutex_unlock(&pool->lock);
        bool goes_on = done ? work->take(work->context, done->number) : work->attend(work->context);
        pthread_mutex_lock(&pool->lock);
        if (done) {
            hold(done, 0);
            pool->taken++;
        }
        if (!goes_on)
            pool->end = pool->begun;
        pthread_cond_broadcast(&pool->has_room);
    }
    pthread_mutex_unlock(&pool->lock);
}

bool threads_run(const struct thread_work *work, uint32_t threads) {
    struct thread_pool pool = {work,
                               PTHREAD_MUTEX_INITIALIZER,
                               PTHREAD_COND_INITIALIZER,
                               PTHREAD_COND_INITIALIZER,
                               allocate(work->most_ahead, sizeof *pool.jobs),
                               .end = work->count,
                               .outputs = outputs_reserved(),
                               .interruption = interruption_of_thread()};
    pthread_t *workers = allocate(threads, sizeof *workers);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    size_t started = 0;
    while (started < threads && started < work->count &&
           pthread_create(&workers[started], &attributes, do_jobs, &pool) == 0)
        started++;
    pthread_attr_destroy(&attributes);
    if (started)
        take_jobs(&pool);
    for (size_t i = 0; i < started; i++)
        pthread_join(workers[i], NULL);
    free(workers);
    free(pool.jobs);
    return started;
}
