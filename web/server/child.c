#include "web/server/child.h"

#include "base/text.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define THIS_PROGRAM "/proc/self/exe"

enum {
    OUTPUT,
    ERRORS,
    STREAMS
};

enum {
    READ_END,
    WRITE_END
};

/* Others on a shared machine come first, and so does the server. */
enum {
    CHILD_NICENESS = 5
};

struct child {
    pid_t pid;
    bool reaped;
    int status;
    struct bufferevent *streams[STREAMS]; /* NULL once read to the end */
    struct child_reader reader;
};

static void read_lines(struct bufferevent *stream, void *context) {
    struct child *child = context;
    struct evbuffer *input = bufferevent_get_input(stream);
    void (*take_line)(void *, const char *) =
        stream == child->streams[OUTPUT] ? child->reader.output : child->reader.errors;
    for (char *line; (line = evbuffer_readln(input, NULL, EVBUFFER_EOL_LF)); free(line))
        take_line(child->reader.context, line);
}

static void close_stream(struct bufferevent *stream, short what, void *context) {
    (void)what;
    struct child *child = context;
    child->streams[stream == child->streams[OUTPUT] ? OUTPUT : ERRORS] = NULL;
    bufferevent_free(stream);
}

/* In a process group of its own, so that a Ctrl-C reaches the server alone. */
static _Noreturn void become_podsim(int pipes[STREAMS][2], pid_t server, const char *const *words) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpgid(0, 0);
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + CHILD_NICENESS);
    if (getppid() == server && dup2(pipes[OUTPUT][WRITE_END], STDOUT_FILENO) >= 0 &&
        dup2(pipes[ERRORS][WRITE_END], STDERR_FILENO) >= 0)
        execv(THIS_PROGRAM, (char *const *)words);
    perror("cannot start podsim");
    _exit(ERROR_RUN);
}

static bool open_pipe(int ends[2]) {
    return pipe(ends) == 0 && evutil_make_socket_closeonexec(ends[READ_END]) == 0 &&
           evutil_make_socket_closeonexec(ends[WRITE_END]) == 0 &&
           evutil_make_socket_nonblocking(ends[READ_END]) == 0;
}

struct child *child_start(struct event_base *events, const char *const *words,
                          struct child_reader reader, struct error *err) {
    int pipes[STREAMS][2] = {{-1, -1}, {-1, -1}};
    pid_t server = getpid();
    pid_t pid = open_pipe(pipes[OUTPUT]) && open_pipe(pipes[ERRORS]) ? fork() : -1;
    if (pid == 0)
        become_podsim(pipes, server, words);
    struct child *child = NULL;
    if (pid < 0) {
        error_set(err, ERROR_RUN, "cannot start a simulation: %s", strerror(errno));
    } else {
        child = allocate(1, sizeof *child);
        *child = (struct child){.pid = pid, .reader = reader};
    }
    for (size_t i = 0; i < STREAMS; i++) {
        close(pipes[i][WRITE_END]);
        if (!child) {
            close(pipes[i][READ_END]);
            continue;
        }
        child->streams[i] =
            bufferevent_socket_new(events, pipes[i][READ_END], BEV_OPT_CLOSE_ON_FREE);
        bufferevent_setcb(child->streams[i], read_lines, NULL, close_stream, child);
        bufferevent_enable(child->streams[i], EV_READ);
    }
    return child;
}

bool child_has_ended(struct child *child, int *status) {
    if (!child->reaped)
        child->reaped = waitpid(child->pid, &child->status, WNOHANG) != 0;
    *status = child->status;
    return child->reaped && !child->streams[OUTPUT] && !child->streams[ERRORS];
}

uint64_t child_resident_bytes(const struct child *child) {
    char line[128] = ""; /* "SIZE RESIDENT ...", in pages */
    FILE *file = child->reaped ? NULL : fopen(short_printf("/proc/%d/statm", child->pid).text, "r");
    if (!file)
        return 0;
    const char *second_number = fgets(line, sizeof line, file) ? strchr(line, ' ') : NULL;
    fclose(file);
    return second_number ? strtoull(second_number, NULL, 10) * (uint64_t)sysconf(_SC_PAGESIZE) : 0;
}

void child_kill(struct child *child) {
    if (!child->reaped)
        kill(child->pid, SIGKILL);
}

void child_free(struct child *child) {
    if (!child)
        return;
    child_kill(child);
    if (!child->reaped)
        waitpid(child->pid, NULL, 0);
    for (size_t i = 0; i < STREAMS; i++)
        if (child->streams[i])
            bufferevent_free(child->streams[i]);
    free(child);
}
