/* toml.h - a TOML file as a document: one map, whose keys are "table.key".
 *
 * TOML's strings, numbers and arrays are also YAML's, so only the tables and the equals signs are
 * rewritten, line for line, and libyaml reads the rest. Strings of several lines, inline tables and
 * arrays of tables read as null. */
#ifndef PODSIM_RUN_CONFIG_SYNTAX_TOML_H
#define PODSIM_RUN_CONFIG_SYNTAX_TOML_H

#include "base/document/document.h"

bool looks_like_toml(const char *text);

const struct item *toml_parse(struct arena *arena, const char *file, const char *text,
                              struct error *err);

#endif
