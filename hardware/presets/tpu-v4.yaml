# [GC] Google Cloud TPU documentation, docs.cloud.google.com/tpu/docs/
# [PR] Google Cloud TPU pricing, October 2026, on demand in US regions
# [SB] Austin et al., How to Scale Your Model (github.com/jax-ml/scaling-book)
# [JX] JAX, jax/_src/tpu_info.py
# [XPK] github.com/AI-Hypercomputer/xpk, system_characteristics.py
# [MT] MaxText, accelerator_to_spec_map.py
# [P4] Jouppi et al., arXiv:2304.01433
version: 1
name: tpu-v4
description: Google TPU v4, 3D torus of optically switched cubes
fabric: torus
size: 2x2x1
max_chips: 4096 # one pod [GC]
slice:
  axes: 3
  shapes: [2x2x1, 2x2x2, 2x2x4, 2x4x4] # [XPK]
  cube_side: 4 # only slices of whole cubes wrap [MT] [SB]
  twists: true # [GC]
  names: [v4]
  cores_per_chip: 2 # [XPK]
chip:
  flops:
    bf16: 275TFLOP/s # [GC]
    int8: 275TOP/s # [JX]
  hbm_capacity: 32GiB # [GC]
  hbm_bandwidth: 1200GB/s # [GC]
  kind: systolic
  matrix_units: 8 # [JX]
  array_side: 128
  sparse_cores: 4
  block: 16MB # assumed
  compute_efficiency: 92% # assumed
  attention_efficiency: 80% # assumed
  training_efficiency: 88.8% # fitted to measurements/training.csv
  hbm_efficiency: 82% # assumed
  decode_efficiency: 55% # assumed
  kernel_latency: 1.5us # assumed
link:
  bandwidth: 50GB/s # [P4]
  efficiency: 87% # assumed: the mean of v5e, v5p and v7x
  latency: 1us # [SB]
node:
  chips: 4 # [GC]
pcie:
  bandwidth: 16GB/s # [SB]
nic:
  count: 1
  bandwidth: 200Gb/s # [SB]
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
  chip_hour: 3.22 # [PR]
  committed_chip_hour: 2.03 # [PR]
  committed_3y_chip_hour: 1.45 # [PR]
  spot_chip_hour: 0.92 # skypilot-catalog
  purchase: 15000 # assumed: it has no list price
power:
  chip_idle: 90W # [P4]
  chip_busy: 200W # 197 to 206 W on MLPerf training [P4]
  host_idle: 40W # assumed for every preset: 20% of a busy chip
  host_busy: 80W # assumed for every preset: 40%
  network_idle: 8W # assumed: four fifths of busy
  network_busy: 10W # assumed: 5% of a busy chip, for optics and NICs
failures:
  mtbf: 50700h # assumed: as H100, since published rates count different things
assumed: [cost.purchase, power.host_idle, power.host_busy, power.network_idle, power.network_busy,
  failures.mtbf]
