# A system for podsim: edit it, and give its path to --system.
version: 1
name: torus                      # the system's name in results
description: "Ideal torus of one to six dimensions, all of which wrap" # a description of one line
announced: false                 # whether it is not yet on sale; every answer says so
fabric: torus                    # how the chips are wired: torus, mesh, switch, cluster, dragonfly, graph, boardfly
size: 8                          # the shape or chip count when --system gives none
max_chips: 16777216              # the most chips in one slice or cluster

slice:
  axes: 0                        # the number of sides in a shape; 0 for any
  # shapes:                      # the valid shapes, besides those made of whole cubes
  cube_side: 0                   # the side of a cube; shapes of whole cubes are valid, and only they wrap; 0 for no cubes
  wrap_length: 0                 # only an axis of this length wraps; 0 for any
  twists: true                   # whether a slice can be twisted
  # names:                       # what a preset's slice names start with, as v5p in v5p-128
  cores_per_chip: 1              # cores per chip, as the number in a slice name counts them
  devices_per_chip: 1            # XLA devices per chip; a replayed HLO program runs on each

chip:
  flops:
    fp32: 100TFLOP/s             # peak dense FLOP/s in fp32
    tf32: 100TFLOP/s             # peak dense FLOP/s in tf32
    bf16: 100TFLOP/s             # peak dense FLOP/s in bf16
    fp16: 100TFLOP/s             # peak dense FLOP/s in fp16
    fp8: 100TFLOP/s              # peak dense FLOP/s in fp8
    int8: 100TFLOP/s             # peak dense FLOP/s in int8
    fp4: 100TFLOP/s              # peak dense FLOP/s in fp4
  hbm_capacity: 100GiB           # the memory of one chip
  hbm_bandwidth: 1TB/s           # the memory bandwidth of one chip
  kind: ideal                    # how a matmul is tiled and padded; ideal is a plain roofline: ideal, systolic, gpu
  matrix_units: 1                # systolic arrays, or a GPU's multiprocessors
  array_side: 128                # the side of one systolic array
  sparse_cores: 0                # SparseCores, which run embedding lookups
  block: 0                       # the bytes of operands that a kernel works on at once; loading the first block is not hidden
  activation_buffer: 0           # activations that fit here never go to main memory
  compute_efficiency: 100%       # the share of the peak that a long matmul reaches
  attention_efficiency: 100%     # the share of the peak that fused attention reaches, its softmax counted
  training_efficiency: 100%      # a factor on matmuls and attention in training, which keeps the chip at full power
  hbm_efficiency: 100%           # the share of the memory bandwidth that a long stream reaches
  # vector_efficiency:           # the share that training's elementwise kernels reach; by default hbm_efficiency
  decode_efficiency: 100%        # the share of the memory bandwidth that attention over a paged KV cache reaches
  kernel_latency: 0              # the time of the smallest kernel

link:
  kind: link                     # what the database calls a chip-to-chip link
  bandwidth: 100GB/s             # the bandwidth of one chip-to-chip link, one way
  # axis_factors:                # each axis's bandwidth over link.bandwidth, x first; 1 for the rest
  efficiency: 100%               # the share of that bandwidth that is payload
  latency: 1us                   # the latency of one chip-to-chip link

node:
  chips: 1                       # GPUs in one node or NVLink domain; TPU chips on one host

pcie:
  bandwidth: 100GB/s             # the bandwidth of one chip's PCIe, one way
  efficiency: 100%               # the share of that bandwidth that is payload
  latency: 1us                   # the latency of one PCIe link

nic:
  count: 1                       # scale-out NICs in one node or host
  bandwidth: 100GB/s             # the bandwidth of one NIC, one way
  efficiency: 100%               # the share of that bandwidth that is payload
  latency: 1us                   # the latency between a NIC and its leaf switch

network:
  oversubscription: 1            # a leaf switch's bandwidth down, divided by that up; 1 is non-blocking
  latency: 1us                   # the latency of a link between switches

site:
  bandwidth: 12.8Tb/s            # the bandwidth of one site's whole link to the other sites, one way
  latency: 10ms                  # the latency from one site to another, one way

packet:
  size: 4KiB                     # the payload of a packet, in packet mode
  buffer: 512KiB                 # the buffer of one virtual channel at the far end of one cable

collectives:
  library: ideal                 # whose algorithms and overheads collectives have: ideal, xla, nccl
  launch: 0                      # the time to start a collective
  step: 0                        # software's delay to each message
  # add_bandwidth:               # the highest rate at which one chip can sum incoming data; if unset, no limit
  reduce_traffic: 0              # bytes of HBM traffic for each byte that a chip adds up

cost:
  pricing: on-demand             # which price is paid: on-demand, committed, committed-3y, spot, owned
  chip_hour: 1                   # the rent of one chip for an hour, on demand; if unset, the cost is unknown
  # committed_chip_hour:         # the rent when committed for a year
  # committed_3y_chip_hour:      # the rent when committed for three years
  # spot_chip_hour:              # the rent of a pre-emptible chip
  # purchase:                    # the price of one chip with its share of hosts and network
  lifetime: 5y                   # the time over which a purchase is written off
  electricity_kwh: 0.08          # what an owner pays for a kWh
  currency: USD                  # the currency of every result
  exchange_rate: 1               # multiplies every price, to turn it into that currency

power:
  chip_idle: 100W                # the power of one chip that waits
  chip_busy: 300W                # the power of one chip that computes; not its TDP
  # host_idle:                   # one chip's share of its host, waiting
  # host_busy:                   # the same, while the chip computes
  # network_idle:                # one chip's share of switches, NICs and optics, with no traffic
  # network_busy:                # the same, with links full
  pue: 1                         # the building's power divided by the equipment's
  carbon_g_per_kwh: 413          # the grid's grams of CO2 equivalent per kWh

failures:
  mtbf: 0                        # the mean time between failures of one chip; 0 for never
  chips: 0                       # chips that one failure takes down; 0 for a node
  repair: 1d                     # the time until failed chips are back
  checkpoint_time: 40s           # a job's pause to save a checkpoint
  restart_time: 10min            # the time from getting chips again to working again
assumed: [cost.chip_hour, power.chip_idle, power.chip_busy, power.pue] # the cost, power and failure keys that have no source
