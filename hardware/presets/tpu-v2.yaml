# [GC] Google Cloud TPU documentation, docs.cloud.google.com/tpu/docs/
# [SB] Austin et al., How to Scale Your Model (github.com/jax-ml/scaling-book)
# [JX] JAX, jax/_src/tpu_info.py
# [XPK] github.com/AI-Hypercomputer/xpk, system_characteristics.py
# [P2] Jouppi et al., doi:10.1145/3360307
# [SK] github.com/skypilot-org/skypilot-catalog
version: 1
name: tpu-v2
description: Google TPU v2, 2D torus
fabric: torus
size: 2x2
max_chips: 256 # one pod [GC]
slice:
  axes: 2
  shapes: [2x2, 4x4, 4x8, 8x8, 8x16, 16x16] # [GC]
  wrap_length: 16 # assumed: only an axis that spans the pod
  twists: false
  names: [v2]
  cores_per_chip: 2 # [XPK]
  devices_per_chip: 2 # [JX]
chip:
  flops:
    bf16: 46TFLOP/s # [JX]
  hbm_capacity: 16GiB # [JX]
  hbm_bandwidth: 700GB/s # [P2]
  kind: systolic
  matrix_units: 2 # [JX]
  array_side: 128
  sparse_cores: 2
  block: 8MB # assumed
  compute_efficiency: 92% # assumed
  attention_efficiency: 75% # assumed
  training_efficiency: 90% # assumed
  hbm_efficiency: 88% # assumed
  decode_efficiency: 60% # assumed
  kernel_latency: 2us # assumed
link:
  bandwidth: 62GB/s # [P2]
  efficiency: 87% # assumed: the mean of v5e, v5p and v7x
  latency: 1us # [SB]
node:
  chips: 4 # [P2]
pcie:
  bandwidth: 16GB/s # [SB]
nic:
  count: 1
  bandwidth: 100Gb/s # assumed
  efficiency: 90% # assumed
  latency: 5us # assumed: none is published
network:
  latency: 5us # assumed
collectives:
  library: xla
  launch: 3.75us # assumed, as on v5e and v5p
  step: 0.25us # assumed, as on v5e and v5p
  reduce_traffic: 3 # assumed: two operands read, their sum written
cost:
  chip_hour: 1.50 # [SK]
  spot_chip_hour: 0.36 # the middle of the US zones in skypilot-catalog
  purchase: 4000 # assumed: it has no list price
power:
  chip_idle: 76W # assumed: the share of its 280 W TDP that v3 draws
  chip_busy: 163W # assumed likewise
  host_idle: 33W # assumed for every preset: 20% of a busy chip
  host_busy: 65W # assumed for every preset: 40%
  network_idle: 7W # assumed: four fifths of busy
  network_busy: 8W # assumed: 5% of a busy chip, for optics and NICs
failures:
  mtbf: 50700h # assumed: as H100, since published rates count different things
assumed: [cost.purchase, power.chip_idle, power.chip_busy, power.host_idle, power.host_busy,
  power.network_idle, power.network_busy, failures.mtbf]
