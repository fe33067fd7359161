/* host_list.h - Slurm's lists of names, such as "tux[0-3,12],rack[1-2]n[01-18]". */
#ifndef PODSIM_TOPOLOGY_IMPORT_HOST_LIST_H
#define PODSIM_TOPOLOGY_IMPORT_HOST_LIST_H

#include "base/error.h"

/* Call `visit` with each name in turn, until it fails. It must bound their number. */
bool host_list_expand(const char *list,
                      bool (*visit)(void *context, const char *name, struct error *err),
                      void *context, struct error *err);

#endif
