/* quotient.h - the coflows of a run, with all that is alike merged.
 *
 * One chip is played for each class. Coflows of one pattern between the same classes are one
 * *merged coflow*, which runs on all their links at once. Links that the same stages load become a
 * few *resources*, and those that can never be asked for more than they have are left out.
 *
 * (1) Whatever is merged takes the slowest of its members' figures. So any classes will do, if each
 *     keeps to one role; where their members are truly alike, merging changes no time. */
#ifndef PODSIM_SIM_FLOW_QUOTIENT_H
#define PODSIM_SIM_FLOW_QUOTIENT_H

#include "sim/flow/coflows.h"
#include "sim/flow/sharing.h"

/* Classes are numbered role by role. */
struct chip_classes {
    uint32_t count;
    uint32_t *of_chip; /* set for the chips that have a role */
};

/* As fine as is quick to play (classes.c). `of_chip` lives in the coflows' arena. */
struct chip_classes classify_chips(struct coflows *coflows);

/* By role, the range of its classes. The caller frees it. */
struct index_range *classes_of_roles(const struct coflows *coflows, struct chip_classes classes);

/* A class of chips in one pattern. */
struct participant {
    uint32_t chip_class;
    uint32_t awaited;          /* merged coflows that it sends or receives, each side counted */
    struct index_range starts; /* in `indices`: those that it sends */
};

struct merged_coflow {
    uint32_t pattern;
    struct index_range senders, receivers; /* in `indices`: participants */
    uint32_t first_stage;                  /* in `stages` */
    double lead_ps, lag_ps;
    enum coflow_shape shape;
};

struct merged_pattern {
    struct index_range participants, coflows;
};

/* The links' loads by merged stage, in the order of the links. */
struct link_users {
    size_t *first; /* by link, and one more */
    struct link_user {
        uint32_t stage;
        float busy_ps, connections;
    } * at;
    uint64_t *bytes; /* beside `at`, in a run that takes samples */
};

struct quotient {
    const struct coflows *coflows;
    struct chip_classes classes;
    struct merged_pattern *patterns;
    LIST_OF(struct participant) participants;
    LIST_OF(struct merged_coflow) merged;
    LIST_OF(uint32_t) indices;
    LIST_OF(struct flow_kind) stages;
    uint32_t *merged_of_coflow;
    struct link_users users;
    uint32_t resource_count;
    struct arena arena;
};

void quotient_build(struct quotient *quotient, const struct coflows *coflows,
                    struct chip_classes classes);
void quotient_free(struct quotient *quotient);

/* Build it with uneven groups of one round taken apart, and with finer classes if that gives any
 * (pairs.c). False, with the groups whole and nothing built, if there are none or they
 * would be slow to play. */
bool quotient_build_of_pairs(struct quotient *quotient, struct coflows *coflows,
                             struct chip_classes classes);

/* The participant that a class is in a pattern in which it takes part. */
uint32_t quotient_participant(const struct quotient *quotient, uint32_t pattern,
                              uint32_t chip_class);

/* Fill `users`, the stages' demands and `resource_count` (resources.c). */
void quotient_find_resources(struct quotient *quotient);

/* Fill the observer's histories from what the stages did in each interval (samples.c). */
void quotient_sample(const struct quotient *quotient, const struct link_sharing *sharing);

#endif
