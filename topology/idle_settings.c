#include "topology/idle_settings.h"

#include "base/text.h"
#include "topology/cluster/cluster.h"

#include <string.h>

static bool is_about_uplinks(const char *key) {
    return same_text(key, "network.oversubscription") || same_text(key, "network.multipath") ||
           same_text(key, "network.latency");
}

static bool is_about_scale_out(const char *key) {
    return starts_with(key, "nic.") || starts_with(key, "network.") ||
           starts_with(key, "nccl.network_");
}

static const char *why_idle_in_cluster(const struct cluster *cluster, const char *key,
                                       bool faulty) {
    const struct system *system = cluster->system;
    if (starts_with(key, "link.") && system->node.wiring == NODE_PCIE)
        return "its GPUs are joined by PCIe alone; see pcie.bandwidth and pcie.latency";
    if (cluster->hosts == 1) {
        /* These two also size and shape a node's PCIe tree. */
        bool shapes_pcie = cluster->host->plan.has_cpus &&
                           (same_text(key, "nic.count") || same_text(key, "nic.bandwidth"));
        return is_about_scale_out(key) && !shapes_pcie ? "it is a single node" : NULL;
    }
    if (same_text(key, "network.core_oversubscription") && cluster->tree.pods == 1)
        return "its network needs no third tier";
    if (!is_about_uplinks(key))
        return NULL;
    if (cluster->tree.leaves == 1)
        return "all its nodes are under one leaf switch";
    bool keeps_to_rails = system->network.pxn && host_count(cluster->last_host, PART_NVSWITCH) &&
                          cluster->last_host == cluster->host && !faulty;
    if (cluster->tree.units == 1 && keeps_to_rails)
        return "each rail fits under one leaf switch, so no traffic goes up to the spines; use "
               "more nodes, a lower network.switch_ports or network.pxn=false";
    return NULL;
}

/* NULL if the key may matter. */
static const char *why_idle(const struct machine *machine, const char *key, bool faulty) {
    if (machine->chips == 1 && (starts_with(key, "link.") || is_about_scale_out(key)))
        return "it is a single chip";
    if (machine->system->fabric == FABRIC_CLUSTER)
        return why_idle_in_cluster((const struct cluster *)machine->wiring, key, faulty);
    if (machine->slices == 1 && is_about_scale_out(key))
        return "only traffic between --slices crosses NICs and the network";
    return NULL;
}

/* nic.count is of a node, so a smaller node with as many gives each GPU more than it has. */
static void warn_of_spare_nics(const struct machine *machine, struct warnings *warnings) {
    if (machine->system->fabric != FABRIC_CLUSTER)
        return;
    const struct host_plan *plan = &((const struct cluster *)machine->wiring)->host->plan;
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
