#include "base/files/input.h"

#include "base/files/embedded.h"
#include "base/files/output.h"
#include "base/units.h"

#include <errno.h>
#include <iconv.h>
#include <magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#define GZIP_MAGIC "\x1f\x8b"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    BLOCK_BYTES = 64 * 1024,
    LONGEST_CHARACTER_BYTES = 4,
    GZIP_WINDOW_BITS = MAX_WBITS + 16, /* zlib's way to ask for gzip's header */
};

/* What is converted, by libmagic's name and iconv's. Anything else is taken as UTF-8. */
static const char *const encodings[][2] = {
    {"utf-16le", "UTF-16LE"},
    {"utf-16be", "UTF-16BE"},
    {"iso-8859-1", "WINDOWS-1252"},
    {"unknown-8bit", "WINDOWS-1252"},
};

/* Bytes go from `file` to `stored`, out of gzip to `block`, and as UTF-8 to `ready`. */
struct input {
    char *path;
    enum input_mode mode;
    uint64_t limit_bytes, read_bytes;
    FILE *file; /* NULL for a built-in file, which is ready from the start */
    bool started, ended;

    z_stream stream; /* its input is what is left of `stored`, gzipped or not */
    bool gzipped, between_members;

    const char *encoding; /* NULL while all is ASCII, which reads alike in all but UTF-16 */
    iconv_t converter;    /* NULL for UTF-8 */
    bool after_return;

    struct text ready; /* the caller has had the first `taken` bytes */
    size_t taken, line_number;

    size_t block_bytes;
    char block[BLOCK_BYTES];
    unsigned char stored[BLOCK_BYTES];
};

static const struct embedded_file *builtin_file(const char *path) {
    return starts_with(path, BUILTIN_PREFIX) ? embedded_find(path + strlen(BUILTIN_PREFIX)) : NULL;
}

struct input *input_open(const char *path, enum input_mode mode, uint64_t limit_bytes,
                         struct error *err) {
    if (!output_check_read(path, err))
        return NULL;
    const struct embedded_file *builtin = builtin_file(path);
    FILE *file = builtin ? NULL : fopen(path, "rbe");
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
        fclose(input->file);
    if (input->converter)
        iconv_close(input->converter);
    inflateEnd(&input->stream);
    text_free(&input->ready);
    free(input->path);
    free(input);
}

/* gzread() would drop whatever follows the last member without a word. */
static bool unzip(struct input *input, struct error *err) {
    z_stream *stream = &input->stream;
    if (input->between_members && !*stream->next_in) { /* padding, as from tape */
        stream->next_in++;
        stream->avail_in--;
        return true;
    }
    if (input->between_members && *stream->next_in != GZIP_MAGIC[0])
        return FAIL_INPUT(err,
                          "%s: other data follows the end of the gzip stream; unpack the file "
                          "before adding to it, or gzip what is added",
                          input->path);
    int status = inflate(stream, Z_NO_FLUSH);
    input->between_members = status == Z_STREAM_END;
    return (input->between_members ? inflateReset(stream) : status) == Z_OK ||
           FAIL_INPUT(err, "%s: the gzip data is corrupt; copy the file again", input->path);
}

static bool read_stored(struct input *input, struct error *err) {
    z_stream *stream = &input->stream;
    stream->next_in = input->stored;
    stream->avail_in = (uInt)fread(input->stored, 1, BLOCK_BYTES, input->file);
    if (ferror(input->file))
        return FAIL_INPUT(err, "cannot read %s: %s", input->path, strerror(errno));
    if (!input->started && starts_with((const char *)input->stored, GZIP_MAGIC)) {
        input->gzipped = true;
        if (inflateInit2(stream, GZIP_WINDOW_BITS) != Z_OK)
            return FAIL_RUN(err, "%s: zlib cannot start", input->path);
    }
    input->started = true;
    input->ended = !stream->avail_in;
    return !input->ended || !input->gzipped || input->between_members ||
           FAIL_INPUT(err, "%s: the gzip data is truncated; copy the file again", input->path);
}

static bool read_block(struct input *input, struct error *err) {
    z_stream *stream = &input->stream;
    stream->next_out = (Bytef *)input->block + input->block_bytes;
    stream->avail_out = (uInt)(BLOCK_BYTES - input->block_bytes);
    while (stream->avail_out && !input->ended) {
        if (!stream->avail_in || input->gzipped) {
            if (!(stream->avail_in ? unzip : read_stored)(input, err))
                return false;
            continue;
        }
        uInt count = stream->avail_in < stream->avail_out ? stream->avail_in : stream->avail_out;
        memcpy(stream->next_out, stream->next_in, count);
        stream->next_in += count;
        stream->next_out += count;
        stream->avail_in -= count;
        stream->avail_out -= count;
    }
    input->read_bytes += BLOCK_BYTES - stream->avail_out - input->block_bytes;
    input->block_bytes = BLOCK_BYTES - stream->avail_out;
    return input->read_bytes <= input->limit_bytes ||
           FAIL_INPUT(err, "%s: holds more than %s, the limit for this kind of file", input->path,
                      format_bytes(input->limit_bytes).text);
}

/* Over the whole block, whose fixed size lets the compiler vectorise: traces run to gigabytes. */
static bool is_ascii(const char block[static BLOCK_BYTES]) {
    unsigned char bits = 0;
    for (size_t i = 0; i < BLOCK_BYTES; i++)
        bits |= (unsigned char)block[i];
    return bits < 0x80;
}

/* libmagic knows UTF-16 only by its byte-order mark. Without one, every other byte of the first
 * two letters is zero. */
static const char *unmarked_utf16(const char *start) {
    if (!start[0] == !start[1] || !start[0] != !start[2] || !start[1] != !start[3])
        return NULL;
    return start[0] ? "UTF-16LE" : "UTF-16BE";
}

static const char *encoding_by_magic(const struct input *input) {
    magic_t magic = magic_open(MAGIC_MIME_ENCODING | MAGIC_NO_CHECK_SOFT | MAGIC_NO_CHECK_TEXT);
    /* Encodings need no database of file types. */
    const char *name = magic && magic_load(magic, "/dev/null") == 0
                           ? magic_buffer(magic, input->block, input->block_bytes)
                           : NULL;
    const char *encoding = "UTF-8";
    for (size_t i = 0; i < COUNT_OF(encodings); i++)
        if (same_text(name, encodings[i][0]))
            encoding = encodings[i][1];
    magic_close(magic);
    return encoding;
}

static bool set_encoding(struct input *input, const char *encoding, struct error *err) {
    input->encoding = encoding;
    input->converter = same_text(encoding, "UTF-8") ? NULL : iconv_open("UTF-8", encoding);
    if ((intptr_t)input->converter != -1)
        return true;
    input->converter = NULL;
    return FAIL_INPUT(err, "%s: this system cannot convert %s; save the file as UTF-8", input->path,
                      input->encoding);
}

/* Move `block` to `ready`, but for a character that its end cuts off. */
static bool decode_block(struct input *input, struct error *err) {
    char *at = input->block;
    size_t left = input->block_bytes;
    if (input->mode == INPUT_TEXT && !input->encoding && !is_ascii(at)) {
        size_t ascii = 0;
        while (ascii < left && !(at[ascii] & 0x80))
            ascii++;
        /* libmagic must see the first such character whole. */
        if (!input->ended && left - ascii < LONGEST_CHARACTER_BYTES)
            left = ascii;
        else if (!set_encoding(input, encoding_by_magic(input), err))
            return false;
    }
    if (!input->converter) {
        text_add_bytes(&input->ready, at, left);
        at += left;
    }
    for (int reason = E2BIG; input->converter && reason == E2BIG;) {
        char converted[4096], *end = converted;
        size_t room = sizeof converted;
        reason = iconv(input->converter, &at, &left, &end, &room) == (size_t)-1 ? errno : 0;
        text_add_bytes(&input->ready, converted, sizeof converted - room);
        if (reason == EILSEQ || (reason == EINVAL && input->ended))
            return FAIL_INPUT(err, "%s: is neither UTF-8 nor %s throughout; save it as UTF-8",
                              input->path, input->encoding);
    }
    input->block_bytes -= (size_t)(at - input->block);
    memmove(input->block, at, input->block_bytes);
    return true;
}

/* From `start` on, "\r\n" and a lone "\r" become "\n". */
static void unify_line_ends(struct input *input, size_t start) {
    struct text *text = &input->ready;
    if (!input->after_return && !memchr(text->data + start, '\r', text->length - start))
        return;
    size_t kept = start;
    for (size_t i = start; i < text->length; i++) {
        char byte = text->data[i];
        if (byte != '\n' || !input->after_return)
            text->data[kept++] = byte == '\r' ? '\n' : byte;
        input->after_return = byte == '\r';
    }
    text_truncate(text, kept);
}

static void drop_start(struct text *text, size_t bytes) {
    memmove(text->data, text->data + bytes, text->length - bytes);
    text_truncate(text, text->length - bytes);
}

/* Drop what was taken, and make one more block ready. */
static bool refill(struct input *input, struct error *err) {
    struct text *ready = &input->ready;
    if (input->taken)
        drop_start(ready, input->taken);
    input->taken = 0;
    size_t before = ready->length;
    bool is_first = !input->started;
    if (!read_block(input, err))
        return false;
    const char *utf16 = is_first && input->mode == INPUT_TEXT ? unmarked_utf16(input->block) : NULL;
    if ((utf16 && !set_encoding(input, utf16, err)) || !decode_block(input, err))
        return false;
    if (input->mode == INPUT_BINARY)
        return true;
    if (is_first && starts_with(ready->data, BYTE_ORDER_MARK))
        drop_start(ready, strlen(BYTE_ORDER_MARK));
    unify_line_ends(input, before);
    if (memchr(ready->data + before, 0, ready->length - before))
        return FAIL_INPUT(err, "%s: is not a text file%s", input->path,
                          starts_with(ready->data, "PK")
                              ? ", but a workbook or a zip archive; save it as CSV, or unpack it"
                              : "; save it as UTF-8");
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
    return (double)ftello(input->file) / (double)status.st_size;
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
