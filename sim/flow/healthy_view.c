#include "sim/flow/healthy_view.h"

/* Its operations need the fabric itself, which is the head of a larger struct. */
static const struct fabric *behind(const struct fabric *view) {
    return ((const struct healthy_view *)view)->damaged;
}

static uint32_t port_count(const struct fabric *view, uint32_t node) {
    return behind(view)->healthy_ops->port_count(behind(view), node);
}

static struct link_spec link_at(const struct fabric *view, uint32_t node, uint32_t port) {
    return behind(view)->healthy_ops->link(behind(view), node, port);
}

static uint32_t routes_between(const struct fabric *view, uint32_t src, uint32_t dst,
                               uint32_t rotation, uint32_t flow, uint64_t routes[MAX_ROUTES]) {
    return behind(view)->healthy_ops->routes(behind(view), src, dst, rotation, flow, routes);
}

static uint32_t next_port(const struct fabric *view, uint32_t node, uint32_t dst, uint64_t *route) {
    return behind(view)->healthy_ops->next_port(behind(view), node, dst, route);
}

static uint32_t owner(const struct fabric *view, uint32_t node, uint32_t ranks) {
    return behind(view)->healthy_ops->owner(behind(view), node, ranks);
}

static double compute_stretch(const struct fabric *view, uint32_t chip) {
    return behind(view)->healthy_ops->compute_stretch(behind(view), chip);
}

static uint32_t fold_node(const struct fabric *view, const struct coordinates *folded,
                          uint32_t node) {
    return behind(view)->healthy_ops->fold_node(behind(view), folded, node);
}

static uint32_t fold_port(const struct fabric *view, const struct coordinates *folded,
                          uint32_t node, uint32_t port) {
    return behind(view)->healthy_ops->fold_port(behind(view), folded, node, port);
}

static uint32_t cable_count(const struct fabric *view, uint32_t node, uint32_t port) {
    return behind(view)->healthy_ops->cable_count(behind(view), node, port);
}

static void limit_fold(const struct fabric *view, struct coordinates *folded) {
    if (behind(view)->healthy_ops->limit_fold)
        behind(view)->healthy_ops->limit_fold(behind(view), folded);
}

struct healthy_view healthy_view_of(const struct fabric *damaged) {
    static const struct fabric_ops ops = {.port_count = port_count,
                                          .link = link_at,
                                          .routes = routes_between,
                                          .next_port = next_port,
                                          .owner = owner,
                                          .compute_stretch = compute_stretch,
                                          .fold_node = fold_node,
                                          .fold_port = fold_port,
                                          .cable_count = cable_count,
                                          .limit_fold = limit_fold};
    struct healthy_view view = {*damaged, damaged};
    view.fabric.ops = &ops;
    view.fabric.healthy_ops = NULL;
    return view;
}
