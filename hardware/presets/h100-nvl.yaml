# A server of four bridged pairs of H100 NVL cards. Its layout and NICs are assumed.
# [NV] NVIDIA's product pages. Peaks are dense and bandwidths are one way.
# What is not given here is assumed to be as in h100-pcie.yaml.
version: 1
base: h100-pcie
name: h100-nvl
description: NVIDIA H100 NVL, 8 to a node in bridged pairs
chip: # [NV]
  flops:
    fp32: 60TFLOP/s
    tf32: 417.5TFLOP/s
    bf16: 835.5TFLOP/s
    fp16: 835.5TFLOP/s
    fp8: 1670TFLOP/s
    int8: 1670TFLOP/s
  hbm_capacity: 94GiB
  hbm_bandwidth: 3900GB/s
  matrix_units: 132 # the maker's architecture guide
  block: 8MB # 60 KB a multiprocessor, fitted for all GPUs
  hbm_efficiency: 84% # assumed
  decode_efficiency: 84% # assumed
node:
  wiring: matrix
  links: [[0, 12], [12, 0]] # 300 GB/s to the partner [NV]
cost:
  chip_hour: 6.88 # assumed as the SXM part
  committed_chip_hour: 4.82 # assumed: 30% off, as TPUs are
  committed_3y_chip_hour: 3.10 # assumed: 55% off, as TPUs are
  spot_chip_hour: 2.06 # assumed: 70% off, as H100 is
  purchase: 35000 # assumed
power:
  chip_idle: 80W # assumed: a fifth of its TDP
  chip_busy: 328W # assumed: 82% of its 400 W TDP, as A100 draws
  host_idle: 66W # assumed for every preset: 20% of a busy chip
  host_busy: 131W # assumed for every preset: 40%
  network_idle: 26W # assumed: four fifths of busy
  network_busy: 33W # assumed: 10% of a busy chip, for NICs and a fat tree
assumed: [cost.chip_hour, cost.committed_chip_hour, cost.committed_3y_chip_hour,
  cost.spot_chip_hour, cost.purchase, power.chip_idle, power.chip_busy, power.host_idle,
  power.host_busy, power.network_idle, power.network_busy, failures.mtbf]
