/* config.h - jobs in their own stack's words: `--config` on the way in, "stack_flags" on the way
 * out. */
#ifndef PODSIM_RUN_CONFIG_CONFIG_H
#define PODSIM_RUN_CONFIG_CONFIG_H

#include "run/result/result.h"

/* A copy of `given` in which --config has given way to the options that it stands for, so that a
 * stored run needs the file no more. NULL on failure. */
struct scenario *scenario_with_config(const struct scenario *given, struct warnings *warnings,
                                      struct error *err);

/* Set "stack_flags" on a run of `train` or `infer`: null if its stack has no flags. */
void result_give_stack_flags(struct result *result);

#endif
