/* infiniband.c - make nodes of a subnet's adapters. An adapter's description starts with its host's
 * name, unless nobody has set it. Nodes must be alike, so all get as many NICs as is usual. */
#include "topology/import/infiniband.h"

#include "topology/node/host.h"

#include <math.h>
#include <stdlib.h>

enum {
    NAMES_SHOWN = 5
};

/* A cabled port of an adapter. */
struct subnet_nic {
    const char *host, *description; /* the host is NULL if it has no name */
    const struct subnet_port *port;
};

struct subnet_nics {
    struct subnet_nic *at; /* those of a host together, and the unnamed last */
    size_t count, named;
};

static const char *host_name(struct arena *arena, const char *description) {
    const char *name = arena_trim(arena, description, strcspn(description, " \t"));
    bool is_factory_text = strstr(description, "Mellanox") || strstr(description, "ConnectX") ||
                           strstr(description, "HCA") == description;
    return !*name || is_factory_text || starts_with(name, "localhost") ? NULL : name;
}

static int by_description(const void *left, const void *right) {
    const struct subnet_nic *a = left, *b = right;
    int order = compare_naturally(a->description, b->description);
    return order ? order : (a->port > b->port) - (a->port < b->port);
}

static int by_host_then_speed(const void *left, const void *right) {
    const struct subnet_nic *a = left, *b = right;
    int order = a->host && b->host ? strcmp(a->host, b->host) : !a->host - !b->host;
    if (!order)
        order = (a->port->bandwidth_Bps < b->port->bandwidth_Bps) -
                (a->port->bandwidth_Bps > b->port->bandwidth_Bps);
    return order ? order : by_description(left, right);
}

static struct subnet_nics list_nics(const struct subnet *subnet) {
    struct arena *arena = subnet->draft->arena;
    struct subnet_nics nics = {arena_allocate(arena, subnet->ports.count, sizeof *nics.at)};
    for (size_t i = 0; i < subnet->ports.count; i++) {
        const struct subnet_port *port = &subnet->ports.at[i];
        const struct subnet_node *node = &subnet->nodes.at[port->near.node];
        /* A switch that can reduce shows its engine as an adapter. */
        if (!node->is_adapter || strstr(node->description, "Aggregation Node") ||
            !subnet->nodes.at[port->far.node].is_switch)
            continue;
        nics.at[nics.count] =
            (struct subnet_nic){host_name(arena, node->description), node->description, port};
        nics.named += nics.at[nics.count++].host != NULL;
    }
    qsort(nics.at, nics.count, sizeof *nics.at, by_host_then_speed);
    return nics;
}

static size_t nics_of_host(const struct subnet_nics *nics, size_t first) {
    size_t end = first + 1;
    while (end < nics->named && same_text(nics->at[end].host, nics->at[first].host))
        end++;
    return end - first;
}

/* The count that accounts for most NICs, as far as a host's GPUs can share them evenly. */
static uint32_t usual_nics(const struct subnet_nics *nics, uint32_t chips) {
    size_t totals[MAX_SERVER_CHIPS + 1] = {0};
    uint32_t usual = 1;
    for (size_t first = 0, count; first < nics->named; first += count) {
        count = nics_of_host(nics, first);
        totals[min_u32((uint32_t)count, chips)] += count;
    }
    for (uint32_t count = 2; count <= chips; count++)
        usual = totals[count] > 0 && totals[count] >= totals[usual] ? count : usual;
    return host_even_nics(chips, usual);
}

static struct draft_host add_host(struct subnet *subnet, struct subnet_nic *nics, uint32_t count) {
    struct network_draft *draft = subnet->draft;
    struct draft_host host = {nics->host ? nics->host : nics->description,
                              (uint32_t)draft->devices.count, count};
    qsort(nics, count, sizeof *nics, by_description);
    for (const struct subnet_nic *nic = nics; nic < nics + count; nic++) {
        uint32_t device = draft_add_device(draft, nic->description, false);
        LIST_ADD(draft->cables,
                 ((struct draft_cable){{device, subnet->nodes.at[nic->port->far.node].device},
                                       1,
                                       nic->port->line,
                                       nic->port->bandwidth_Bps,
                                       USUAL_LATENCY}));
    }
    return host;
}

static size_t add_hosts(struct subnet *subnet, const struct subnet_nics *nics, uint32_t usual,
                        struct draft_host *hosts) {
    struct text names = {0};
    size_t count = 0, short_hosts = 0, spare_nics = 0, end = usual == 1 ? nics->count : nics->named;
    for (size_t first = 0, has; first < end; first += has) {
        has = nics_of_host(nics, first);
        if (has >= usual) {
            hosts[count++] = add_host(subnet, &nics->at[first], usual);
            spare_nics += has - usual;
        } else if (short_hosts++ < NAMES_SHOWN) {
            text_printf(&names, "%s%s", names.length ? ", " : "", nics->at[first].host);
        }
    }
    if (nics->count > nics->named)
        draft_assume(subnet->draft, "%zu of its adapters carry no host name, and are %s",
                     nics->count - nics->named,
                     usual == 1 ? "assumed to be a host each" : "left out");
    if (short_hosts)
        draft_assume(subnet->draft,
                     "hosts with fewer than %u adapters are left out, since nodes must be alike: "
                     "%s%s (%zu in all)",
                     usual, text_string(&names), short_hosts > NAMES_SHOWN ? " and more" : "",
                     short_hosts);
    if (spare_nics)
        draft_assume(subnet->draft,
                     "each host keeps its %u fastest adapters; the %zu others are assumed to carry "
                     "no GPU traffic",
                     usual, spare_nics);
    text_free(&names);
    return count;
}

static int by_node_description(const void *left, const void *right) {
    const struct subnet_node *a = *(struct subnet_node *const *)left,
                             *b = *(struct subnet_node *const *)right;
    int order = compare_naturally(a->description, b->description);
    return order ? order : strcmp(a->id, b->id);
}

/* By name, so that the order of discovery changes nothing. */
static void add_switches(struct subnet *subnet) {
    struct network_draft *draft = subnet->draft;
    struct subnet_node **switches = allocate(subnet->nodes.count, sizeof(struct subnet_node *));
    size_t count = 0;
    for (size_t i = 0; i < subnet->nodes.count; i++)
        if (subnet->nodes.at[i].is_switch)
            switches[count++] = &subnet->nodes.at[i];
    qsort(switches, count, sizeof(struct subnet_node *), by_node_description);
    for (size_t i = 0; i < count; i++)
        switches[i]->device = draft_add_device(draft, switches[i]->description, true);
    free(switches);
    for (size_t i = 0; i < subnet->ports.count; i++) {
        const struct subnet_port *port = &subnet->ports.at[i];
        const struct subnet_node *near = &subnet->nodes.at[port->near.node],
                                 *far = &subnet->nodes.at[port->far.node];
        if (near->is_switch && far->is_switch && near->device < far->device)
            LIST_ADD(draft->cables, ((struct draft_cable){{near->device, far->device},
                                                          1,
                                                          port->line,
                                                          port->bandwidth_Bps,
                                                          USUAL_LATENCY}));
    }
}

static bool build_subnet(struct subnet *subnet, struct error *err) {
    struct network_draft *draft = subnet->draft;
    struct subnet_nics nics = list_nics(subnet);
    if (!nics.count)
        return FAIL_INPUT(err,
                          "%s: no host's adapter is cabled to a switch; save the whole output of "
                          "`ibnetdiscover` or `ibnetdiscover -p`",
                          draft->path);
    add_switches(subnet);
    uint32_t chips = draft_server_chips(draft), usual = usual_nics(&nics, chips);
    struct draft_host *hosts = arena_allocate(draft->arena, nics.count, sizeof *hosts);
    draft_take_hosts(draft, hosts, add_hosts(subnet, &nics, usual, hosts));
    if (usual < chips)
        draft_assume(
            draft, "a host has %u adapter%s on this fabric, which its %u GPUs are assumed to share",
            usual, usual == 1 ? "" : "s", chips);
    draft_assume(draft, "it gives no latencies or routing, so those are assumed to be as in %s",
                 draft->base->name);
    return true;
}

bool read_ibnetdiscover(struct network_draft *draft, char *text, struct error *err) {
    struct subnet subnet = {draft};
    draft->format = "ibnetdiscover";
    bool ok = subnet_read(&subnet, text, err) && build_subnet(&subnet, err);
    numbering_free(&subnet.ids);
    numbering_free(&subnet.ends);
    free(subnet.nodes.at);
    free(subnet.ports.at);
    return ok;
}
