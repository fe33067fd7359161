# [GC] Google Cloud TPU documentation, docs.cloud.google.com/tpu/docs/
# [PR] Google Cloud TPU pricing, October 2026, on demand in US regions
# [SB] Austin et al., How to Scale Your Model (github.com/jax-ml/scaling-book)
# [JX] JAX, jax/_src/tpu_info.py
# [XPK] github.com/AI-Hypercomputer/xpk, system_characteristics.py
# [MT] MaxText, accelerator_to_spec_map.py
version: 1
name: tpu-v5e
description: Google TPU v5e, 2D torus
fabric: torus
size: 2x4
max_chips: 256 # one pod [GC]
slice:
  axes: 2
  shapes: [2x2, 2x4, 4x4, 4x8, 8x8, 8x16, 16x16] # [MT]
  wrap_length: 16 # [MT] [SB]
  twists: false
  names: [v5e, v5litepod]
  cores_per_chip: 1 # [XPK]
chip:
  flops:
    bf16: 197TFLOP/s # [GC]
    int8: 394TOP/s # [JX]
  hbm_capacity: 16GiB # [GC]
  hbm_bandwidth: 819GB/s # [GC]
  kind: systolic
  matrix_units: 4 # [JX]
  array_side: 128
  sparse_cores: 0
  block: 16MB # assumed
  compute_efficiency: 92% # assumed
  attention_efficiency: 80% # assumed
  training_efficiency: 88.8% # fitted to measurements/training.csv
  hbm_efficiency: 88% # assumed
  decode_efficiency: 65% # assumed
  kernel_latency: 1.5us # assumed
link:
  bandwidth: 50GB/s # 400 GB/s per chip both ways, over 2 and over 4 links [GC]
  efficiency: 84.5% # assumed from one source
  latency: 1us # [SB]
node:
  chips: 8 # [GC]
pcie:
  bandwidth: 16GB/s # [SB]
nic:
  count: 2
  bandwidth: 100Gb/s # 200 Gb/s a host [GC]
  efficiency: 90% # assumed
  latency: 5us # assumed: none is published
network:
  latency: 5us # assumed
collectives:
  library: xla
  launch: 3.7us # fitted to measurements/collectives.csv
  step: 0.25us # fitted to measurements/collectives.csv
  reduce_traffic: 3 # assumed: two operands read, their sum written
cost:
  chip_hour: 1.20 # [PR]
  committed_chip_hour: 0.84 # [PR]
  committed_3y_chip_hour: 0.54 # [PR]
  spot_chip_hour: 0.41 # the middle of the US zones in skypilot-catalog
  purchase: 6000 # assumed: it has no list price
power:
  chip_idle: 35W # assumed: v4's share of busy
  chip_busy: 78W # assumed: v4 scaled by an unconfirmed fleet mean of 66 W
  host_idle: 16W # assumed for every preset: 20% of a busy chip
  host_busy: 31W # assumed for every preset: 40%
  network_idle: 3W # assumed: four fifths of busy
  network_busy: 4W # assumed: 5% of a busy chip, for optics and NICs
failures:
  mtbf: 50700h # assumed: as H100, since published rates count different things
assumed: [cost.purchase, power.chip_idle, power.chip_busy, power.host_idle, power.host_busy,
  power.network_idle, power.network_busy, failures.mtbf]
