/* msccl.h - a user's own algorithm, from an MSCCL XML file. */
#ifndef PODSIM_COLLECTIVES_MSCCL_MSCCL_H
#define PODSIM_COLLECTIVES_MSCCL_MSCCL_H

#include "collectives/plan/algorithm.h"

struct msccl_file;

/* Fails, naming the line, if the file is malformed or deadlocks. It lives in `arena`. */
const struct msccl_file *msccl_read(struct arena *arena, const char *path, struct error *err);

/* Fails unless the file is for the request's operation and number of chips. */
bool msccl_serves(const struct msccl_file *file, const struct collective_request *request,
                  struct error *err);

/* Of a request that the file serves. */
struct collective *plan_msccl(const struct plan_input *input, const struct msccl_file *file);

#endif
