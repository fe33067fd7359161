#include "base/files/encoding.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

enum {
    LONGEST_CHARACTER_BYTES = 4,
    UTF16_UNIT_BYTES = 2
};

/* The bytes still to be decoded. */
struct source {
    const char *at;
    size_t left;
    bool last;
};

static void skip(struct source *source, size_t bytes) {
    source->at += bytes;
    source->left -= bytes;
}

static bool skip_mark(struct source *source, const char *mark) {
    bool found = source->left >= strlen(mark) && memcmp(source->at, mark, strlen(mark)) == 0;
    skip(source, found ? strlen(mark) : 0);
    return found;
}

static bool holds_a_character(const struct source *source) {
    return source->left >= (source->last ? 1 : LONGEST_CHARACTER_BYTES);
}

/* Without a byte-order mark, ASCII in UTF-16 shows by its zeros. */
static const char *detect_utf16(struct source *source) {
    const char *at = source->at;
    bool two_units = source->left >= 2 * UTF16_UNIT_BYTES;
    if (skip_mark(source, "\xff\xfe") || (two_units && at[0] && !at[1] && at[2] && !at[3]))
        return "UTF-16LE";
    if (skip_mark(source, "\xfe\xff") || (two_units && !at[0] && at[1] && !at[2] && at[3]))
        return "UTF-16BE";
    skip_mark(source, "\xef\xbb\xbf");
    return NULL;
}

static bool open_converter(struct decoder *decoder, const char *encoding, struct error *err) {
    iconv_t converter = decoder->converter ? decoder->converter : iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return FAIL_INPUT(err, "this system cannot convert %s; save the file as UTF-8", encoding);
    decoder->converter = converter;
    return true;
}

/* A unit that is no character is replaced. One that is cut off waits for its rest. */
static void convert(iconv_t converter, struct source *source, size_t unit_bytes, struct text *out) {
    while (source->left) {
        char converted[256], *end = converted;
        size_t room = sizeof converted;
        size_t status = iconv(converter, (char **)&source->at, &source->left, &end, &room);
        int reason = status == (size_t)-1 ? errno : 0;
        text_add_bytes(out, converted, sizeof converted - room);
        if (reason == EINVAL && !source->last)
            return;
        if (reason && reason != E2BIG) {
            text_add(out, REPLACEMENT_CHARACTER);
            skip(source, source->left < unit_bytes ? source->left : unit_bytes);
        }
    }
}

static bool decode_utf8(struct decoder *decoder, struct source *source, struct text *out,
                        struct error *err) {
    for (;;) {
        size_t valid_bytes = utf8_valid_bytes(source->at, source->left);
        text_add_bytes(out, source->at, valid_bytes);
        skip(source, valid_bytes);
        if (!holds_a_character(source))
            return true;
        if (!open_converter(decoder, "WINDOWS-1252", err))
            return false;
        convert(decoder->converter, &(struct source){source->at, 1, .last = true}, 1, out);
        skip(source, 1);
    }
}

/* From `start` on, "\r\n" and a lone "\r" become "\n". */
static void unify_line_ends(struct decoder *decoder, struct text *text, size_t start) {
    if (!decoder->after_return && !memchr(text_string(text) + start, '\r', text->length - start))
        return;
    size_t kept = start;
    for (size_t i = start; i < text->length; i++) {
        char byte = text->data[i];
        if (byte != '\n' || !decoder->after_return)
            text->data[kept++] = byte == '\r' ? '\n' : byte;
        decoder->after_return = byte == '\r';
    }
    text_truncate(text, kept);
}

bool decode_text(struct decoder *decoder, const char *bytes, size_t count, bool last, size_t *used,
                 struct text *out, struct error *err) {
    struct source source = {bytes, count, last};
    size_t start = out->length;
    *used = 0;
    if (!holds_a_character(&source))
        return true;
    if (!decoder->started)
        decoder->utf16 = detect_utf16(&source);
    decoder->started = true;

    if (decoder->utf16) {
        if (!open_converter(decoder, decoder->utf16, err))
            return false;
        convert(decoder->converter, &source, UTF16_UNIT_BYTES, out);
    } else if (!decode_utf8(decoder, &source, out, err)) {
        return false;
    }
    unify_line_ends(decoder, out, start);
    *used = count - source.left;
    return true;
}

void decoder_free(struct decoder *decoder) {
    if (decoder->converter)
        iconv_close(decoder->converter);
    *decoder = (struct decoder){0};
}
