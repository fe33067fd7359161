/* podsim.h - podsim inside another program: a scenario goes in as JSON, and results come out.
 *
 * Build with `pkg-config --cflags --libs podsim`. Any number of threads may call at once. The
 * library prints nothing, catches no signal, keeps nothing between calls, and never starts MPI. */
#ifndef PODSIM_H
#define PODSIM_H

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

enum podsim_status {
    PODSIM_OK = 0,
    PODSIM_RUN_ERROR = 1,   /* a deadlock, a partitioned network, a file that cannot be written */
    PODSIM_INPUT_ERROR = 2, /* the message names the option or file, and the mend */
    PODSIM_STOPPED = 3      /* by a hook */
};

/* The host's part in a long call. Both are called on the calling thread, and either may be NULL.
 * Each returns 0 to go on, and anything else to stop the call. */
struct podsim_hooks {
    int (*should_stop)(void *context);               /* asked up to 20 times a second */
    int (*warn)(void *context, const char *message); /* once the call has lasted a second */
    void *context;
};

/* Do what a scenario asks: {"command": "train", "model": "llama3-8b", "system": "h100:8"}. Its
 * other keys are the command's options. Nothing is stored unless "db" is one. `hooks` may be NULL.
 *
 * `*reply` is always set, to a JSON object that podsim_free() releases:
 *   "result"    what --json prints: one object, or a list for a study, a listing or a series.
 *               After a failure, a list of those that were finished
 *   "warnings"  a list of those that `warn` has not returned 0 for
 *   "error"     the message, unless the status is PODSIM_OK */
enum podsim_status podsim_run(const char *scenario, const struct podsim_hooks *hooks, char **reply);

/* Likewise, spread over the ranks of the host's communicator, as MPI_Comm_c2f() gives it. All of
 * them call with the same scenario, and get the same reply. */
enum podsim_status podsim_run_on_ranks(int communicator, const char *scenario,
                                       const struct podsim_hooks *hooks, char **reply);

/* A reply whose "result" lists a command's options: "name", "value", "default" and "help". */
enum podsim_status podsim_options(const char *command, char **reply);

void podsim_free(char *reply);

const char *podsim_version(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
