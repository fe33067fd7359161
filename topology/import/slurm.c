/* slurm.c - topology.conf, topology.yaml and `scontrol show topology`, for trees and blocks. Each
 * says only what hangs under what, so the cables are sized here: each switch gets the uplinks that
 * the base's oversubscription leaves it. A block is a leaf switch, or a node where the base's
 * NVLink domain spans servers. */
#include "base/document/document.h"
#include "base/numbering.h"
#include "base/suggest.h"
#include "topology/import/draft.h"
#include "topology/import/host_list.h"
#include "topology/node/host.h"

#include <math.h>
#include <stdlib.h>

enum slurm_key {
    SWITCH_NAME,
    BLOCK_NAME,
    RING_NAME,
    NODES,
    SWITCHES,
    LINK_SPEED,
    BLOCK_SIZES,
    LEVEL, /* this and the rest are what scontrol adds */
    BLOCK_INDEX,
    BLOCK_SIZE,
    AGGREGATED_BLOCK,
    SLURM_KEYS
};

enum {
    MAX_TREE_DEPTH = 32
};

/* Numbered as the draft's devices are. */
struct slurm_switch {
    const char *name, *nodes, *switches;
    uint32_t line, hosts, parents;
    uint32_t first_child, children; /* a run of the draft's cables */
    double nics_below;
    bool is_sized;
};

/* A host under a switch. */
struct slurm_member {
    uint32_t host, leaf;
};

struct slurm_tree {
    struct network_draft *draft;
    struct numbering switch_names, host_names;
    LIST_OF(struct slurm_switch) switches;
    LIST_OF(struct slurm_member) members;
    uint32_t reading; /* the switch whose lists are being expanded */
    bool has_blocks;
};

static bool read_pairs(struct arena *arena, const char *at, const char *values[SLURM_KEYS],
                       struct error *err) {
    static const char *const keys[SLURM_KEYS] = {
        "SwitchName", "BlockName", "RingName",   "Nodes",     "Switches",       "LinkSpeed",
        "BlockSizes", "Level",     "BlockIndex", "BlockSize", "AggregatedBlock"};
    while (*(at += strspn(at, " \t"))) {
        size_t length = strcspn(at, "= \t"), key;
        const char *word = arena_trim(arena, at, length);
        at += length + strspn(at + length, " \t");
        if (*at++ != '=')
            return FAIL_INPUT(
                err, "'%s' is not KEY=VALUE; a list has no spaces, as in Nodes=tux[0-3],tux12",
                word);
        if (!find_name("key", word, keys, SLURM_KEYS, &key, err))
            return false;
        if (values[key])
            return FAIL_INPUT(err, "%s is given twice on this line", keys[key]);
        at += strspn(at, " \t");
        bool is_quoted = *at == '"';
        length = strcspn(at += is_quoted, is_quoted ? "\"" : " \t");
        values[key] = arena_trim(arena, at, length);
        at += length + (at[length] != '\0');
    }
    return true;
}

static bool add_entry(struct slurm_tree *tree, const char *values[SLURM_KEYS], uint32_t line,
                      struct error *err) {
    if (values[AGGREGATED_BLOCK])
        return true;
    if (values[LEVEL] && values[SWITCHES]) /* its Nodes are those of all the switches below */
        values[NODES] = NULL;
    if (values[RING_NAME])
        return FAIL_INPUT(
            err,
            "podsim imports trees and blocks; write a ring as `fabric: graph` or `fabric: torus`");
    if (values[LINK_SPEED] && !values[LEVEL])
        draft_assume(tree->draft, "LinkSpeed has no unit, and is left out");
    const char *name = values[BLOCK_NAME] ? values[BLOCK_NAME] : values[SWITCH_NAME];
    if (!name)
        return (!values[NODES] && !values[SWITCHES]) ||
               FAIL_INPUT(err, "this line needs a SwitchName or a BlockName");
    if (tree->switches.count && tree->has_blocks != (values[BLOCK_NAME] != NULL))
        return FAIL_INPUT(err,
                          "the file has both switches and blocks; Slurm takes one or the other");
    tree->has_blocks = values[BLOCK_NAME] != NULL;
    uint32_t number = numbering_add_text(&tree->switch_names, name);
    if (number < tree->switches.count)
        return FAIL_INPUT(err, "%s is defined already, on line %u", name,
                          tree->switches.at[number].line);
    LIST_ADD(tree->switches, ((struct slurm_switch){name, values[NODES], values[SWITCHES], line}));
    draft_add_device(tree->draft, name, true);
    return true;
}

/* A line that ends in a backslash goes on in the next. */
static bool read_entries(struct slurm_tree *tree, char *text, struct error *err) {
    struct text entry = {0};
    bool ok = true;
    uint32_t number = 0, first = 1;
    for (char *line; ok && (line = take_line(&text));) {
        size_t length = strcspn(line, "#");
        while (length && strchr(" \t", line[length - 1]))
            length--;
        bool goes_on = length && line[length - 1] == '\\';
        text_add_bytes(&entry, line, length - goes_on);
        number++;
        if (goes_on && *text)
            continue;
        const char *values[SLURM_KEYS] = {0};
        ok = (read_pairs(tree->draft->arena, text_string(&entry), values, err) &&
              add_entry(tree, values, first, err)) ||
             FAIL_WITHIN(err, "%s:%u", tree->draft->path, first);
        text_truncate(&entry, 0);
        first = number + 1;
    }
    text_free(&entry);
    return ok;
}

static const struct item *units_of(const struct item *topology) {
    const struct item *switches = item_find(item_find(topology, "tree"), "switches");
    return switches ? switches : item_find(item_find(topology, "block"), "blocks");
}

/* A scalar, or a list of them joined by commas; NULL for none. */
static const char *read_names(struct arena *arena, const struct item *unit, const char *key) {
    const struct item *item = item_find(unit, key);
    if (!item || !item->count)
        return item ? item->text : NULL;
    struct text names = {0};
    for (size_t i = 0; i < item->count; i++)
        text_printf(&names, "%s%s", i ? "," : "", item->children[i].text);
    const char *all = arena_format(arena, "%s", text_string(&names));
    text_free(&names);
    return all;
}

/* Of several topologies, the cluster's default, or else the first that is a tree or blocks. */
static bool read_yaml_entries(struct slurm_tree *tree, char *text, struct error *err) {
    struct network_draft *draft = tree->draft;
    const struct item *root = document_parse(draft->arena, draft->path, text, strlen(text), err),
                      *chosen = NULL;
    if (!root)
        return false;
    for (const struct item *each = item_first(root); each; each = item_next(root, each))
        if (units_of(each) &&
            (!chosen || same_name(item_text(item_find(each, "cluster_default")), "true")))
            chosen = each;
    if (!chosen)
        return FAIL_INPUT(err, "%s: none of its topologies is a tree or blocks", draft->path);
    if (root->count > 1)
        draft_assume(draft, "of its %zu topologies, '%s' is taken", root->count,
                     item_text(item_find(chosen, "topology")));
    const struct item *units = units_of(chosen);
    for (const struct item *unit = item_first(units); unit; unit = item_next(units, unit)) {
        const char *values[SLURM_KEYS] = {[SWITCH_NAME] = read_names(draft->arena, unit, "switch"),
                                          [BLOCK_NAME] = read_names(draft->arena, unit, "block"),
                                          [NODES] = read_names(draft->arena, unit, "nodes"),
                                          [SWITCHES] = read_names(draft->arena, unit, "children")};
        if (!add_entry(tree, values, unit->line, err))
            return FAIL_WITHIN(err, "%s:%u", draft->path, unit->line);
    }
    return true;
}

static bool add_member(void *context, const char *name, struct error *err) {
    struct slurm_tree *tree = context;
    if (tree->members.count == MAX_GRAPH_ENDPOINTS)
        return FAIL_INPUT(err, "a file lists at most %s nodes",
                          format_count(MAX_GRAPH_ENDPOINTS).text);
    LIST_ADD(tree->members,
             ((struct slurm_member){numbering_add_text(&tree->host_names, name), tree->reading}));
    tree->switches.at[tree->reading].hosts++;
    return true;
}

static bool add_child(void *context, const char *name, struct error *err) {
    struct slurm_tree *tree = context;
    uint32_t child = numbering_find_text(&tree->switch_names, name);
    if (child == NO_NUMBER)
        return FAIL_INPUT(err, "unknown switch '%s'; no line has SwitchName=%s", name, name);
    if (tree->draft->cables.count == MAX_GRAPH_CABLES)
        return FAIL_INPUT(err, "a graph has at most %s cables",
                          format_count(MAX_GRAPH_CABLES).text);
    struct slurm_switch *parent = &tree->switches.at[tree->reading];
    LIST_ADD(tree->draft->cables,
             ((struct draft_cable){{child, tree->reading}, 1, parent->line, 0, USUAL_LATENCY}));
    parent->children++;
    tree->switches.at[child].parents++;
    return true;
}

static bool expand_lists(struct slurm_tree *tree, struct error *err) {
    for (tree->reading = 0; tree->reading < tree->switches.count; tree->reading++) {
        struct slurm_switch *entry = &tree->switches.at[tree->reading];
        entry->first_child = (uint32_t)tree->draft->cables.count;
        if ((entry->nodes && !host_list_expand(entry->nodes, add_member, tree, err)) ||
            (entry->switches && !host_list_expand(entry->switches, add_child, tree, err)))
            return FAIL_WITHIN(err, "%s:%u", tree->draft->path, entry->line);
    }
    return tree->members.count || FAIL_INPUT(err, "%s: it lists no Nodes", tree->draft->path);
}

static void join_blocks(struct slurm_tree *tree) {
    uint32_t blocks = (uint32_t)tree->switches.count;
    struct slurm_switch root = {.name = "the switch above all blocks",
                                .line = 1,
                                .first_child = (uint32_t)tree->draft->cables.count,
                                .children = blocks};
    LIST_ADD(tree->switches, root);
    draft_add_device(tree->draft, root.name, true);
    for (uint32_t block = 0; block < blocks; block++) {
        LIST_ADD(tree->draft->cables,
                 ((struct draft_cable){
                     {block, blocks}, 1, tree->switches.at[block].line, 0, USUAL_LATENCY}));
        tree->switches.at[block].parents++;
    }
}

static int by_host_then_leaf(const void *left, const void *right) {
    const struct slurm_member *a = left, *b = right;
    if (a->host != b->host)
        return a->host < b->host ? -1 : 1;
    return (a->leaf > b->leaf) - (a->leaf < b->leaf);
}

/* A host's NICs are dealt over the switches that list it, `together` at a time. */
static struct draft_host add_host(struct slurm_tree *tree, const char *name, uint32_t nics,
                                  uint32_t together, const struct slurm_member *leaves,
                                  size_t leaf_count) {
    struct network_draft *draft = tree->draft;
    struct draft_host host = {arena_format(draft->arena, "%s", name),
                              (uint32_t)draft->devices.count, nics};
    for (uint32_t nic = 0; nic < nics; nic++) {
        uint32_t leaf = leaves[nic / together % leaf_count].leaf;
        LIST_ADD(draft->cables,
                 ((struct draft_cable){{draft_add_device(draft, host.name, false), leaf},
                                       1,
                                       tree->switches.at[leaf].line,
                                       0,
                                       USUAL_LATENCY}));
        tree->switches.at[leaf].nics_below++;
    }
    return host;
}

/* Nodes must be alike. This many hosts of every block that has them keep the most in all. */
static uint32_t choose_block_hosts(const struct slurm_tree *tree) {
    uint32_t most = 0, best = 0;
    for (size_t i = 0; i < tree->switches.count; i++)
        most = max_u32(most, tree->switches.at[i].hosts);
    uint32_t *blocks_of = arena_allocate(tree->draft->arena, most + 1, sizeof *blocks_of);
    for (size_t i = 0; i < tree->switches.count; i++)
        blocks_of[tree->switches.at[i].hosts]++;
    for (uint64_t hosts = most, blocks = 0, kept = 0; hosts > 0; hosts--) {
        blocks += blocks_of[hosts];
        if (hosts * blocks > kept) {
            kept = hosts * blocks;
            best = (uint32_t)hosts;
        }
    }
    return best;
}

/* Each block becomes one host. Returns its GPUs. */
static uint32_t make_blocks_hosts(struct slurm_tree *tree) {
    struct network_draft *draft = tree->draft;
    uint32_t hosts = choose_block_hosts(tree);
    size_t listed = tree->members.count;
    tree->members.count = 0;
    numbering_free(&tree->host_names);
    tree->host_names = (struct numbering){0};
    for (uint32_t i = 0; i < tree->switches.count; i++) {
        const struct slurm_switch *block = &tree->switches.at[i];
        if (block->hosts < hosts)
            continue;
        tree->members.at[tree->members.count++] =
            (struct slurm_member){numbering_add_text(&tree->host_names, block->name), i};
    }
    draft_assume(draft,
                 "each block is assumed to be one NVLink domain of %u hosts with %d GPUs each",
                 hosts, RACK_SERVER_CHIPS);
    if (listed > tree->members.count * hosts)
        draft_assume(draft,
                     "since nodes must be alike, %zu of its %zu hosts are left out: those of "
                     "smaller blocks, and the further ones of larger blocks",
                     listed - tree->members.count * hosts, listed);
    draft_set(draft, "node.chips=%u", hosts * RACK_SERVER_CHIPS);
    return hosts * RACK_SERVER_CHIPS;
}

static bool add_hosts(struct slurm_tree *tree, struct draft_host *hosts, struct error *err) {
    const struct system *base = tree->draft->base;
    bool has_racks =
        tree->has_blocks && system_has_nodes(base) && base->node.chips > MAX_SERVER_CHIPS;
    uint32_t chips = has_racks ? make_blocks_hosts(tree) : draft_server_chips(tree->draft);
    uint32_t nics = system_has_nodes(base) ? host_share_of_nics(base, chips) : 1;
    if ((uint64_t)nics * tree->host_names.count > MAX_GRAPH_ENDPOINTS)
        return FAIL_INPUT(err, "%s: a graph has at most %s NICs", tree->draft->path,
                          format_count(MAX_GRAPH_ENDPOINTS).text);
    const struct slurm_member *members = tree->members.at;
    qsort(tree->members.at, tree->members.count, sizeof *members, by_host_then_leaf);
    for (size_t first = 0, end = 0; first < tree->members.count; first = end) {
        while (end < tree->members.count && members[end].host == members[first].host)
            end++;
        hosts[members[first].host] =
            add_host(tree, numbering_text(&tree->host_names, members[first].host), nics,
                     nics > chips && chips ? nics / chips : 1, &members[first], end - first);
    }
    const struct cable_type *cable = system_has_nodes(base) ? &base->nic : &base->link;
    draft_assume(
        tree->draft,
        "it gives no rates or cable counts, so each node is assumed to have %u link%s of %s to its "
        "leaf, and each leaf's uplinks an oversubscription of %g; change these with --set",
        nics, nics == 1 ? "" : "s", format_quantity(cable->bandwidth_Bps, UNIT_BYTES_PER_S).text,
        base->network.oversubscription);
    return true;
}

/* Where the ratio gives no whole number of uplinks, they are slowed so that it holds exactly. */
static bool size_cables_below(struct slurm_tree *tree, struct slurm_switch *parent, uint32_t depth,
                              struct error *err) {
    const struct system *base = tree->draft->base;
    if (depth > MAX_TREE_DEPTH)
        return FAIL_AT_LINE(tree->draft, parent->line, err,
                            "%s lies under itself, or more than %d switches deep", parent->name,
                            MAX_TREE_DEPTH);
    for (uint32_t i = 0; !parent->is_sized && i < parent->children; i++) {
        struct draft_cable *cable = &tree->draft->cables.at[parent->first_child + i];
        struct slurm_switch *child = &tree->switches.at[cable->ends[0]];
        if (!size_cables_below(tree, child, depth + 1, err))
            return false;
        double nics = child->nics_below / child->parents /
                      (child->children ? base->network.core_oversubscription
                                       : base->network.oversubscription);
        cable->count = (uint32_t)fmax(1, ceil(nics));
        if (nics > 0 && nics != cable->count)
            cable->bandwidth_Bps =
                fmax(1, (system_has_nodes(base) ? base->nic : base->link).bandwidth_Bps * nics /
                            cable->count);
        parent->nics_below += nics;
    }
    parent->is_sized = true;
    return true;
}

static bool build_tree(struct slurm_tree *tree, struct error *err) {
    if (tree->has_blocks && tree->switches.count > 1)
        join_blocks(tree);
    struct draft_host *hosts = arena_allocate(
        tree->draft->arena, tree->host_names.count + tree->switches.count, sizeof *hosts);
    if (!add_hosts(tree, hosts, err))
        return false;
    for (size_t i = 0; i < tree->switches.count; i++)
        if (!size_cables_below(tree, &tree->switches.at[i], 0, err))
            return false;
    draft_take_hosts(tree->draft, hosts, tree->host_names.count);
    return true;
}

static bool read_topology(struct network_draft *draft, char *text, bool is_yaml,
                          struct error *err) {
    struct slurm_tree tree = {draft};
    draft->format = is_yaml ? "Slurm's topology.yaml" : "Slurm's topology.conf";
    bool ok = (is_yaml ? read_yaml_entries : read_entries)(&tree, text, err) &&
              expand_lists(&tree, err) && build_tree(&tree, err);
    numbering_free(&tree.switch_names);
    numbering_free(&tree.host_names);
    free(tree.switches.at);
    free(tree.members.at);
    return ok;
}

bool read_slurm_topology(struct network_draft *draft, char *text, struct error *err) {
    return read_topology(draft, text, false, err);
}

bool read_slurm_yaml(struct network_draft *draft, char *text, struct error *err) {
    return read_topology(draft, text, true, err);
}
