#include "base/files/input.h"

#include "base/files/embedded.h"
#include "base/files/encoding.h"
#include "base/files/output.h"
#include "base/units.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

enum {
    BLOCK_BYTES = 64 * 1024
};

struct input {
    char *path;
    enum input_mode mode;
    uint64_t limit_bytes, read_bytes;
    gzFile file; /* NULL for a built-in file, which is ready from the start */
    bool ended;

    struct decoder decoder;
    struct text ready; /* decoded; the caller has had the first `taken` bytes */
    size_t taken, line_number;

    size_t undecoded_bytes;
    char block[BLOCK_BYTES];
};

static const struct embedded_file *builtin_file(const char *path) {
    return starts_with(path, BUILTIN_PREFIX) ? embedded_find(path + strlen(BUILTIN_PREFIX)) : NULL;
}

struct input *input_open(const char *path, enum input_mode mode, uint64_t limit_bytes,
                         struct error *err) {
    if (!output_check_read(path, err))
        return NULL;
    const struct embedded_file *builtin = builtin_file(path);
    gzFile file = builtin ? NULL : gzopen(path, "rbe");
    if (!builtin && !file) {
        error_set(err, ERROR_INPUT, "cannot read %s: %s", path, strerror(errno));
        return NULL;
    }
    struct input *input = allocate(1, sizeof *input);
    input->path = copy_text(path);
    input->mode = mode;
    input->limit_bytes = limit_bytes;
    input->file = file;
    input->ended = builtin;
    text_add_bytes(&input->ready, builtin ? builtin->data : "", builtin ? builtin->bytes : 0);
    return input;
}

void input_close(struct input *input) {
    if (!input)
        return;
    if (input->file)
        gzclose(input->file);
    decoder_free(&input->decoder);
    text_free(&input->ready);
    free(input->path);
    free(input);
}

static bool read_block(struct input *input, struct error *err) {
    unsigned room = (unsigned)(BLOCK_BYTES - input->undecoded_bytes);
    int got = gzread(input->file, input->block + input->undecoded_bytes, room);
    int system_error = errno, status;
    gzerror(input->file, &status);
    if (status == Z_ERRNO)
        return FAIL_INPUT(err, "cannot read %s: %s", input->path, strerror(system_error));
    if (got < 0 || status != Z_OK)
        return FAIL_INPUT(err, "%s: the gzip data is %s; copy the file again", input->path,
                          status == Z_BUF_ERROR ? "truncated" : "corrupt");
    input->ended = (unsigned)got < room;
    input->undecoded_bytes += (size_t)got;
    input->read_bytes += (uint64_t)got;
    if (input->read_bytes > input->limit_bytes)
        return FAIL_INPUT(err, "%s: holds more than %s, the limit for this kind of file",
                          input->path, format_bytes(input->limit_bytes).text);
    return true;
}

/* Drop what was taken, and make one more block ready. */
static bool refill(struct input *input, struct error *err) {
    struct text *ready = &input->ready;
    if (input->taken) {
        memmove(ready->data, ready->data + input->taken, ready->length - input->taken);
        text_truncate(ready, ready->length - input->taken);
        input->taken = 0;
    }
    if (!read_block(input, err))
        return false;

    size_t before = ready->length, used = input->undecoded_bytes;
    if (input->mode == INPUT_BINARY)
        text_add_bytes(ready, input->block, used);
    else if (!decode_text(&input->decoder, input->block, used, input->ended, &used, ready, err))
        return FAIL_WITHIN(err, "%s", input->path);
    input->undecoded_bytes -= used;
    memmove(input->block, input->block + used, input->undecoded_bytes);

    if (input->mode == INPUT_TEXT && memchr(ready->data + before, 0, ready->length - before))
        return FAIL_INPUT(err, "%s: is not a text file%s", input->path,
                          starts_with(ready->data, "PK")
                              ? ", but a workbook or a zip archive; save it as CSV, or unpack it"
                              : "");
    return true;
}

bool input_read(struct input *input, void *buffer, size_t bytes, size_t *got, struct error *err) {
    for (*got = 0;;) {
        size_t available = input->ready.length - input->taken;
        size_t count = available < bytes - *got ? available : bytes - *got;
        memcpy((char *)buffer + *got, input->ready.data + input->taken, count);
        input->taken += count;
        *got += count;
        if (*got == bytes || input->ended)
            return true;
        if (!refill(input, err))
            return false;
    }
}

bool input_line(struct input *input, char **line, struct error *err) {
    for (size_t searched = 0;;) {
        char *start = input->ready.data + input->taken;
        size_t available = input->ready.length - input->taken;
        char *end = memchr(start + searched, '\n', available - searched);
        if (end || input->ended) {
            if (end)
                *end = '\0';
            input->taken += end ? (size_t)(end - start) + 1 : available;
            input->line_number += available > 0;
            *line = available ? start : NULL;
            return true;
        }
        searched = available;
        if (!refill(input, err))
            return false;
    }
}

double input_fraction(const struct input *input) {
    struct stat status;
    if (!input->file || stat(input->path, &status) != 0 || status.st_size <= 0)
        return 0;
    return (double)gzoffset(input->file) / (double)status.st_size;
}

size_t input_line_number(const struct input *input) {
    return input->line_number;
}

bool input_load(const char *path, uint64_t limit_bytes, struct text *content, struct error *err) {
    struct input *input = input_open(path, INPUT_TEXT, limit_bytes, err);
    if (!input)
        return false;
    bool ok = true;
    while (ok && !input->ended)
        ok = refill(input, err);
    *content = input->ready;
    input->ready = (struct text){0};
    input_close(input);
    return ok;
}

bool input_exists(const char *path) {
    struct stat status;
    return builtin_file(path) || stat(path, &status) == 0;
}

bool is_regular_file(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool is_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool input_check_rereadable(const char *path, struct error *err) {
    struct stat status;
    return stat(path, &status) != 0 || S_ISREG(status.st_mode) || S_ISDIR(status.st_mode) ||
           FAIL_INPUT(err, "%s is a pipe, which can be read only once; save it in a file", path);
}

const char *path_beside(struct arena *arena, const char *file, const char *path) {
    const char *slash = strrchr(file, '/');
    bool absolute = *path == '/' || starts_with(path, BUILTIN_PREFIX);
    return arena_format(arena, "%.*s%s", slash && !absolute ? (int)(slash + 1 - file) : 0, file,
                        path);
}
