#include "hardware/system_keys.h"

#include "hardware/sizes.h"
#include "sim/fabric.h"

#define AT(field) .offset = offsetof(struct system, field)
#define REAL(field, its_unit, low, high)                                                           \
    AT(field), .type = KEY_REAL, .unit = (its_unit), .least = (low), .most = (high)
#define COUNT(field, low, high)                                                                    \
    AT(field), .type = KEY_COUNT, .unit = UNIT_COUNT, .least = (low), .most = (high)
#define COUNTS(field, low, high)                                                                   \
    AT(field), .type = KEY_COUNTS, .unit = UNIT_COUNT, .least = (low), .most = (high)
#define REALS(field, low, high)                                                                    \
    AT(field), .type = KEY_REALS, .unit = UNIT_NUMBER, .least = (low), .most = (high)
#define BYTES(field, low, high)                                                                    \
    AT(field), .type = KEY_BYTES, .unit = UNIT_BYTES, .least = (low), .most = (high)
#define SWITCH(field) AT(field), .type = KEY_SWITCH
#define TEXT(field) AT(field), .type = KEY_TEXT
#define WORDS(field) AT(field), .type = KEY_WORDS
#define CHOICE(field, ...)                                                                         \
    AT(field), .type = KEY_CHOICE, .choices = ((const char *const[]){__VA_ARGS__, NULL})

#define BANDWIDTH(field) REAL(field, UNIT_BYTES_PER_S, 1, 1e21)
#define LATENCY(field) REAL(field, UNIT_SECONDS, 0, 10)
#define SOFTWARE_DELAY(field) REAL(field, UNIT_SECONDS, 0, 1e-3)
/* A message carries several of these in 32 bits of picoseconds. */
#define MESSAGE_DELAY(field) REAL(field, UNIT_SECONDS, 0, 0.5e-3)
#define EFFICIENCY(field) REAL(field, UNIT_FRACTION, 0.001, 1)
#define PRICE(field) REAL(field, UNIT_NUMBER, 0, 1e15)
#define WATTS(field) REAL(field, UNIT_WATTS, 0, 1e7)
#define SPAN(field) REAL(field, UNIT_SECONDS, 0, 1e18)
#define PEAK(dtype) REAL(chip.flops_per_s[dtype], UNIT_FLOPS_PER_S, 0, 1e30)

/* After its path and field, a row gives its default, its help and, if it has one, its scope. */
#define IS(default_text, ...) .fallback = (default_text), .help = __VA_ARGS__

// clang-format off
const struct system_key system_keys[] = {
    {"name", TEXT(name), IS(NULL, "the system's name in results")},
    {"description", TEXT(description), IS(NULL, "a description of one line")},
    {"announced", SWITCH(is_announced), IS("false", "whether it is not yet on sale; every answer says so")},
    {"fabric", CHOICE(fabric, "torus", "mesh", "switch", "cluster", "dragonfly", "graph", "boardfly"),
     IS("torus", "how the chips are wired")},
    {"size", TEXT(size), IS(NULL, "the shape or chip count when --system gives none")},
    {"max_chips", COUNT(max_chips, 1, MAX_CHIPS), IS("16777216", "the most chips in one slice or cluster")},

    {"slice.axes", COUNT(slice.axes, 0, MAX_AXES),
     IS("0", "the number of sides in a shape; 0 for any", FOR_GRIDS)},
    {"slice.shapes", WORDS(slice.shapes),
     IS(NULL, "the valid shapes, besides those made of whole cubes", FOR_GRIDS)},
    {"slice.cube_side", COUNT(slice.cube_side, 0, 256),
     IS("0", "the side of a cube; shapes of whole cubes are valid, and only they wrap; 0 for no cubes", FOR_GRIDS)},
    {"slice.wrap_length", COUNT(slice.wrap_length, 0, MAX_CHIPS),
     IS("0", "only an axis of this length wraps; 0 for any", FOR_GRIDS)},
    {"slice.twists", SWITCH(slice.twists), IS("true", "whether a slice can be twisted", FOR_GRIDS)},
    {"slice.names", WORDS(slice.names),
     IS(NULL, "what a preset's slice names start with, as v5p in v5p-128", FOR_GRIDS)},
    {"slice.cores_per_chip", COUNT(slice.cores_per_chip, 1, 64),
     IS("1", "cores per chip, as the number in a slice name counts them", FOR_GRIDS)},
    {"slice.devices_per_chip", COUNT(slice.devices_per_chip, 1, 64),
     IS("1", "XLA devices per chip; a replayed HLO program runs on each", FOR_GRIDS)},

    {"chip.flops.fp32", PEAK(DTYPE_FP32), IS(NULL, "peak dense FLOP/s in fp32")},
    {"chip.flops.tf32", PEAK(DTYPE_TF32), IS(NULL, "peak dense FLOP/s in tf32")},
    {"chip.flops.bf16", PEAK(DTYPE_BF16), IS(NULL, "peak dense FLOP/s in bf16")},
    {"chip.flops.fp16", PEAK(DTYPE_FP16), IS(NULL, "peak dense FLOP/s in fp16")},
    {"chip.flops.fp8", PEAK(DTYPE_FP8), IS(NULL, "peak dense FLOP/s in fp8")},
    {"chip.flops.int8", PEAK(DTYPE_INT8), IS(NULL, "peak dense FLOP/s in int8")},
    {"chip.flops.fp4", PEAK(DTYPE_FP4), IS(NULL, "peak dense FLOP/s in fp4")},
    {"chip.hbm_capacity", BYTES(chip.hbm_capacity_bytes, 1, 0x1p53),
     IS("100GiB", "the memory of one chip")},
    {"chip.hbm_bandwidth", BANDWIDTH(chip.hbm_bandwidth_Bps),
     IS("1TB/s", "the memory bandwidth of one chip")},
    {"chip.kind", CHOICE(chip.kind, "ideal", "systolic", "gpu"),
     IS("ideal", "how a matmul is tiled and padded; ideal is a plain roofline")},
    {"chip.matrix_units", COUNT(chip.matrix_units, 1, 1 << 20),
     IS("1", "systolic arrays, or a GPU's multiprocessors")},
    {"chip.array_side", COUNT(chip.array_side, 1, 1 << 16), IS("128", "the side of one systolic array")},
    {"chip.sparse_cores", COUNT(chip.sparse_cores, 0, 1024),
     IS("0", "SparseCores, which run embedding lookups")},
    {"chip.block", BYTES(chip.block_bytes, 0, 0x1p53),
     IS("0", "the bytes of operands that a kernel works on at once; loading the first block is not hidden")},
    {"chip.activation_buffer", BYTES(chip.activation_buffer_bytes, 0, 0x1p53),
     IS("0", "activations that fit here never go to main memory")},
    {"chip.compute_efficiency", EFFICIENCY(chip.compute_efficiency),
     IS("100%", "the share of the peak that a long matmul reaches")},
    {"chip.attention_efficiency", EFFICIENCY(chip.attention_efficiency),
     IS("100%", "the share of the peak that fused attention reaches, its softmax counted")},
    {"chip.training_efficiency", EFFICIENCY(chip.training_efficiency),
     IS("100%", "a factor on matmuls and attention in training, which keeps the chip at full power")},
    {"chip.hbm_efficiency", EFFICIENCY(chip.hbm_efficiency),
     IS("100%", "the share of the memory bandwidth that a long stream reaches")},
    {"chip.vector_efficiency", EFFICIENCY(chip.vector_efficiency),
     IS(NULL, "the share that training's elementwise kernels reach; by default hbm_efficiency")},
    {"chip.decode_efficiency", EFFICIENCY(chip.decode_efficiency),
     IS("100%", "the share of the memory bandwidth that attention over a paged KV cache reaches")},
    {"chip.kernel_latency", LATENCY(chip.kernel_latency_s), IS("0", "the time of the smallest kernel")},

    {"link.kind", TEXT(link_kind), IS("ici", "what the database calls a chip-to-chip link")},
    {"link.bandwidth", BANDWIDTH(link.bandwidth_Bps),
     IS("100GB/s", "the bandwidth of one chip-to-chip link, one way")},
    {"link.axis_factors", REALS(axis_factors, 1e-6, 1e6),
     IS(NULL, "each axis's bandwidth over link.bandwidth, x first; 1 for the rest", FOR_GRIDS)},
    {"link.efficiency", EFFICIENCY(link.efficiency),
     IS("100%", "the share of that bandwidth that is payload")},
    {"link.latency", LATENCY(link.latency_s), IS("1us", "the latency of one chip-to-chip link")},

    {"node.chips", COUNT(node.chips, 1, 65536),
     IS("1", "GPUs in one node or NVLink domain; TPU chips on one host")},
    {"node.even_chips", COUNT(node.even_chips, 0, 65536),
     IS("0", "use only this many GPUs of each node if that divides the size and node.chips does not",
        FOR_CLUSTERS)},
    {"node.wiring", CHOICE(node.wiring, "switch", "mesh", "matrix", "pcie"),
     IS("switch", "how the GPUs of a node are joined", FOR_CLUSTERS)},
    {"node.links", COUNTS(node.links, 0, 1024),
     IS(NULL, "a GPU's links to each switch, or to each peer of a mesh, or a table of all pairs",
        FOR_CLUSTERS)},

    {"pcie.bandwidth", BANDWIDTH(pcie.bandwidth_Bps),
     IS("100GB/s", "the bandwidth of one chip's PCIe, one way")},
    {"pcie.efficiency", EFFICIENCY(pcie.efficiency),
     IS("100%", "the share of that bandwidth that is payload")},
    {"pcie.latency", LATENCY(pcie.latency_s), IS("1us", "the latency of one PCIe link")},
    {"pcie.switches", COUNTS(pcie_tree.switches, 1, 65536),
     IS(NULL, "GPUs under each PCIe switch, repeated as needed; by default those that share a NIC",
        FOR_CLUSTERS)},
    {"pcie.unswitched_up_to", COUNT(pcie_tree.unswitched_chips, 0, 65536),
     IS("0", "without pcie.switches, a node of up to this many GPUs has no shared switches", FOR_CLUSTERS)},
    {"pcie.sockets", COUNTS(pcie_tree.sockets, 1, 65536),
     IS(NULL, "GPUs under each CPU, repeated as needed; by default all under one", FOR_CLUSTERS)},
    {"pcie.cpu_efficiency", EFFICIENCY(pcie_tree.cpu_efficiency),
     IS("100%", "the share that is payload on a link to a CPU", FOR_CLUSTERS)},
    {"pcie.socket_bandwidth", BANDWIDTH(pcie_tree.socket_Bps),
     IS("22GB/s", "the payload bandwidth between two CPUs, one way", FOR_CLUSTERS)},
    {"pcie.sized_for", BANDWIDTH(pcie_tree.sized_for_Bps),
     IS(NULL, "PCIe grows in step with NICs faster than this; if unset, it stays fixed", FOR_CLUSTERS)},

    {"nic.count", COUNT(nic_count, 0, 65536), IS("1", "scale-out NICs in one node or host")},
    {"nic.bandwidth", BANDWIDTH(nic.bandwidth_Bps), IS("100GB/s", "the bandwidth of one NIC, one way")},
    {"nic.efficiency", EFFICIENCY(nic.efficiency),
     IS("100%", "the share of that bandwidth that is payload")},
    {"nic.latency", LATENCY(nic.latency_s), IS("1us", "the latency between a NIC and its leaf switch")},

    {"network.kind", CHOICE(network.kind, "infiniband", "roce", "efa", "slingshot"),
     IS(NULL, "sets the network's latencies and efficiencies that are not given", FOR_CLUSTERS)},
    {"network.oversubscription", REAL(network.oversubscription, UNIT_NUMBER, 1, 1024),
     IS("1", "a leaf switch's bandwidth down, divided by that up; 1 is non-blocking")},
    {"network.latency", LATENCY(network.latency_s), IS("1us", "the latency of a link between switches")},
    {"network.core_oversubscription", REAL(network.core_oversubscription, UNIT_NUMBER, 1, 1024),
     IS("1", "the oversubscription of the spine switches, where there is a third tier", FOR_CLUSTERS)},
    {"network.switch_ports", COUNT(network.switch_ports, 4, 4096),
     IS("64", "the ports of one leaf, spine or core switch", FOR_CLUSTERS)},
    {"network.rails", COUNT(network.rails, 0, 1024),
     IS("0", "leaf switches that a node is cabled to; 0 for one per NIC", FOR_CLUSTERS)},
    {"network.multipath", CHOICE(network.multipath, "spray", "ecmp"),
     IS("spray", "spread a flow over all uplinks, or hash it onto one", FOR_NETWORKS)},
    {"network.congestion", REAL(network.congestion, UNIT_FRACTION, 0, 1),
     IS("0", "the share added to an all-to-all's time for each doubling of its nodes past one switch", FOR_CLUSTERS)},
    {"network.sharp", SWITCH(network.sharp),
     IS("false", "whether the switches sum all-reduces, as InfiniBand's SHARP does", FOR_CLUSTERS)},
    {"network.pxn", SWITCH(network.pxn),
     IS("true", "change rails through the NVSwitch, not at the spine", FOR_CLUSTERS)},
    {"network.topology", CHOICE(network.topology, "fat-tree", "rail-only", "dragonfly"),
     IS("fat-tree", "how the nodes are joined", FOR_CLUSTERS)},
    {"network.planes", COUNT(network.planes, 1, 1024),
     IS("1", "separate fat trees, over which a node's rails are split", FOR_CLUSTERS)},
    {"network.router_nics", COUNT(network.router_nics, 0, 4096),
     IS("0", "NICs on one router of a dragonfly; 0 for a quarter of its ports", FOR_CLUSTERS)},
    {"network.group_routers", COUNT(network.group_routers, 0, 4096),
     IS("0", "routers in one group of a dragonfly; 0 for half a router's ports", FOR_CLUSTERS)},
    {"network.group_cables", COUNT(network.group_cables, 0, 65536),
     IS("0", "cables between two groups; 0 for as many as network.oversubscription allows",
        FOR_CLUSTERS)},
    {"network.routing", CHOICE(network.routing, "minimal", "valiant"),
     IS("minimal", "the routing on a dragonfly; valiant goes by way of a random group", FOR_NETWORKS)},

    /* Assumed: 32 wavelengths of 400 Gb/s, over 2,000 km of fibre at 5 us a km. */
    {"site.bandwidth", BANDWIDTH(site.bandwidth_Bps),
     IS("12.8Tb/s", "the bandwidth of one site's whole link to the other sites, one way")},
    {"site.latency", LATENCY(site.latency_s), IS("10ms", "the latency from one site to another, one way")},

    {"packet.size", BYTES(packet.bytes, 1, MAX_PACKET_BYTES),
     IS("4KiB", "the payload of a packet, in packet mode")},
    {"packet.buffer", BYTES(packet.buffer_bytes, 1, 0x1p32),
     IS("512KiB", "the buffer of one virtual channel at the far end of one cable")},

    {"collectives.library", CHOICE(collectives.library, "ideal", "xla", "nccl"),
     IS("ideal", "whose algorithms and overheads collectives have")},
    {"collectives.launch", SOFTWARE_DELAY(collectives.launch_s), IS("0", "the time to start a collective")},
    {"collectives.step", MESSAGE_DELAY(collectives.step_s), IS("0", "software's delay to each message")},
    {"collectives.add_bandwidth", BANDWIDTH(collectives.adding_Bps),
     IS(NULL, "the highest rate at which one chip can sum incoming data; if unset, no limit", FOR_GRIDS)},
    {"collectives.reduce_traffic", REAL(collectives.reduce_traffic, UNIT_NUMBER, 0, 100),
     IS("0", "bytes of HBM traffic for each byte that a chip adds up", FOR_GRIDS)},

    {"nccl.fill", SOFTWARE_DELAY(nccl.fill_s),
     IS("0", "a transfer of time t waits sqrt(this x t) for its pipeline to fill", FOR_CLUSTERS)},
    {"nccl.network_step", MESSAGE_DELAY(nccl.network_step_s),
     IS("0", "software's delay to each message between nodes", FOR_CLUSTERS)},
    {"nccl.network_efficiency", EFFICIENCY(nccl.network_efficiency),
     IS("100%", "the share of a NIC's payload rate that rings reach with 8 GPUs per node", FOR_CLUSTERS)},
    {"nccl.all_to_all_efficiency", EFFICIENCY(nccl.all_to_all_efficiency),
     IS("100%", "the share of the rate between nodes that an all-to-all reaches", FOR_CLUSTERS)},
    {"nccl.nvls_efficiency", REAL(nccl.nvls_efficiency, UNIT_FRACTION, 0, 1),
     IS("0", "the share of a link's payload rate that NVLS reaches; 0 for no NVLS", FOR_CLUSTERS)},
    {"nccl.nvls_tree_efficiency", EFFICIENCY(nccl.nvls_tree_efficiency),
     IS("100%", "the share of NVLS's rate that is kept across nodes", FOR_CLUSTERS)},
    {"nccl.nvls_latency", SOFTWARE_DELAY(nccl.nvls_latency_s),
     IS("0", "what NVLS adds to the launch", FOR_CLUSTERS)},

    {"cost.pricing", CHOICE(cost.pricing, PRICING_NAMES), IS("on-demand", "which price is paid")},
    {"cost.chip_hour", PRICE(cost.chip_hour),
     IS(NULL, "the rent of one chip for an hour, on demand; if unset, the cost is unknown")},
    {"cost.committed_chip_hour", PRICE(cost.committed_chip_hour),
     IS(NULL, "the rent when committed for a year")},
    {"cost.committed_3y_chip_hour", PRICE(cost.committed_3y_chip_hour),
     IS(NULL, "the rent when committed for three years")},
    {"cost.spot_chip_hour", PRICE(cost.spot_chip_hour), IS(NULL, "the rent of a pre-emptible chip")},
    {"cost.purchase", PRICE(cost.purchase),
     IS(NULL, "the price of one chip with its share of hosts and network")},
    {"cost.switch_port", PRICE(cost.switch_port),
     IS(NULL, "the price of one port of a network switch, per 400 Gb/s", FOR_CLUSTERS)},
    {"cost.transceiver", PRICE(cost.transceiver),
     IS(NULL, "the price of one optical transceiver, per 400 Gb/s", FOR_CLUSTERS)},
    {"cost.cable", PRICE(cost.cable),
     IS(NULL, "the price of one network cable, per 400 Gb/s", FOR_CLUSTERS)},
    {"cost.lifetime", REAL(cost.lifetime_s, UNIT_SECONDS, 1, 1e10),
     IS("5y", "the time over which a purchase is written off")},
    {"cost.electricity_kwh", PRICE(cost.electricity_kwh), IS("0.08", "what an owner pays for a kWh")},
    {"cost.currency", TEXT(cost.currency), IS("USD", "the currency of every result")},
    {"cost.exchange_rate", REAL(cost.exchange_rate, UNIT_NUMBER, 1e-12, 1e12),
     IS("1", "multiplies every price, to turn it into that currency")},

    {"power.chip_idle", WATTS(power.chip.idle_w), IS(NULL, "the power of one chip that waits")},
    {"power.chip_busy", WATTS(power.chip.busy_w),
     IS(NULL, "the power of one chip that computes; not its TDP")},
    {"power.host_idle", WATTS(power.host.idle_w), IS(NULL, "one chip's share of its host, waiting")},
    {"power.host_busy", WATTS(power.host.busy_w), IS(NULL, "the same, while the chip computes")},
    {"power.network_idle", WATTS(power.network.idle_w),
     IS(NULL, "one chip's share of switches, NICs and optics, with no traffic")},
    {"power.network_busy", WATTS(power.network.busy_w), IS(NULL, "the same, with links full")},
    {"power.switch_port", WATTS(power.switch_port_w),
     IS(NULL, "the power of one port of a network switch, per 400 Gb/s", FOR_CLUSTERS)},
    {"power.transceiver", WATTS(power.transceiver_w),
     IS(NULL, "the power of one optical transceiver, per 400 Gb/s", FOR_CLUSTERS)},
    /* Google's fleet in 2024, and the grid of its Iowa region (region-carbon-info, 2024). */
    {"power.pue", REAL(power.pue, UNIT_NUMBER, 1, 10),
     IS("1.09", "the building's power divided by the equipment's")},
    {"power.carbon_g_per_kwh", REAL(power.carbon_g_per_kwh, UNIT_NUMBER, 0, 1e4),
     IS("413", "the grid's grams of CO2 equivalent per kWh")},

    {"failures.mtbf", SPAN(failures.mtbf_s),
     IS("0", "the mean time between failures of one chip; 0 for never")},
    {"failures.chips", COUNT(failures.chips, 0, 64),
     IS("0", "chips that one failure takes down; 0 for a node")},
    {"failures.repair", SPAN(failures.repair_s), IS("1d", "the time until failed chips are back")},
    /* BLOOM-176B saved in 40 s; Meta's clusters restart in 5 to 20 minutes (arXiv:2410.21680). */
    {"failures.checkpoint_time", SPAN(failures.checkpoint_s),
     IS("40s", "a job's pause to save a checkpoint")},
    {"failures.restart_time", SPAN(failures.restart_s),
     IS("10min", "the time from getting chips again to working again")},

    {"assumed", WORDS(assumed), IS(NULL, "the cost, power and failure keys that have no source")},
};
// clang-format on

const size_t system_key_count = COUNT_OF(system_keys);

static bool is_about_shapes(const struct system_key *key) {
    return (starts_with(key->path, "slice.") && !ends_with(key->path, "_per_chip")) ||
           key->type == KEY_REALS;
}

bool system_key_applies(const struct system_key *key, const struct system *system) {
    bool is_bare_graph =
        system->fabric == FABRIC_BOARDFLY || (system->graph && !system->graph->nodes);
    if (key->scope == FOR_GRIDS)
        return system_is_grid(system) || (is_bare_graph && !is_about_shapes(key));
    if (key->scope == FOR_NETWORKS)
        return !system_has_slices(system);
    return key->scope == FOR_ALL || system_has_nodes(system);
}
