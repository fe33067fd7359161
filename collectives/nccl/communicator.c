#include "collectives/nccl/communicator.h"

#include "collectives/patterns/binary_tree.h"
#include "collectives/plan/trunk_tally.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

double demand_busy_s(const struct node_demand *demand, struct wire_overhead overhead) {
    double busy_s = 0;
    for (uint32_t i = 0; i < demand->bottleneck_count; i++)
        busy_s = fmax(busy_s, demand->bottlenecks_s[i].local * overhead.local +
                                  demand->bottlenecks_s[i].network * overhead.network);
    return busy_s;
}

/* Keep `link_s` unless another is as busy in both ways. Without room, the last covers it too. */
static void add_bottleneck(struct node_demand *demand, struct wire_overhead link_s) {
    struct wire_overhead *known = demand->bottlenecks_s;
    for (; known < demand->bottlenecks_s + demand->bottleneck_count; known++)
        if ((known->local >= link_s.local && known->network >= link_s.network) ||
            (known->local <= link_s.local && known->network <= link_s.network))
            break;
    if (known == demand->bottlenecks_s + MAX_BOTTLENECKS)
        known--;
    demand->bottleneck_count += known == demand->bottlenecks_s + demand->bottleneck_count;
    *known = (struct wire_overhead){fmax(known->local, link_s.local),
                                    fmax(known->network, link_s.network)};
}

struct node_probe probe_begin(const struct host *host) {
    return (struct node_probe){host, allocate(host->link_count, sizeof(struct wire_overhead))};
}

static void walk(struct node_probe *probe, uint32_t from, uint32_t chip, bool leaving, bool remote,
                 struct mean_path *path) {
    const struct host *host = probe->host;
    while (from != (leaving ? NO_VERTEX : chip)) {
        const struct host_link *link = host_step(host, from, chip, leaving);
        struct wire_overhead *link_s = &probe->links_s[link - host->links];
        *(remote ? &link_s->network : &link_s->local) += path->bytes / link->rate_Bps;
        probe->demand.uses_pcie |= !remote && !link->fast;
        probe->demand.passes_cpu |= remote && host->vertices[from].part == PART_CPU;
        path->latency_s += link->cable.latency_s;
        path->s_per_byte = fmax(path->s_per_byte, 1 / link->rate_Bps);
        from = link->to;
    }
}

void probe_send(struct node_probe *probe, uint32_t src, uint32_t dst, double bytes) {
    const struct host *host = probe->host;
    uint32_t chip = dst % host->plan.chips;
    bool remote = src / host->plan.chips != dst / host->plan.chips;
    struct mean_path path = {bytes, remote ? host->plan.system->nic.latency_s : 0};
    walk(probe, src % host->plan.chips, chip, remote, remote, &path);
    if (remote)
        walk(probe, host_vertex_serving(host, PART_NIC, chip), chip, false, true, &path);
    struct link_demand *load = remote ? &probe->demand.network : &probe->demand.local;
    load->latency_s = fmax(load->latency_s, path.latency_s);
    struct mean_path *mean = remote ? &probe->demand.network_path : &probe->demand.local_path;
    mean->bytes += bytes;
    double weight = bytes > 0 ? bytes / mean->bytes : 0;
    mean->latency_s += weight * (path.latency_s - mean->latency_s);
    mean->s_per_byte += weight * (path.s_per_byte - mean->s_per_byte);
}

/* Count the probe's links into its demand, and clear them for another node. */
static void probe_tally(struct node_probe *probe) {
    struct node_demand *demand = &probe->demand;
    for (uint32_t i = 0; i < probe->host->link_count; i++) {
        struct wire_overhead link_s = probe->links_s[i];
        bool is_fast = probe->host->links[i].fast;
        if (link_s.local > 0 || is_fast)
            demand->local.busy_s = fmax(demand->local.busy_s, link_s.local + link_s.network);
        if (link_s.network > 0 && !is_fast)
            demand->network.busy_s = fmax(demand->network.busy_s, link_s.local + link_s.network);
        add_bottleneck(demand, link_s);
        probe->links_s[i] = (struct wire_overhead){0};
    }
}

struct node_demand probe_end(struct node_probe *probe) {
    probe_tally(probe);
    free(probe->links_s);
    return probe->demand;
}

typedef void chip_sends(const struct communicator *communicator, struct node_probe *probe,
                        uint32_t chip);

/* All groups are at work at once, and share their nodes' links. Where nodes differ, the slowest are
 * likely those at the ends of a group and around the one where it has the fewest members. */
static struct node_demand probe_nodes(const struct communicator *communicator, chip_sends *send) {
    const struct machine *machine = communicator->machine;
    const struct rank_map *ranks = &communicator->ranks;
    struct rank_position lonely = rank_map_find(ranks, ranks->loneliest);
    uint32_t node_chips = machine->host->plan.chips;
    const uint32_t samples[] = {
        ranks->sample, ranks->loneliest,
        rank_map_chip(ranks, ranks->loneliest, (lonely.node + lonely.nodes - 1) % lonely.nodes, 0),
        rank_map_chip(ranks, ranks->sample, ranks->nodes / 2, 0),
        rank_map_chip(ranks, ranks->sample, ranks->nodes - 1, 0)};
    struct node_probe probe = probe_begin(machine->host);
    for (size_t i = 0; i < (ranks->regular ? 1 : COUNT_OF(samples)); i++) {
        uint32_t first = samples[i] - samples[i] % node_chips;
        for (uint32_t chip = first; chip < first + node_chips; chip++)
            if (rank_map_has(ranks, chip, machine->chips))
                send(communicator, &probe, chip);
        probe_tally(&probe);
    }
    return probe_end(&probe);
}

static void send_along_rings(const struct communicator *communicator, struct node_probe *probe,
                             uint32_t chip) {
    const struct channels *channels = &communicator->channels;
    const struct rank_map *ranks = &communicator->ranks;
    double share = 1.0 / channels->count;
    if (channels->member_at) {
        for (uint32_t channel = 0; channel < channels->count; channel++)
            probe_send(probe, chip, channel_next(channels, ranks, chip, channel).chip, share);
        return;
    }
    /* All channels but the one that begins at the next member go on to it. */
    struct rank_position where = rank_map_find(ranks, chip);
    uint32_t next = (where.local + 1) % where.locals;
    if (channels_run_back(channels, where.node))
        next = (where.local + where.locals - 1) % where.locals;
    uint32_t ending = channels_run_back(channels, where.node) ? where.local : next;
    if (ending < channels->count)
        probe_send(probe, chip, channel_next(channels, ranks, chip, ending).chip, share);
    if (channels->count > 1 || ending > 0)
        probe_send(probe, chip, rank_map_chip(ranks, chip, where.node, next),
                   ending < channels->count ? 1 - share : 1);
}

/* Of the remote members of a large irregular group, only about so many are looked at. */
enum {
    SAMPLED_MEMBERS = 509
};

/* A message to another node takes the same way through this one as any other to that place. */
static void send_to_all(const struct communicator *communicator, struct node_probe *probe,
                        uint32_t chip) {
    const struct rank_map *ranks = &communicator->ranks;
    struct rank_position where = rank_map_find(ranks, chip);
    uint32_t node_chips = probe->host->plan.chips, others = where.nodes - 1;
    for (uint32_t local = 0; local < where.locals; local++)
        if (local != where.local)
            probe_send(probe, chip, rank_map_chip(ranks, chip, where.node, local), 1);
    uint32_t sampled =
        min_u32(others, ranks->regular ? 1 : (uint32_t)divide_up(SAMPLED_MEMBERS, ranks->most));
    uint32_t counts[MAX_HOST_CHIPS] = {0}, total = 0;
    for (uint32_t i = 0; i < sampled; i++) {
        uint32_t node = (where.node + 1 + i) % where.nodes;
        for (uint32_t local = rank_map_locals(ranks, chip, node); local-- > 0; total++)
            counts[rank_map_chip(ranks, chip, node, local) % node_chips]++;
    }
    uint32_t next_node = chip - chip % node_chips + node_chips;
    for (uint32_t place = 0; place < node_chips; place++)
        if (counts[place])
            probe_send(probe, chip, next_node + place,
                       (double)(ranks->group.size - where.locals) * counts[place] / total);
}

const struct node_demand *communicator_all_to_all(struct communicator *communicator) {
    if (!communicator->knows_all_to_all)
        communicator->all_to_all = probe_nodes(communicator, send_to_all);
    communicator->knows_all_to_all = true;
    return &communicator->all_to_all;
}

/* Of the edges of two trees, each with half the data, the most that leave one block. */
static double tree_bytes_out(uint32_t nodes, double block_nodes) {
    uint32_t *edges = allocate(nodes, sizeof *edges), most = 0;
    for (uint32_t place = 1; place < nodes; place++)
        for (uint32_t tree = 0; tree < DOUBLE_TREE; tree++) {
            uint32_t parent = binary_tree_parent(place, nodes);
            uint32_t low = (uint32_t)(double_tree_member(tree, place, nodes) / block_nodes);
            uint32_t high = (uint32_t)(double_tree_member(tree, parent, nodes) / block_nodes);
            if (low != high)
                most = max_u32(most, max_u32(++edges[low], ++edges[high]));
        }
    free(edges);
    return (double)most / DOUBLE_TREE;
}

double communicator_tree_bytes(const struct communicator *communicator) {
    enum {
        BUSIEST_AMONG = 4 /* no node of a larger tree sends more */
    };
    return tree_bytes_out(min_u32(communicator->ranks.nodes, BUSIEST_AMONG), 1);
}

static void send_between_heads(const struct communicator *communicator, struct node_probe *probe,
                               uint32_t chip, double share) {
    if (communicator->ranks.nodes > 1)
        probe_send(probe, chip, chip + probe->host->plan.chips,
                   share * communicator_tree_bytes(communicator));
}

static void send_as_head(const struct communicator *communicator, struct node_probe *probe,
                         uint32_t chip) {
    send_between_heads(communicator, probe, chip, 1.0 / communicator->ranks.most);
}

static void send_along_chains(const struct communicator *communicator, struct node_probe *probe,
                              uint32_t chip) {
    const struct rank_map *ranks = &communicator->ranks;
    struct channels chains = channels_as_chains(&communicator->channels);
    struct rank_position where = rank_map_find(ranks, chip);
    uint32_t channels[MAX_HOST_CHIPS] = {0}; /* that lead to each member */
    for (uint32_t channel = 0; channel < chains.count; channel++) {
        uint32_t position = channel_position(&chains, channel, where);
        if (position + 1 < where.locals)
            channels[channel_member(&chains, channel, position + 1, where.locals)]++;
        if (position)
            channels[channel_member(&chains, channel, position - 1, where.locals)]++;
        else
            send_between_heads(communicator, probe, chip, 1.0 / chains.count);
    }
    for (uint32_t local = 0; local < where.locals; local++)
        if (channels[local])
            probe_send(probe, chip, rank_map_chip(ranks, chip, where.node, local),
                       (double)channels[local] / chains.count);
}

void communicator_probe_trees(struct communicator *communicator) {
    if (communicator->knows_trees)
        return;
    communicator->knows_trees = true;
    communicator->chains = probe_nodes(communicator, send_along_chains);
    if (communicator->ranks.regular)
        communicator->heads = probe_nodes(communicator, send_as_head);
    for (uint32_t i = 0; i < communicator->tier_count; i++) {
        struct network_tier *tier = &communicator->tiers[i];
        tier->tree_bytes = tier->nodes > 1 ? tree_bytes_out(communicator->ranks.nodes, tier->nodes)
                                           : communicator_tree_bytes(communicator);
    }
}

/* Of one group, in a block that it fills as far as it can. */
static double members_in_block(const struct rank_map *ranks, uint32_t block_chips) {
    const struct group *group = &ranks->group;
    if (group->members) {
        uint32_t blocks = 1;
        for (uint32_t node = 1; node < ranks->nodes; node++)
            blocks += rank_map_chip(ranks, ranks->sample, node, 0) / block_chips !=
                      rank_map_chip(ranks, ranks->sample, node - 1, 0) / block_chips;
        return (double)group->size / blocks;
    }
    double members = 1;
    for (uint32_t i = 0; i < group->coordinates.count; i++) {
        struct coordinate coordinate = group->coordinates.at[i];
        members *= fmax(1, fmin(coordinate.size, (double)block_chips / coordinate.stride));
    }
    return members;
}

static void add_tiers(struct communicator *communicator) {
    const struct machine *machine = communicator->machine;
    const struct rank_map *ranks = &communicator->ranks;
    uint32_t node_chips = machine->host->plan.chips;
    double below_s = 2 * host_path(machine->host, 0, 0, true).latency_s;
    for (uint32_t i = 0; i < machine->dimension_count; i++) {
        const struct dimension *dimension = &machine->dimensions[i];
        uint32_t block_chips = dimension->coordinate.stride;
        double members = members_in_block(ranks, block_chips);
        if (dimension->kind != DIMENSION_NETWORK || members >= ranks->group.size)
            continue;
        /* A list is alone, and has the whole of the rails that its channels take. */
        double busy_chips = ranks->group.members
                                ? (double)block_chips / node_chips * communicator->channels.count
                                : members;
        bool is_probed = block_chips == node_chips && !ranks->regular;
        communicator->tiers[communicator->tier_count++] = (struct network_tier){
            .block_chips = block_chips,
            .nodes = fmax(1, members * ranks->nodes / ranks->group.size),
            .rate_Bps = dimension->rate_Bps,
            .s_per_byte = is_probed ? 0 : 1 / (busy_chips * dimension->rate_Bps),
            .added_latency_s = fmax(0, dimension->latency_s - below_s)};
        below_s = dimension->latency_s;
    }
}

static double ring_trunk_s_per_byte(const struct communicator *communicator) {
    const struct machine *machine = communicator->machine;
    const struct channels *channels = &communicator->channels;
    const struct rank_map *ranks = &communicator->ranks;
    struct trunk_tally tally = {machine};
    for (uint32_t chip = trunk_tally_senders(machine); chip-- > 0;) {
        if (!rank_map_has(ranks, chip, machine->chips))
            continue;
        struct rank_position where = rank_map_find(ranks, chip);
        assert(where.locals > 0);
        for (uint32_t lane = 0; lane < channels->count; lane++) {
            uint32_t channel = channel_of_lane(channels, lane, where);
            if (channel_position(channels, channel, where) + 1 == where.locals)
                trunk_tally_send(&tally, chip, channel_next(channels, ranks, chip, channel).chip,
                                 lane, 1.0 / channels->count);
        }
    }
    return trunk_tally_end(&tally);
}

struct communicator *communicator_of(const struct plan_input *input) {
    if (*input->group_memo)
        return *input->group_memo;
    struct communicator *communicator = arena_allocate(input->arena, 1, sizeof *communicator);
    communicator->machine = input->machine;
    communicator->ranks = rank_map_of(input->arena, input->machine, &input->request->group);
    communicator->channels = channels_for(input->arena, input->machine->host, &communicator->ranks);
    communicator->ring = probe_nodes(communicator, send_along_rings);
    if (communicator->ranks.nodes > 1) {
        add_tiers(communicator);
        communicator->ring_trunk_s_per_byte = ring_trunk_s_per_byte(communicator);
    }
    return *input->group_memo = communicator;
}
