/* json_stream.h - a large JSON file, one small tree at a time. */
#ifndef PODSIM_TRACES_KINETO_JSON_STREAM_H
#define PODSIM_TRACES_KINETO_JSON_STREAM_H

#include "base/document/document.h"
#include "traces/trace.h"

/* `piece` is good until the visitor returns. Its items carry no place: the stream puts the file
 * and line before a visitor's message. */
typedef bool item_visitor(void *context, const struct item *piece, struct error *err);

/* Visit each member of the file's top map, except that the list under `long_key` goes to
 * `visit_element` one element at a time. So does a list that is the whole file. */
bool stream_json(const struct trace *trace, const char *path, const char *long_key,
                 item_visitor *visit_member, item_visitor *visit_element, void *context,
                 struct error *err);

#endif
