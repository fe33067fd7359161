/* spread.c - rank r starts on job r. From then on a worker sends rank 0 each outcome, and is
 * answered with its next job. Rank 0 looks for outcomes whenever its own job reports progress,
 * and while it stores a run, so that no worker waits for the database. */
#include "run/session/spread.h"

#include "run/session/threads.h"
#include "run/session/watch.h"
#include "run/store/details.h"
#include "run/store/store.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#define NO_JOB SIZE_MAX

enum {
    IDLE_PAUSE_NS = 200 * 1000,
    /* For each thread, past the oldest run that is not yet collected. */
    RUNS_AHEAD = 16,
    RUNS_AHEAD_OF_THE_STORE = 4
};

/* Ends a worker's parcel. Before it come the result's rows and then the packed outcome. The rows
 * are megabytes, and being first they need no copy on either side. */
struct report {
    size_t job, rows_bytes;
    bool interrupted;
};

/* False if the job was cut short, which leaves no outcome. */
static bool do_job(struct session *alone, const struct jobs *jobs, size_t job,
                   struct outcome *outcome) {
    *outcome = (struct outcome){0};
    struct error err = {0};
    alone->warnings = &outcome->warnings;
    outcome->result = jobs->evaluate(jobs->context, job, alone, &err);
    alone->warnings = NULL;
    if (outcome->result) {
        if (!jobs->keep_details)
            result_drop_details(outcome->result);
        return true;
    }
    if (session_interrupted(alone)) {
        outcome_free(outcome);
        return false;
    }
    outcome->failure_kind = err.kind;
    outcome->failure = copy_text(err.message);
    return true;
}

static void write_report(struct session *session, const struct jobs *jobs, size_t job,
                         struct text *bytes) {
    struct session alone = session_alone(session);
    struct outcome outcome;
    struct report report;
    memset(&report, 0, sizeof report); /* its padding is sent too */
    report.job = job;
    report.interrupted = !do_job(&alone, jobs, job, &outcome);
    text_truncate(bytes, 0);
    if (outcome.result)
        result_add_rows(outcome.result, bytes);
    report.rows_bytes = bytes->length;
    outcome_pack(&outcome, bytes);
    text_add_bytes(bytes, &report, sizeof report);
    outcome_free(&outcome);
}

static struct report report_in(const struct parcel *parcel) {
    struct report report;
    memcpy(&report, (const char *)parcel->data + parcel->bytes - sizeof report, sizeof report);
    return report;
}

static void work(struct session *session, const struct jobs *jobs) {
    struct text bytes = {0};
    struct parcel answer = {0};
    for (size_t job = ranks_self(session->ranks); job < jobs->count;) {
        write_report(session, jobs, job, &bytes);
        ranks_send(session->ranks, &(struct parcel){.bytes = bytes.length, .data = bytes.data});
        ranks_receive(session->ranks, &answer);
        memcpy(&job, answer.data, sizeof job);
    }
    free(answer.data);
    text_free(&bytes);
}

struct dealer {
    struct session *session;
    const struct jobs *jobs;
    collect_outcome *collect;
    void *collect_context;
    size_t next_job, done, busy_workers;
    struct parcel *inbox; /* reports that were answered but not yet collected: at most one a rank */
    size_t inbox_count;
    bool failed;
    struct error *err;
    bool keeps_all;             /* the outcomes, so any number may wait to be collected */
    struct outcome *by_threads; /* a ring of `most_waiting` */
    size_t most_waiting;
};

static size_t deal(struct dealer *dealer) {
    bool stopping = dealer->failed || session_interrupted(dealer->session);
    return stopping || dealer->next_job >= dealer->jobs->count ? NO_JOB : dealer->next_job++;
}

static void hand_over(struct dealer *dealer, size_t job, struct outcome *outcome) {
    if (dealer->failed)
        outcome_free(outcome);
    else
        dealer->failed = !dealer->collect(dealer->collect_context, job, outcome, dealer->err);
    struct error ignored;
    session_progress(dealer->session, (double)++dealer->done / (double)dealer->jobs->count,
                     &ignored);
}

static void answer_workers(void *context) {
    struct dealer *dealer = context;
    struct ranks *ranks = dealer->session->ranks;
    uint32_t worker;
    while (dealer->busy_workers && dealer->inbox_count < ranks_count(ranks) &&
           ranks_poll(ranks, &worker)) {
        struct parcel *parcel = &dealer->inbox[dealer->inbox_count++];
        *parcel = (struct parcel){.rank = worker};
        ranks_receive(ranks, parcel);
        if (report_in(parcel).interrupted)
            watch_interrupt(dealer->session->watch);
        size_t job = deal(dealer);
        ranks_send(ranks, &(struct parcel){.rank = worker, .bytes = sizeof job, .data = &job});
        dealer->busy_workers -= job == NO_JOB;
    }
}

static void collect_oldest(struct dealer *dealer) {
    struct parcel parcel = dealer->inbox[0];
    memmove(dealer->inbox, dealer->inbox + 1, --dealer->inbox_count * sizeof parcel);
    struct report report = report_in(&parcel);
    struct text rows = {parcel.data, report.rows_bytes, parcel.capacity_bytes};
    if (report.interrupted) {
        text_free(&rows);
        return;
    }
    struct outcome outcome;
    outcome_unpack(rows.data + rows.length, &outcome);
    if (outcome.result && rows.length)
        outcome.result->packed_rows = rows;
    else
        text_free(&rows);
    hand_over(dealer, report.job, &outcome);
}

/* Only those that are there now, so that rank 0's own job is not starved. */
static void take_reports(void *context) {
    struct dealer *dealer = context;
    answer_workers(dealer);
    for (size_t left = dealer->inbox_count; left; left--)
        collect_oldest(dealer);
}

static bool work_on_thread(void *context, size_t job) {
    const struct dealer *dealer = context;
    struct session alone = {
        .is_trial = true, .watch = dealer->session->watch, .progress_skipped = 1};
    struct outcome *outcome = &dealer->by_threads[job % dealer->most_waiting];
    do_job(&alone, dealer->jobs, job, outcome);
    if (dealer->keeps_all && outcome->result && outcome->result->run)
        result_pack_rows(outcome->result);
    return outcome->result && outcome->result->run;
}

static bool attend_threads(void *context) {
    const struct dealer *dealer = context;
    struct error ignored;
    return session_progress(dealer->session, (double)dealer->done / (double)dealer->jobs->count,
                            &ignored) &&
           !dealer->failed;
}

static bool take_from_thread(void *context, size_t job) {
    struct dealer *dealer = context;
    struct outcome *outcome = &dealer->by_threads[job % dealer->most_waiting];
    if (outcome->result || outcome->failure)
        hand_over(dealer, job, outcome);
    return attend_threads(dealer);
}

/* False, with nothing done, where there is no use for threads or none can be had. */
static bool deal_to_threads(struct dealer *dealer) {
    const struct jobs *jobs = dealer->jobs;
    size_t threads = dealer->session->threads;
    if (threads < 2 || jobs->count < 2 || ranks_count(dealer->session->ranks) > 1)
        return false;
    dealer->most_waiting = dealer->keeps_all    ? jobs->count
                           : jobs->keep_details ? threads * RUNS_AHEAD_OF_THE_STORE
                                                : threads * RUNS_AHEAD;
    dealer->by_threads = allocate(dealer->most_waiting, sizeof *dealer->by_threads);
    struct thread_work work = {jobs->count,    dealer->most_waiting, dealer,
                               work_on_thread, take_from_thread,     attend_threads};
    bool ran = threads_run(&work, dealer->session->threads);
    free(dealer->by_threads);
    return ran;
}

static void deal_to_ranks(struct dealer *dealer) {
    size_t count = dealer->jobs->count, ranks = ranks_count(dealer->session->ranks);
    dealer->next_job = ranks < count ? ranks : count;
    dealer->busy_workers = dealer->next_job - (count > 0);
    dealer->inbox = allocate(ranks, sizeof *dealer->inbox);
    struct store *store = dealer->session->store;
    if (store)
        store_on_pause(store, answer_workers, dealer);
    for (size_t job = 0; job < count; job = deal(dealer)) {
        struct session alone = session_alone(dealer->session);
        if (ranks > 1) {
            alone.serve_others = take_reports;
            alone.serve_context = dealer;
        }
        struct outcome outcome;
        if (do_job(&alone, dealer->jobs, job, &outcome))
            hand_over(dealer, job, &outcome);
        take_reports(dealer);
    }
    while (dealer->busy_workers || dealer->inbox_count) {
        take_reports(dealer);
        nanosleep(&(struct timespec){.tv_nsec = IDLE_PAUSE_NS}, NULL);
    }
    if (store)
        store_on_pause(store, NULL, NULL);
    free(dealer->inbox);
}

static bool lead(struct dealer *dealer) {
    if (!deal_to_threads(dealer))
        deal_to_ranks(dealer);
    return !dealer->failed &&
           (dealer->done == dealer->jobs->count || FAIL_RUN(dealer->err, "interrupted"));
}

static bool spread(struct dealer dealer, struct error *err) {
    struct session *session = dealer.session;
    if (!session_agree(session, true, err))
        return false;
    dealer.err = err;
    if (session_leads(session))
        return session_agree(session, lead(&dealer), err);
    work(session, dealer.jobs);
    return session_agree(session, true, err);
}

bool spread_streaming(struct session *session, const struct jobs *jobs, collect_outcome *collect,
                      struct error *err) {
    return spread((struct dealer){session, jobs, collect, jobs->context}, err);
}

static bool keep_outcome(void *outcomes, size_t job, struct outcome *outcome, struct error *err) {
    (void)err;
    if (outcome->result && outcome->result->run)
        result_pack_rows(outcome->result);
    ((struct outcome *)outcomes)[job] = *outcome;
    return true;
}

static void share_outcomes(struct session *session, struct outcome *outcomes, size_t count) {
    bool leads = session_leads(session);
    struct text packed = {0};
    for (size_t i = 0; leads && i < count; i++)
        outcome_pack(&outcomes[i], &packed);
    size_t bytes = packed.length;
    ranks_broadcast(session->ranks, 0, &bytes, sizeof bytes);
    char *all = leads ? packed.data : allocate(bytes, 1);
    ranks_broadcast(session->ranks, 0, all, bytes);
    const char *at = all;
    for (size_t i = 0; !leads && i < count; i++)
        at = outcome_unpack(at, &outcomes[i]);
    free(all);
}

bool spread_jobs(struct session *session, const struct jobs *jobs, struct outcome *outcomes,
                 struct error *err) {
    for (size_t i = 0; i < jobs->count; i++)
        outcomes[i] = (struct outcome){0};
    if (!spread((struct dealer){session, jobs, keep_outcome, outcomes, .keeps_all = true}, err)) {
        for (size_t i = 0; i < jobs->count; i++)
            outcome_free(&outcomes[i]);
        return false;
    }
    if (ranks_count(session->ranks) > 1 && jobs->count)
        share_outcomes(session, outcomes, jobs->count);
    return true;
}
