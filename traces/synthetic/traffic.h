/* traffic.h - the synthetic patterns of network studies (Dally and Towles, 2004, chapter 3).
 * A chip's coordinates are its places along the machine's dimensions. */
#ifndef PODSIM_TRACES_SYNTHETIC_TRAFFIC_H
#define PODSIM_TRACES_SYNTHETIC_TRAFFIC_H

#include "sim/run.h"
#include "topology/machine.h"

enum {
    MAX_LOAD = 32, /* in links: more than any chip has */
};

/* In the order of the option's choices. */
enum pattern {
    PATTERN_UNIFORM,
    PATTERN_TORNADO,
    PATTERN_NEIGHBOR,
    PATTERN_BIT_COMPLEMENT,
    PATTERN_TRANSPOSE,
    PATTERN_HOTSPOT,
    PATTERN_GROUP_SHIFT,
};

/* Likewise. */
enum pattern_routing {
    ROUTE_IN_DIMENSION_ORDER,
    ROUTE_ADAPTIVELY,
    ROUTE_MINIMALLY,
    ROUTE_BY_VALIANT,
    ROUTE_BY_UGAL,
};

struct pattern_request {
    enum pattern pattern;
    double load;                  /* of each chip, as a fraction of one link */
    enum pattern_routing routing; /* on a dragonfly, its network.routing must agree */
    double warmup_s, measured_s;  /* negative for as long as the machine needs */
    uint64_t seed;
};

struct pattern_traffic {
    struct traffic traffic;
    const struct machine *machine;
    enum pattern pattern;
    double link_Bps; /* of payload, on one healthy cable of a chip */
    bool is_brief;   /* so that even an idle network may seem to fall behind */
};

/* Fails where the pattern has no meaning, or sends nothing. */
bool pattern_traffic_plan(struct pattern_traffic *plan, const struct machine *machine,
                          const struct pattern_request *request, struct error *err);

/* What each sending chip can keep getting through, as a fraction of one link. */
double pattern_accepted(const struct pattern_traffic *plan, const struct run_totals *totals);

#endif
