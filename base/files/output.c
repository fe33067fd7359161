#include "base/files/output.h"

#include "base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool cannot_write(const char *path, int reason, struct error *err) {
    return FAIL_RUN(err, "cannot write %s: %s", path, strerror(reason));
}

static char *draft_path_for(const char *path) {
    struct text draft = {0};
    text_printf(&draft, "%s.%ld.part", path, (long)getpid());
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
    if (!output_check(path, err))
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
