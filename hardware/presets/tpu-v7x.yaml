# [GC] Google Cloud TPU documentation, docs.cloud.google.com/tpu/docs/
# [PR] Google Cloud TPU pricing, October 2026, on demand in US regions
# [SB] Austin et al., How to Scale Your Model (github.com/jax-ml/scaling-book)
# [JX] JAX, jax/_src/tpu_info.py
# [XPK] github.com/AI-Hypercomputer/xpk, system_characteristics.py
# [MT] MaxText, accelerator_to_spec_map.py
version: 1
name: tpu-v7x
description: Google TPU7x (Ironwood), 3D torus of optically switched cubes
fabric: torus
size: 2x2x1
max_chips: 9216 # one pod [GC]
slice:
  axes: 3
  shapes: [2x2x1, 2x2x2, 2x2x4, 2x4x4] # [XPK]
  cube_side: 4 # only slices of whole cubes wrap [MT] [SB]
  twists: true # [GC]
  names: [tpu7x, v7x]
  cores_per_chip: 2 # [XPK]
  devices_per_chip: 2 # [JX]
chip:
  flops:
    bf16: 2307TFLOP/s # [GC]
    fp8: 4614TFLOP/s # [GC]
  hbm_capacity: 192GiB # [GC]
  hbm_bandwidth: 7380GB/s # [GC]
  kind: systolic
  matrix_units: 4 # [JX]
  array_side: 256
  sparse_cores: 4
  block: 34MB # assumed from one source
  compute_efficiency: 82% # assumed from one source
  attention_efficiency: 80% # assumed
  training_efficiency: 89.9% # fitted to measurements/training.csv
  hbm_efficiency: 85% # assumed
  vector_efficiency: 72.8% # fitted to measurements/training.csv
  decode_efficiency: 42.6% # fitted
  kernel_latency: 1.55us # assumed from one source
link:
  bandwidth: 100GB/s # 1200 GB/s per chip both ways, over 2 and over 6 links [GC]
  efficiency: 89.1% # fitted
  latency: 1us # [SB]
node:
  chips: 4 # [GC]
pcie:
  bandwidth: 32GB/s # assumed, as on v6e
nic:
  count: 2
  bandwidth: 200Gb/s # 400 Gb/s a host [GC]
  efficiency: 90% # assumed
  latency: 5us # assumed: none is published
network:
  latency: 5us # assumed
collectives:
  library: xla
  launch: 11.1us # fitted
  step: 0.25us # assumed, as on v5e and v5p
  reduce_traffic: 3 # assumed: two operands read, their sum written
cost:
  chip_hour: 12.00 # [PR]
  committed_chip_hour: 8.40 # [PR]
  committed_3y_chip_hour: 5.40 # [PR]
  purchase: 55000 # assumed: it has no list price
power:
  chip_idle: 310W # assumed: v4's share of busy
  chip_busy: 690W # assumed: gives the announced 1.1 kW a chip, all in
  host_idle: 138W # assumed for every preset: 20% of a busy chip
  host_busy: 276W # assumed for every preset: 40%
  network_idle: 28W # assumed: four fifths of busy
  network_busy: 34W # assumed: 5% of a busy chip, for optics and NICs
failures:
  mtbf: 50700h # assumed: as H100, since published rates count different things
assumed: [cost.purchase, power.chip_idle, power.chip_busy, power.host_idle, power.host_busy,
  power.network_idle, power.network_busy, failures.mtbf]
