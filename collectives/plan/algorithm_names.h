/* algorithm_names.h - the one list of what a user may ask for as an algorithm. */
#ifndef PODSIM_COLLECTIVES_PLAN_ALGORITHM_NAMES_H
#define PODSIM_COLLECTIVES_PLAN_ALGORITHM_NAMES_H

/* All but "auto". generic/generic.c and nccl/nccl.c say how their library runs each. */
#define EACH_ALGORITHM(X)                                                                          \
    X(ALGORITHM_DIRECT, "direct")                                                                  \
    X(ALGORITHM_RING, "ring")                                                                      \
    X(ALGORITHM_TORUS, "torus")                                                                    \
    X(ALGORITHM_TREE, "tree")                                                                      \
    X(ALGORITHM_HIERARCHICAL, "hierarchical")                                                      \
    X(ALGORITHM_HALVING_DOUBLING, "halving-doubling")                                              \
    X(ALGORITHM_RECURSIVE_DOUBLING, "recursive-doubling")                                          \
    X(ALGORITHM_NVLS, "nvls")                                                                      \
    X(ALGORITHM_NVLS_TREE, "nvls-tree")                                                            \
    X(ALGORITHM_PAT, "pat")                                                                        \
    X(ALGORITHM_SHARP, "sharp")                                                                    \
    X(ALGORITHM_NO_NVLS, "no-nvls")

#define AS_ENUMERATOR(id, name) id,
#define AS_LISTED_NAME(id, name) ", " name

enum algorithm {
    ALGORITHM_AUTO,
    EACH_ALGORITHM(AS_ENUMERATOR) ALGORITHM_COUNT
};

#define ALGORITHM_NAMES_TEXT "auto" EACH_ALGORITHM(AS_LISTED_NAME)

extern const char *const algorithm_names[ALGORITHM_COUNT];

#endif
