/* encoding.h - turns text in the encodings that editors save into UTF-8 with "\n" line ends. */
#ifndef PODSIM_BASE_FILES_ENCODING_H
#define PODSIM_BASE_FILES_ENCODING_H

#include "base/text.h"

#include <iconv.h>

/* A zeroed struct is at the start of a file. */
struct decoder {
    const char *utf16; /* iconv's name for the file's byte order; NULL for UTF-8 */
    iconv_t converter; /* NULL until the file shows anything but UTF-8 */
    bool started, after_return;
};

/* Add the text of `count` bytes to `out`. Unless they are the `last`, up to three may not be
 * `*used`, and are to be offered again with what follows. In UTF-8, malformed bytes are read as
 * Windows-1252. Fails only where the C library lacks the encoding. */
bool decode_text(struct decoder *decoder, const char *bytes, size_t count, bool last, size_t *used,
                 struct text *out, struct error *err);

void decoder_free(struct decoder *decoder);

#endif
