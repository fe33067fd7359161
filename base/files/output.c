#define _XOPEN_SOURCE 700 // NOLINT: for realpath()
#include "base/files/output.h"

#include "base/files/input.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_LINKS = 40 /* as Linux follows */
};

struct reserved_output {
    char *path;
    atomic_bool was_read;
    struct reserved_output *older;
};

/* Each of a host's threads may be running a command of its own. */
static _Thread_local struct reserved_output *newest_reserved;

char *real_path(const char *path) {
    struct arena arena = {0};
    char found[PATH_MAX];
    ssize_t length;
    for (int i = 0; i < MAX_LINKS && (length = readlink(path, found, sizeof found)) > 0; i++)
        path = path_beside(&arena, path, arena_format(&arena, "%.*s", (int)length, found));
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    if (realpath(path_beside(&arena, path, "."), found))
        path = arena_format(&arena, "%s/%s", found, name);
    char *copy = copy_text(path);
    arena_free(&arena);
    return copy;
}

bool is_same_file(const char *path, const char *other_path) {
    struct stat status, other;
    return stat(path, &status) == 0 && stat(other_path, &other) == 0 &&
           status.st_dev == other.st_dev && status.st_ino == other.st_ino;
}

static bool is_database(const char *real, const char *database) {
    static const char magic[] = "SQLite format 3";
    char head[sizeof magic], *in_use = database ? real_path(database) : NULL;
    /* The one in use is not opened: closing it would drop the locks of other threads. */
    bool is = same_text(real, in_use) || (database && is_same_file(real, database));
    FILE *file = !is && is_regular_file(real) ? fopen(real, "rbe") : NULL;
    is = is || (file && fread(head, sizeof head, 1, file) && !memcmp(head, magic, sizeof head));
    if (file)
        fclose(file);
    free(in_use);
    return is;
}

bool output_spares_databases(const char *path, const char *database, struct error *err) {
    char *real = real_path(path), *dash = strrchr(real, '-');
    bool ok = !is_database(real, database) ||
              FAIL_INPUT(err, "%s is a database, and was left untouched; name another file", path);
    if (ok && dash && has_word("-journal -wal -shm", dash)) {
        *dash = '\0';
        ok = !is_database(real, database) ||
             FAIL_INPUT(err, "%s belongs to the database %s; name another file", path, real);
    }
    free(real);
    return ok;
}

bool output_reserve(const char *path, const char *database, struct error *err) {
    if (!output_spares_databases(path, database, err) || !output_check(path, err))
        return false;
    if (!is_regular_file(path))
        return true;
    struct reserved_output *output = allocate(1, sizeof *output);
    output->path = copy_text(path);
    output->older = newest_reserved;
    newest_reserved = output;
    return true;
}

void outputs_release(void) {
    while (newest_reserved) {
        struct reserved_output *output = newest_reserved;
        newest_reserved = output->older;
        free(output->path);
        free(output);
    }
}

struct reserved_output *outputs_reserved(void) {
    return newest_reserved;
}

void outputs_inherit(struct reserved_output *reserved) {
    newest_reserved = reserved;
}

static bool refuse_input(const char *path, struct error *err) {
    return FAIL_INPUT(err,
                      "%s is read by this command, and was left untouched; name another "
                      "file to write",
                      path);
}

bool output_check_read(const char *path, struct error *err) {
    for (struct reserved_output *kept = newest_reserved; kept; kept = kept->older)
        if (is_same_file(path, kept->path)) {
            kept->was_read = true;
            return refuse_input(kept->path, err);
        }
    return true;
}

static bool cannot_write(const char *path, int reason, struct error *err) {
    return FAIL_RUN(err, "cannot write %s: %s", path, strerror(reason));
}

static char *draft_path_for(const char *path) {
    struct text draft = {0};
    text_printf(&draft, "%s.%ld-%jx.part", path, (long)getpid(), (uintmax_t)pthread_self());
    return draft.data;
}

bool output_check(const char *path, struct error *err) {
    struct stat status;
    if (!*path)
        return FAIL_INPUT(err, "the name of a file to write is empty");
    if (stat(path, &status) == 0) {
        if (S_ISDIR(status.st_mode))
            return cannot_write(path, EISDIR, err);
        return access(path, W_OK) == 0 || cannot_write(path, errno, err);
    }
    /* Only trying tells: access() lets root write anywhere. */
    char *draft_path = draft_path_for(path);
    FILE *probe = fopen(draft_path, "wx");
    bool ok = probe || cannot_write(path, errno, err);
    if (probe) {
        fclose(probe);
        unlink(draft_path);
    }
    free(draft_path);
    return ok;
}

bool output_open(struct output *output, const char *path, struct error *err) {
    *output = (struct output){0};
    /* A trial run may have passed over the refusal to read it. */
    for (struct reserved_output *kept = newest_reserved; kept; kept = kept->older)
        if (kept->was_read && same_text(path, kept->path))
            return refuse_input(path, err);
    if (!output_spares_databases(path, NULL, err) || !output_check(path, err))
        return false;
    struct stat status;
    bool exists = lstat(path, &status) == 0;
    if (!exists || S_ISREG(status.st_mode)) {
        output->draft_path = draft_path_for(path);
        output->stream = fopen(output->draft_path, "wx");
    }
    if (output->stream && exists)
        fchmod(fileno(output->stream), status.st_mode);
    if (!output->stream) {
        free(output->draft_path);
        output->draft_path = NULL;
        output->stream = fopen(path, "w");
    }
    if (!output->stream)
        return cannot_write(path, errno, err);
    output->path = copy_text(path);
    return true;
}

static void release(struct output *output) {
    if (output->draft_path)
        unlink(output->draft_path);
    free(output->draft_path);
    free(output->path);
    *output = (struct output){0};
}

bool output_commit(struct output *output, struct error *err) {
    bool ok = !ferror(output->stream);
    ok = fclose(output->stream) == 0 && ok;
    ok = ok && (!output->draft_path || rename(output->draft_path, output->path) == 0);
    ok = ok || cannot_write(output->path, errno, err);
    release(output);
    return ok;
}

bool output_save(const char *path, const void *data, size_t bytes, struct error *err) {
    struct output output;
    if (!output_open(&output, path, err))
        return false;
    if (bytes)
        fwrite(data, 1, bytes, output.stream);
    return output_commit(&output, err);
}
