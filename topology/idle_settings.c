#include "topology/idle_settings.h"

#include "base/text.h"
#include "topology/cluster/cluster.h"
#include "topology/network/dragonfly.h"
#include "topology/network/sites.h"

#include <string.h>

static bool is_about_scale_out(const char *key) {
    return starts_with(key, "nic.") || starts_with(key, "network.") ||
           starts_with(key, "nccl.network_");
}

static const char *why_idle_in_cluster(const struct machine *machine, const char *key,
                                       bool faulty) {
    const struct host_plan *plan = &machine->host->plan;
    if (starts_with(key, "link.") && machine->system->node.wiring == NODE_PCIE)
        return "its GPUs are joined by PCIe alone; see pcie.bandwidth and pcie.latency";
    if (machine->chips > plan->chips)
        return cluster_why_idle(machine->wiring, key, faulty);
    /* These two also size and shape a node's PCIe tree. */
    bool shapes_pcie = plan->has_cpus && has_word("nic.count nic.bandwidth", key);
    return is_about_scale_out(key) && !shapes_pcie ? "it is a single node" : NULL;
}

/* NULL if the key may matter. */
static const char *why_idle(const struct machine *machine, const char *key, bool faulty) {
    if (starts_with(key, "site."))
        return machine->sites == 1 ? "it is in one data centre; add --sites" : NULL;
    if (machine->chips == 1 && (starts_with(key, "link.") || is_about_scale_out(key)))
        return "it is a single chip";
    if (machine->system->graph && has_word(KEYS_OF_BUILT_NETWORKS, key))
        return "its file lists the cables; edit them, or import it again with this setting";
    if (has_word(KEYS_OF_DRAGONFLIES, key) &&
        !dragonfly_group_chips(network_of_one_site(machine->wiring->network)))
        return "its network is no dragonfly; see network.topology";
    if (machine->host)
        return why_idle_in_cluster(machine, key, faulty);
    if (!system_has_slices(machine->system) && is_about_scale_out(key))
        return has_word("network.multipath network.routing", key)
                   ? NULL
                   : "it has no NICs; see link.bandwidth and link.latency";
    if (machine->slices == 1 && is_about_scale_out(key))
        return "only traffic between --slices crosses NICs and the network";
    return NULL;
}

/* nic.count is of a node, so a smaller node with as many gives each GPU more than it has. */
static void warn_of_spare_nics(const struct machine *machine, struct warnings *warnings) {
    if (!machine->host)
        return;
    const struct host_plan *plan = &machine->host->plan;
    if (plan->nics_per_adapter > 1)
        warnings_add(warnings,
                     "--set node.chips leaves nic.count at %u, which is %u NICs for each GPU; add "
                     "--set nic.count=%u for one each",
                     machine->system->nic_count, plan->nics_per_adapter, plan->chips);
}

void warn_of_idle_settings(const struct machine *machine, const struct machine_request *request,
                           struct warnings *warnings) {
    struct arena arena = {0};
    bool sets_node = false, sets_nics = false;
    for (size_t i = 0; i < request->override_count; i++) {
        const char *override = request->overrides[i];
        const char *key = arena_trim(&arena, override, strcspn(override, "="));
        const char *why = why_idle(machine, key, request->fault_count > 0);
        if (why)
            warnings_add(warnings, "--set %s changes nothing on %s: %s", key, machine->name, why);
        sets_node |= same_text(key, "node.chips");
        sets_nics |= same_text(key, "nic.count");
    }
    if (sets_node && !sets_nics)
        warn_of_spare_nics(machine, warnings);
    arena_free(&arena);
}
