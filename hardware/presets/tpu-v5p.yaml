# [GC] Google Cloud TPU documentation, docs.cloud.google.com/tpu/docs/
# [PR] Google Cloud TPU pricing, October 2026, on demand in US regions
# [SB] Austin et al., How to Scale Your Model (github.com/jax-ml/scaling-book)
# [JX] JAX, jax/_src/tpu_info.py
# [XPK] github.com/AI-Hypercomputer/xpk, system_characteristics.py
# [MT] MaxText, accelerator_to_spec_map.py
version: 1
name: tpu-v5p
description: Google TPU v5p, 3D torus of optically switched cubes
fabric: torus
size: 2x2x1
max_chips: 8960 # one pod [GC]
slice:
  axes: 3
  shapes: [2x2x1, 2x2x2, 2x2x4, 2x4x4] # [XPK]
  cube_side: 4 # only slices of whole cubes wrap [MT] [SB]
  twists: true # [GC]
  names: [v5p]
  cores_per_chip: 2 # [XPK]
chip:
  flops:
    bf16: 459TFLOP/s # [GC]
    fp8: 459TFLOP/s # [GC]
    int8: 918TOP/s # [JX]
  hbm_capacity: 95GiB # usable, of 96 [GC]
  hbm_bandwidth: 2765GB/s # [GC]
  kind: systolic
  matrix_units: 8 # [JX]
  array_side: 128
  sparse_cores: 4
  block: 32MB # assumed
  compute_efficiency: 92% # assumed
  attention_efficiency: 80% # assumed
  training_efficiency: 88.8% # fitted to measurements/training.csv
  hbm_efficiency: 85% # assumed
  decode_efficiency: 40% # assumed
  kernel_latency: 1.5us # assumed
link:
  bandwidth: 100GB/s # 1200 GB/s per chip both ways, over 2 and over 6 links [GC]
  efficiency: 86.5% # assumed from one source
  latency: 1us # [SB]
node:
  chips: 4 # [GC]
pcie:
  bandwidth: 16GB/s # [SB]
nic:
  count: 1
  bandwidth: 200Gb/s # [GC]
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
  chip_hour: 4.20 # [PR]
  committed_chip_hour: 2.94 # [PR]
  committed_3y_chip_hour: 1.89 # [PR]
  spot_chip_hour: 1.98 # the middle of the US zones in skypilot-catalog
  purchase: 20000 # assumed: it has no list price
power:
  chip_idle: 175W # assumed: v4's share of busy
  chip_busy: 390W # assumed: v4 scaled by an unconfirmed fleet mean of 331 W
  host_idle: 78W # assumed for every preset: 20% of a busy chip
  host_busy: 156W # assumed for every preset: 40%
  network_idle: 16W # assumed: four fifths of busy
  network_busy: 20W # assumed: 5% of a busy chip, for optics and NICs
failures:
  mtbf: 50700h # assumed: as H100, since published rates count different things
assumed: [cost.purchase, power.chip_idle, power.chip_busy, power.host_idle, power.host_busy,
  power.network_idle, power.network_busy, failures.mtbf]
