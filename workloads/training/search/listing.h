/* listing.h - every valid layout that agrees with a given one. */
#ifndef PODSIM_WORKLOADS_TRAINING_SEARCH_LISTING_H
#define PODSIM_WORKLOADS_TRAINING_SEARCH_LISTING_H

#include "workloads/training/job.h"

typedef LIST_OF(struct layout) layout_list;

/* Layouts are listed in three steps, so that a search can drop all that share a beginning. Each
 * step empties `list`, and fills it with valid layouts in which the later steps' counts are 1. If
 * some degree is given, the first and the last step list one layout at most. */
struct layout_lister;

struct layout_lister *lister_new(struct arena *arena, const struct training_job *job,
                                 uint32_t chips, const struct layout *given);

/* The *shardings* of a layer: tp, cp, ep and etp, each with every schedule that is open. These
 * alone may not suit the batch yet. */
void list_shardings(const struct layout_lister *lister, layout_list *list);

/* pp, vpp and the micro-batch, in runs of equal pp and vpp, by rising micro-batch. */
void list_pipelines(const struct layout_lister *lister, struct layout sharding, layout_list *list);

/* The ways to part the replicas into dp and fsdp. */
void list_replications(const struct layout_lister *lister, struct layout pipeline,
                       layout_list *list);

/* Say why no layout is valid, with a batch that would suit and the nearest valid layout. */
void explain_refusal(const struct training_job *job, uint32_t chips, const struct layout *given,
                     struct error *err);

#endif
