/* module_patterns.h - the names, globs and regular expressions by which a checkpoint picks
 * modules, such as "mlp.gate". */
#ifndef PODSIM_WORKLOADS_MODELS_READERS_MODULE_PATTERNS_H
#define PODSIM_WORKLOADS_MODELS_READERS_MODULE_PATTERNS_H

#include "workloads/models/readers/readers.h"

struct module_patterns {
    struct module_pattern *at;
    size_t count;
};

struct module_patterns module_patterns_new(struct arena *arena, size_t room);

/* `patterns` has room for it. A failure is left in `keys`, at `item`. */
void module_patterns_add(struct arena *arena, struct key_reader *keys,
                         struct module_patterns *patterns, const struct item *item,
                         const char *text);

/* New ones from a list, unless that is NULL. */
void module_patterns_read(struct arena *arena, struct key_reader *keys, const struct item *list,
                          struct module_patterns *patterns);

bool module_patterns_match(const struct module_patterns *patterns, const char *name);
void module_patterns_free(struct module_patterns *patterns);

#endif
