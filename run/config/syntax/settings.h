/* settings.h - a job's configuration as one flat list, whether it was YAML, TOML or a script.
 *
 * A key is in lower case, with "_" for "-", no leading dashes, and dots for nesting. A bare flag is
 * "true", and a list is joined by commas. Files that it builds on come first. A command line also
 * gives "launcher", the serving engine that it names, and "model", the word after `serve`. */
#ifndef PODSIM_RUN_CONFIG_SYNTAX_SETTINGS_H
#define PODSIM_RUN_CONFIG_SYNTAX_SETTINGS_H

#include "base/text.h"
#include "base/warnings.h"

#include <stdint.h>

#define ROLE_KEYS "disaggregation_mode kv_role server_role"

enum {
    MAX_CONFIG_BYTES = 1 << 20,
    MAX_CONFIG_SETTINGS = 20000,
    MAX_CONFIG_FILES = 16
};

struct job_setting {
    const char *key, *text;
    const char *name; /* as it is written */
    const char *file;
    uint32_t line;
    bool from_branch; /* see shell.h */
    bool of_prefill;  /* of the servers that take only prompts, beside others that decode */
    bool is_used;
};

/* Start with the first three members set. The caller frees `at`. */
struct job_settings {
    struct arena *arena;
    struct warnings *warnings;
    bool (*is_telling)(const char *key); /* picks the launch out of a script's commands */

    struct job_setting *at;
    size_t count, capacity, files;
    uint64_t prefill_servers;
};

bool job_settings_load(struct job_settings *settings, const char *path, struct error *err);

/* What follows the last dot. */
const char *key_leaf(const char *key);

#endif
