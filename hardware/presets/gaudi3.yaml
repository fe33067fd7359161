# Intel Gaudi 3 boards. Peaks are dense and bandwidths are one way. HCCL is assumed to act as NCCL.
# [ML] Stas Bekman, ml-engineering, compute/accelerator and network.
# [WP] Intel's Gaudi 3 white paper.
version: 1
name: gaudi3
description: Intel Gaudi 3, 8 to a node in a full mesh of RoCE, 3 x 200 Gb/s each
fabric: cluster
size: 8
chip: # [ML]
  flops:
    bf16: 1677TFLOP/s # 1835 in [WP]
    fp8: 1677TFLOP/s
  hbm_capacity: 128GiB
  hbm_bandwidth: 3700GB/s
  kind: systolic
  matrix_units: 8 # [WP]
  array_side: 256
  block: 16MB # assumed
  compute_efficiency: 75% # from the best matmul found [ML]
  attention_efficiency: 55% # assumed
  training_efficiency: 85% # assumed
  hbm_efficiency: 80% # assumed
  decode_efficiency: 60% # assumed
  kernel_latency: 4us # assumed
link:
  kind: roce
  bandwidth: 25GB/s # [ML]
  efficiency: 90% # assumed
  latency: 1us # assumed
node:
  chips: 8
  wiring: mesh
  links: [3] # [ML]
pcie: # the NICs are on the chip, so this is made wide enough never to bind
  bandwidth: 100GB/s
  latency: 0.1us
  sized_for: 200Gb/s
nic: # [ML]
  count: 24
  bandwidth: 200Gb/s
network:
  kind: roce
collectives: # assumed as on the MI300X
  library: nccl
  launch: 7us
  step: 0.3us
nccl:
  fill: 30us
  network_efficiency: 95%
cost: # no rent was found
  purchase: 23000 # assumed: 125,000 for a board of 8 (Intel, 2024), and half again for the rest
power:
  chip_idle: 180W # assumed: a fifth of its TDP
  chip_busy: 738W # assumed: 82% of its 900 W TDP, as A100 draws
  host_idle: 148W # assumed for every preset: 20% of a busy chip
  host_busy: 295W # assumed for every preset: 40%
  network_idle: 59W # assumed: four fifths of busy
  network_busy: 74W # assumed: 10% of a busy chip, for switches and optics
failures:
  mtbf: 50700h # assumed: as H100, since published rates count different things
assumed: [cost.purchase, power.chip_idle, power.chip_busy, power.host_idle, power.host_busy,
  power.network_idle, power.network_busy, failures.mtbf]
