/* stages.h - the layers, weights and cache of each pipeline stage. For this folder only. */
#ifndef PODSIM_WORKLOADS_INFERENCE_STAGES_H
#define PODSIM_WORKLOADS_INFERENCE_STAGES_H

#include "workloads/inference/deployment.h"

/* Stage `index` under `layout`, which has no degree of 0. */
struct stage stage_of(const struct serving_job *job, struct serving_layout layout, uint32_t index);

/* stage_cache_bytes(), before there is a deployment. */
double job_cache_bytes(const struct serving_job *job, const struct stage *stage, uint64_t tokens);

/* Whether every stage holds its weights and the cache of a request of `tokens`. */
bool layout_holds(const struct serving_job *job, struct serving_layout layout, uint64_t tokens);

#endif
