# [GC] Google Cloud TPU documentation, docs.cloud.google.com/tpu/docs/
# [SB] Austin et al., How to Scale Your Model (github.com/jax-ml/scaling-book)
# [JX] JAX, jax/_src/tpu_info.py
# [XPK] github.com/AI-Hypercomputer/xpk, system_characteristics.py
# [P2] Jouppi et al., doi:10.1145/3360307
# [P4] Jouppi et al., arXiv:2304.01433
# [SK] github.com/skypilot-org/skypilot-catalog
version: 1
name: tpu-v3
description: Google TPU v3, 2D torus
fabric: torus
size: 2x2
max_chips: 1024 # one pod [GC]
slice:
  axes: 2
  shapes: [2x2, 4x4, 4x8, 8x8, 8x16, 16x16, 16x32, 32x32] # [GC]
  wrap_length: 32 # assumed: only an axis that spans the pod
  twists: false
  names: [v3]
  cores_per_chip: 2 # [XPK]
  devices_per_chip: 2 # [JX]
chip:
  flops:
    bf16: 123TFLOP/s # [P4]
    int8: 123TOP/s # no faster than bf16 [JX]
  hbm_capacity: 32GiB # [GC]
  hbm_bandwidth: 900GB/s # [GC]
  kind: systolic
  matrix_units: 4 # [JX]
  array_side: 128
  sparse_cores: 2
  block: 8MB # assumed
  compute_efficiency: 88% # assumed
  attention_efficiency: 75% # assumed
  training_efficiency: 90% # assumed
  hbm_efficiency: 88% # assumed
  decode_efficiency: 60% # assumed
  kernel_latency: 2us # assumed
link:
  bandwidth: 82GB/s # [P2]
  efficiency: 87% # assumed: the mean of v5e, v5p and v7x
  latency: 1us # [SB]
node:
  chips: 8 # [P2]
pcie:
  bandwidth: 16GB/s # [SB]
nic:
  count: 1
  bandwidth: 200Gb/s # assumed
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
  chip_hour: 2.00 # [SK]
  spot_chip_hour: 0.56 # the middle of the US zones in skypilot-catalog
  purchase: 7000 # assumed: it has no list price
power:
  chip_idle: 123W # Jouppi et al., arXiv:2304.01433
  chip_busy: 262W # the most measured there
  host_idle: 52W # assumed for every preset: 20% of a busy chip
  host_busy: 105W # assumed for every preset: 40%
  network_idle: 10W # assumed: four fifths of busy
  network_busy: 13W # assumed: 5% of a busy chip, for optics and NICs
failures:
  mtbf: 50700h # assumed: as H100, since published rates count different things
assumed: [cost.purchase, power.host_idle, power.host_busy, power.network_idle, power.network_busy,
  failures.mtbf]
