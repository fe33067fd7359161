# [P1] Jouppi et al., arXiv:1704.04760
version: 1
name: tpu-v1
description: Google TPU v1, a single inference chip
fabric: mesh
size: 1
max_chips: 1 # it has no chip-to-chip links [P1]
chip:
  flops:
    int8: 92TOP/s # [P1]
  hbm_capacity: 8GiB # DDR3 [P1]
  hbm_bandwidth: 34GB/s # [P1]
  kind: systolic
  matrix_units: 1
  array_side: 256
  activation_buffer: 24MiB # the Unified Buffer
  compute_efficiency: 94% # CNN0 of the paper reached 86 of 92 TOP/s
  hbm_efficiency: 90% # MLP0 reached 12.3 of the 13.6 TOP/s that its weights allow
node:
  chips: 4 # [P1]
pcie:
  bandwidth: 16GB/s # Gen3 x16 [P1]
nic:
  count: 0
cost: # never for rent
  purchase: 1000 # assumed: it has no list price
power:
  chip_idle: 28W # Jouppi et al., arXiv:1704.04760
  chip_busy: 40W # the same
  host_idle: 8W # assumed for every preset: 20% of a busy chip
  host_busy: 16W # assumed for every preset: 40%
  network_idle: 2W # assumed: four fifths of busy
  network_busy: 2W # assumed: 5% of a busy chip, for optics and NICs
failures:
  mtbf: 50700h # assumed: as H100, since published rates count different things
assumed: [cost.purchase, power.host_idle, power.host_busy, power.network_idle, power.network_busy,
  failures.mtbf]
