/* topo_keys.c - say with a system's keys what the table of `nvidia-smi topo -m` shows. */
#include "base/integers.h"
#include "base/text.h"
#include "topology/node/host.h"
#include "topology/nvidia_smi/topo_matrix.h"

#include <stdlib.h>

/* NVLinks of one GPU, by generation. */
enum {
    V100_NVLINKS = 6,
    H800_NVLINKS = 8,
    A100_NVLINKS = 12,
    H100_NVLINKS = 18
};

struct nvlink_counts {
    uint32_t least, most;          /* that a pair shows */
    uint32_t most_sum, most_peers; /* over a GPU's row */
};

static struct nvlink_counts count_nvlinks(const struct topo_matrix *matrix) {
    struct nvlink_counts counts = {.least = matrix->gpus > 1 ? UINT32_MAX : 0};
    for (uint32_t a = 0; a < matrix->gpus; a++) {
        uint32_t sum = 0, peers = 0;
        for (uint32_t b = 0; b < matrix->gpus; b++) {
            uint32_t nvlinks = topo_cell(matrix, a, b).nvlinks;
            counts.least = a == b ? counts.least : min_u32(counts.least, nvlinks);
            counts.most = max_u32(counts.most, nvlinks);
            counts.most_sum = max_u32(counts.most_sum, sum += nvlinks);
            counts.most_peers = max_u32(counts.most_peers, peers += nvlinks > 0);
        }
    }
    return counts;
}

const char *topo_matrix_preset(const struct topo_matrix *matrix) {
    struct nvlink_counts counts = count_nvlinks(matrix);
    uint32_t nvlinks = counts.most_sum > H100_NVLINKS ? counts.most : counts.most_sum;
    if (counts.least == H800_NVLINKS && counts.most == H800_NVLINKS && counts.most_peers > 3)
        return "h800";
    if (nvlinks > A100_NVLINKS)
        return "h100";
    if (counts.most_peers < 2)
        return "a100-pcie";
    return nvlinks > V100_NVLINKS ? "a100" : "dgx1-v100";
}

static uint32_t nvlinks_of_a_gpu(const struct system *base) {
    uint32_t nvlinks = host_cables_to_switches(base);
    for (uint32_t other = 1; other < base->node.chips; other++)
        nvlinks += host_cables_between(base, 0, other);
    return nvlinks ? nvlinks : H100_NVLINKS;
}

struct overrides {
    struct arena *arena;
    LIST_OF(const char *) list;
};

static void add_override(struct overrides *overrides, const char *key, const char *value) {
    LIST_ADD(overrides->list, arena_format(overrides->arena, "%s=%s", key, value));
}

static bool repeats_every(const struct topo_matrix *matrix, uint32_t side) {
    for (uint32_t a = 0; a < matrix->gpus; a++)
        for (uint32_t b = 0; b < a; b++)
            if (topo_cell(matrix, a, b).nvlinks !=
                (a / side == b / side ? topo_cell(matrix, a % side, b % side).nvlinks : 0))
                return false;
    return true;
}

/* The smallest block that repeats along the diagonal, so that bridged pairs fold. Each count
 * is shared among `sharers`. */
static void add_matrix(struct overrides *overrides, const struct topo_matrix *matrix,
                       uint32_t sharers) {
    uint32_t side = 1;
    while (matrix->gpus % side || !repeats_every(matrix, side))
        side++;
    add_override(overrides, "node.wiring", side > 1 ? "matrix" : "pcie");
    struct text links = {0};
    for (uint32_t i = 0; i < side * side; i++) {
        uint32_t nvlinks = topo_cell(matrix, i / side, i % side).nvlinks;
        text_printf(&links, "%s%u", i ? "," : "", nvlinks ? max_u32(nvlinks / sharers, 1) : 0);
    }
    add_override(overrides, "node.links", text_string(&links));
    text_free(&links);
}

/* Behind a switch, every pair shows all of a GPU's links: more, added up, than it can have. */
static void add_nvlinks(struct overrides *overrides, const struct topo_matrix *matrix,
                        const struct system *base, struct warnings *warnings) {
    struct nvlink_counts counts = count_nvlinks(matrix);
    uint32_t own = nvlinks_of_a_gpu(base);
    bool is_uniform = counts.least == counts.most;
    bool switched =
        counts.most_peers > 1 && counts.most_sum > (is_uniform ? own : max_u32(own, H100_NVLINKS));
    if (switched && !counts.least)
        warnings_add(warnings,
                     "%s: some GPUs do not reach the others through the NVSwitch, and use PCIe; "
                     "the rest are taken to share their NVLinks evenly among their peers",
                     matrix->file);
    if (!counts.least || (!switched && !is_uniform)) {
        add_matrix(overrides, matrix, switched ? counts.most_peers : 1);
    } else if (counts.least != own || base->node.wiring != NODE_SWITCH) {
        add_override(overrides, "node.wiring", switched ? "switch" : "mesh");
        add_override(overrides, "node.links", short_printf("%u", counts.least).text);
    }
    if (switched && counts.least && !is_uniform)
        warnings_add(warnings,
                     "%s: a GPU has only %u of %u NVLinks to the NVSwitch; since it paces each "
                     "collective, all are taken to have %u",
                     matrix->file, counts.least, counts.most, counts.least);
}

/* NVLinks hide how two GPUs hang in the PCIe tree, but their CPUs and NICs give it away. */
static enum topo_path pcie_path(const struct topo_matrix *matrix, uint32_t a, uint32_t b) {
    if (topo_cell(matrix, a, b).path != PATH_NVLINK)
        return topo_cell(matrix, a, b).path;
    enum topo_path path = same_text(matrix->cpus[a], matrix->cpus[b]) ? PATH_CPU : PATH_OTHER_CPU;
    for (uint32_t nic = matrix->gpus; nic < matrix->columns; nic++) {
        enum topo_path to_a = topo_cell(matrix, a, nic).path, to_b = topo_cell(matrix, b, nic).path;
        if (to_a == PATH_PCIE_SWITCH && to_b == PATH_PCIE_SWITCH)
            return PATH_PCIE_SWITCH;
        if ((to_a == PATH_OTHER_CPU) != (to_b == PATH_OTHER_CPU))
            return PATH_OTHER_CPU;
    }
    return path;
}

/* The sizes of the runs of GPUs that are no further apart than `within`. */
static void add_runs(struct overrides *overrides, const struct topo_matrix *matrix, const char *key,
                     enum topo_path within, struct warnings *warnings) {
    struct text sizes = {0};
    for (uint32_t first = 0, gpu = 1; gpu <= matrix->gpus; gpu++) {
        if (gpu < matrix->gpus && pcie_path(matrix, gpu - 1, gpu) <= within)
            continue;
        text_printf(&sizes, "%s%u", first ? "," : "", gpu - first);
        for (uint32_t later = gpu; later < matrix->gpus; later++)
            if (pcie_path(matrix, first, later) <= within)
                warnings_add(warnings,
                             "%s: GPUs that share a PCIe switch or a CPU are not numbered in a "
                             "row, so they are taken to be apart; check %s",
                             matrix->file, key);
        first = gpu;
    }
    add_override(overrides, key, text_string(&sizes));
    text_free(&sizes);
}

/* The NICs for GPU traffic are those nearest to the GPUs; the others serve storage or the host. */
static uint32_t nearest_nics(const struct topo_matrix *matrix) {
    uint32_t counts[PATH_OTHER_CPU + 1] = {0};
    for (uint32_t nic = matrix->gpus; nic < matrix->columns; nic++) {
        uint32_t nearest = PATH_OTHER_CPU;
        for (uint32_t gpu = 0; gpu < matrix->gpus; gpu++)
            nearest = min_u32(nearest, topo_cell(matrix, gpu, nic).path);
        counts[nearest]++;
    }
    for (size_t path = 0; path < COUNT_OF(counts); path++)
        if (counts[path])
            return counts[path];
    return 0;
}

static void add_nics(struct overrides *overrides, const struct topo_matrix *matrix,
                     const struct system *base, struct warnings *warnings) {
    uint32_t shown = nearest_nics(matrix);
    uint32_t nics =
        shown ? host_even_nics(matrix->gpus, shown) : host_share_of_nics(base, matrix->gpus);
    if (!shown)
        warnings_add(warnings, "%s shows no NIC; between nodes, nic.count is taken to be %u",
                     matrix->file, nics);
    else if (nics != shown)
        warnings_add(warnings, "%s: %u GPUs cannot share %u NICs evenly, so nic.count is %u",
                     matrix->file, matrix->gpus, shown, nics);
    add_override(overrides, "nic.count", short_printf("%u", nics).text);
}

/* One server of a rack shows only its own part of the NVLink domain, which stays as it is. */
static bool is_part_of_a_rack(const struct topo_matrix *matrix, const struct system *base) {
    return base->node.chips > MAX_SERVER_CHIPS && matrix->gpus < base->node.chips &&
           count_nvlinks(matrix).most == nvlinks_of_a_gpu(base);
}

struct words topo_matrix_overrides(const struct topo_matrix *matrix, const struct system *base,
                                   struct arena *arena, struct warnings *warnings) {
    if (is_part_of_a_rack(matrix, base)) {
        warnings_add(warnings,
                     "%s shows %u GPUs of an NVLink domain of %u, so the wiring of %s is kept; "
                     "--set node.chips and nic.count change it",
                     matrix->file, matrix->gpus, base->node.chips, base->name);
        if (count_nvlinks(matrix).least < nvlinks_of_a_gpu(base))
            warnings_add(
                warnings,
                "%s: some NVLinks are down, which that wiring does not show; give them by --fault",
                matrix->file);
        return (struct words){0};
    }
    struct overrides overrides = {.arena = arena};
    add_override(&overrides, "size", short_printf("%u", matrix->gpus).text);
    add_override(&overrides, "node.chips", short_printf("%u", matrix->gpus).text);
    add_nvlinks(&overrides, matrix, base, warnings);
    add_runs(&overrides, matrix, "pcie.switches", PATH_PCIE_SWITCH, warnings);
    add_runs(&overrides, matrix, "pcie.sockets", PATH_CPU, warnings);
    add_nics(&overrides, matrix, base, warnings);
    arena_adopt(arena, overrides.list.at, free);
    return (struct words){overrides.list.at, overrides.list.count};
}
