/* records.h - the records of one Chakra file, decoded one at a time. */
#ifndef PODSIM_TRACES_CHAKRA_RECORDS_H
#define PODSIM_TRACES_CHAKRA_RECORDS_H

#include "traces/chakra/chakra.pb-c.h"
#include "traces/trace.h"

enum {
    MAX_RECORD_BYTES = 64 << 20
};

struct record_visitor {
    void (*metadata)(void *context, const Chakra__Metadata *metadata); /* if the file has any */
    bool (*node)(void *context, const Chakra__Node *node, struct error *err);
    void *context;
};

/* A visitor's error gets the file and the node's id put before it. */
bool records_read(const struct trace *trace, const char *path, const struct record_visitor *visitor,
                  struct error *err);

/* NULL if there is none. */
const Chakra__Attribute *attribute_find(Chakra__Attribute *const *attributes, size_t count,
                                        const char *name);

/* False unless it is a whole number, of any type, that is not negative. */
bool attribute_number(const Chakra__Attribute *attribute, uint64_t *number);

/* "" for NULL or for a value that is no string. */
const char *attribute_text(const Chakra__Attribute *attribute);

#endif
