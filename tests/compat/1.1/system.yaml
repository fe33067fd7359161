# A system for podsim: edit it, and give its path to --system.
version: 1
name: torus                      # what results call it
description: "Ideal torus of one to six dimensions, all of which wrap" # one line about it
announced: false                 # whether it is not yet on sale; every answer says so
fabric: torus                    # how the chips are wired: torus, mesh, switch, cluster, dragonfly, graph, boardfly
size: 8                          # the shape or chip count when --system gives none
max_chips: 16777216              # in the largest slice or cluster

slice:
  axes: 0                        # sides in a shape; 0 for any
  # shapes:                      # the valid shapes, beside those of whole cubes
  cube_side: 0                   # shapes of whole cubes are valid, and only they wrap; 0 for no cubes
  wrap_length: 0                 # only an axis of this length wraps; 0 for any
  twists: true                   # whether it can be twisted
  # names:                       # what a preset's slice names start with, as v5p in v5p-128
  cores_per_chip: 1              # what the number in a slice name counts
  devices_per_chip: 1            # XLA devices that one chip shows; a replayed HLO program runs on each

chip:
  flops:
    fp32: 100TFLOP/s             # dense peak
    tf32: 100TFLOP/s             # dense peak
    bf16: 100TFLOP/s             # dense peak
    fp16: 100TFLOP/s             # dense peak
    fp8: 100TFLOP/s              # dense peak
    int8: 100TFLOP/s             # dense peak
    fp4: 100TFLOP/s              # dense peak
  hbm_capacity: 100GiB           # of one chip
  hbm_bandwidth: 1TB/s           # of one chip
  kind: ideal                    # how a matmul's shape pads out; ideal is a plain roofline: ideal, systolic, gpu
  matrix_units: 1                # systolic arrays, or a GPU's multiprocessors
  array_side: 128                # of one systolic array
  sparse_cores: 0                # for embedding lookups
  block: 0                       # of operands that a kernel works on at once; loading the first is not hidden
  activation_buffer: 0           # activations that fit here never go to main memory
  compute_efficiency: 100%       # of the peak, in a long matmul
  attention_efficiency: 100%     # of the peak, in fused attention with its softmax counted
  training_efficiency: 100%      # of those two rates, in training, which keeps the chip at full power
  hbm_efficiency: 100%           # of the memory's bandwidth, in a long stream
  # vector_efficiency:           # the same, in training's elementwise kernels; by default hbm_efficiency
  decode_efficiency: 100%        # of the memory's bandwidth, in attention over a paged cache
  kernel_latency: 0              # of the smallest kernel

link:
  kind: link                     # what the database calls a chip-to-chip link
  bandwidth: 100GB/s             # of one chip-to-chip link, one way
  # axis_factors:                # each axis's bandwidth over link.bandwidth, x first; 1 for the rest
  efficiency: 100%               # the share that is payload
  latency: 1us                   # of one chip-to-chip link

node:
  chips: 1                       # GPUs in one node or NVLink domain; TPU chips on one host

pcie:
  bandwidth: 100GB/s             # of one chip's PCIe, one way
  efficiency: 100%               # the share that is payload
  latency: 1us                   # of one PCIe link

nic:
  count: 1                       # scale-out NICs in one node or host
  bandwidth: 100GB/s             # of one NIC, one way
  efficiency: 100%               # the share that is payload
  latency: 1us                   # between a NIC and its leaf switch

network:
  oversubscription: 1            # of the leaf switches' uplinks; 1 is non-blocking
  latency: 1us                   # of a link between switches

site:
  bandwidth: 12.8Tb/s            # of one site's whole link to the other --sites, one way
  latency: 10ms                  # from one site to another, one way

packet:
  size: 4KiB                     # the payload of a packet, in packet mode
  buffer: 512KiB                 # of one virtual channel at the far end of one cable

collectives:
  library: ideal                 # whose algorithms and overheads collectives have: ideal, xla, nccl
  launch: 0                      # to start a collective
  step: 0                        # software's delay to each message
  # add_bandwidth:               # the most incoming data that one chip can add up; none for no limit
  reduce_traffic: 0              # bytes of HBM traffic for each byte that a chip adds up

cost:
  pricing: on-demand             # which price is paid: on-demand, committed, committed-3y, spot, owned
  chip_hour: 1                   # the rent of one chip, on demand; none if unknown
  # committed_chip_hour:         # the rent when committed for a year
  # committed_3y_chip_hour:      # the rent when committed for three years
  # spot_chip_hour:              # the rent of a pre-emptible chip
  # purchase:                    # to buy one chip with its share of hosts and network
  lifetime: 5y                   # over which a purchase is written off
  electricity_kwh: 0.08          # what an owner pays for a kWh
  currency: USD                  # of every result
  exchange_rate: 1               # multiplies every price, to turn it into that currency

power:
  chip_idle: 100W                # one chip, waiting
  chip_busy: 300W                # one chip, computing; not its TDP
  # host_idle:                   # one chip's share of its host, waiting
  # host_busy:                   # the same, while the chip computes
  # network_idle:                # one chip's share of switches, NICs and optics, with no traffic
  # network_busy:                # the same, with links full
  pue: 1                         # the building's power over the equipment's
  carbon_g_per_kwh: 413          # the grid's CO2 equivalent

failures:
  mtbf: 0                        # the mean time between failures of one chip; 0 for never
  chips: 0                       # chips that one failure takes down; 0 for a node
  repair: 1d                     # until failed chips are back
  checkpoint_time: 40s           # a job's pause to save
  restart_time: 10min            # from getting chips again to working again
assumed: [cost.chip_hour, power.chip_idle, power.chip_busy, power.pue] # the cost, power and failure keys that have no source
