/* json_mend.h - the ways in which the profiler's output is known to fall short of JSON.
 *
 * It writes a bare inf or nan for the bandwidth of a copy that took no time, and it copies tabs and
 * the backslashes of Windows paths into strings as they are. */
#ifndef PODSIM_TRACES_KINETO_JSON_MEND_H
#define PODSIM_TRACES_KINETO_JSON_MEND_H

#include <stddef.h>

/* Where the last chunk ended. Start at zero. */
struct json_mender {
    enum {
        MEND_OUTSIDE,
        MEND_AFTER_MINUS,
        MEND_IN_STRING,
        MEND_IN_ESCAPE,
        MEND_WORD_BEGUN,
        MEND_IN_WORD
    } place;
};

/* Mend the next chunk in place, moving no byte; it needs room for one more. Such a word, and null
 * too, becomes an empty list, or zero after a minus. Only the escapes of quotes and backslashes
 * keep their meaning. */
void mend_json(struct json_mender *mender, char *chunk, size_t bytes);

#endif
