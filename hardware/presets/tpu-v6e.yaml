# [GC] Google Cloud TPU documentation, docs.cloud.google.com/tpu/docs/
# [PR] Google Cloud TPU pricing, October 2026, on demand in US regions
# [SB] Austin et al., How to Scale Your Model (github.com/jax-ml/scaling-book)
# [JX] JAX, jax/_src/tpu_info.py
# [XPK] github.com/AI-Hypercomputer/xpk, system_characteristics.py
# [MT] MaxText, accelerator_to_spec_map.py
# [ML] Bekman, github.com/stas00/ml-engineering
version: 1
name: tpu-v6e
description: Google TPU v6e (Trillium), 2D torus
fabric: torus
size: 2x4
max_chips: 256 # one pod [GC]
slice:
  axes: 2
  shapes: [2x2, 2x4, 4x4, 4x8, 8x8, 8x16, 16x16] # [MT]
  wrap_length: 16 # [MT] [SB]
  twists: false
  names: [v6e]
  cores_per_chip: 1 # [XPK]
chip:
  flops:
    bf16: 918TFLOP/s # [GC]
    fp8: 918TFLOP/s # [GC]
    int8: 1836TOP/s # [ML]
  hbm_capacity: 32GiB # [GC]
  hbm_bandwidth: 1638GB/s # [GC]
  kind: systolic
  matrix_units: 2 # [JX]
  array_side: 256
  sparse_cores: 2
  block: 16MB # assumed
  compute_efficiency: 92% # assumed from one source
  attention_efficiency: 80% # assumed
  training_efficiency: 75.2% # fitted to measurements/training.csv
  hbm_efficiency: 88% # assumed
  decode_efficiency: 42.6% # fitted
  kernel_latency: 1.5us # assumed
link:
  bandwidth: 100GB/s # 800 GB/s per chip both ways, over 2 and over 4 links [GC]
  efficiency: 87% # assumed: the mean of v5e, v5p and v7x
  latency: 1us # [SB]
node:
  chips: 8 # [GC]
pcie:
  bandwidth: 32GB/s # [SB]
nic:
  count: 4
  bandwidth: 200Gb/s # 800 Gb/s a host [GC]
  efficiency: 90% # assumed
  latency: 5us # assumed: none is published
network:
  latency: 5us # assumed
collectives:
  library: xla
  launch: 3.75us # assumed, as on v5e and v5p
  step: 0.25us # assumed, as on v5e and v5p
  reduce_traffic: 3 # assumed: two operands read, their sum written
  add_bandwidth: 183GB/s # assumed from one source
cost:
  chip_hour: 2.70 # [PR]
  committed_chip_hour: 1.89 # [PR]
  committed_3y_chip_hour: 1.22 # [PR]
  spot_chip_hour: 1.27 # the middle of the US zones in skypilot-catalog
  purchase: 13000 # assumed: it has no list price
power:
  chip_idle: 81W # assumed: v4's share of busy
  chip_busy: 180W # assumed: v4 scaled by an unconfirmed fleet mean of 153 W
  host_idle: 36W # assumed for every preset: 20% of a busy chip
  host_busy: 72W # assumed for every preset: 40%
  network_idle: 7W # assumed: four fifths of busy
  network_busy: 9W # assumed: 5% of a busy chip, for optics and NICs
failures:
  mtbf: 50700h # assumed: as H100, since published rates count different things
assumed: [cost.purchase, power.chip_idle, power.chip_busy, power.host_idle, power.host_busy,
  power.network_idle, power.network_busy, failures.mtbf]
