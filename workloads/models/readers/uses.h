/* uses.h - a model as one job runs it: with the parts that its count of parameters leaves out. */
#ifndef PODSIM_WORKLOADS_MODELS_READERS_USES_H
#define PODSIM_WORKLOADS_MODELS_READERS_USES_H

#include "workloads/models/model.h"

/* Each takes NULL and gives NULL on failure. What they give lives in `arena`. */

/* With a vision tower that sees `images` in each sequence, and `prediction_layers` more layers that
 * each predict a further token. Either may be 0. */
const struct model *model_as_trained(struct arena *arena, const struct model *model,
                                     uint32_t images, uint32_t prediction_layers,
                                     struct error *err);

/* With the weights of its vision tower. Fails for a model that generates no tokens. */
const struct model *model_as_served(struct arena *arena, const struct model *model,
                                    struct error *err);

#endif
