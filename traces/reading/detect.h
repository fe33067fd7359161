/* detect.h - tell a trace's format from the start of its content. */
#ifndef PODSIM_TRACES_READING_DETECT_H
#define PODSIM_TRACES_READING_DETECT_H

#include "traces/trace.h"

/* `*format` is FORMAT_UNKNOWN for a file that is no trace. A file that `is_alone` is surely meant
 * as one, and gets the benefit of the doubt. Fails if it cannot be read, or is alone and empty. */
bool trace_detect(const char *path, bool is_alone, enum trace_format *format, struct error *err);

#endif
