#include "sim/fabric.h"

#include <math.h>

struct route_survey fabric_survey_route(const struct fabric *fabric, uint32_t src, uint32_t dst) {
    struct route_survey survey = {.slowest_Bps = INFINITY};
    uint64_t routes[MAX_ROUTES];
    fabric->ops->routes(fabric, src, dst, 0, 0, routes);
    for (uint32_t node = src; node != dst; survey.links++) {
        uint32_t port = fabric->ops->next_port(fabric, node, dst, &routes[0]);
        struct link_spec link = fabric->ops->link(fabric, node, port);
        survey.slowest_Bps = fmin(survey.slowest_Bps, link.rate_Bps);
        node = link.to;
    }
    return survey;
}
