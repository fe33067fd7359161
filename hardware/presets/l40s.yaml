# A server of eight L40S cards. Its layout and NICs are assumed, and its PCIe Gen4 and NCCL
# constants are the A100 PCIe's. Peaks are dense and bandwidths are one way.
# [ML] Stas Bekman, ml-engineering, compute/accelerator.
# What is not given here is assumed to be as in a100-pcie.yaml.
version: 1
base: a100-pcie
name: l40s
description: NVIDIA L40S, 8 to a node with no NVLink
chip: # [ML]
  flops:
    fp32: 91.6TFLOP/s
    tf32: 183TFLOP/s
    bf16: 362TFLOP/s
    fp16: 362TFLOP/s
    fp8: 733TFLOP/s
    int8: 733TFLOP/s
  hbm_capacity: 48GiB
  hbm_bandwidth: 864GB/s
  matrix_units: 142 # the maker's architecture guide
  block: 9MB # 60 KB a multiprocessor, fitted for all GPUs
  compute_efficiency: 64% # assumed: held back by its power limit
  attention_efficiency: 60% # assumed
  training_efficiency: 90% # assumed
  hbm_efficiency: 82% # assumed
  decode_efficiency: 82% # assumed
  kernel_latency: 3us # assumed
cost:
  chip_hour: 3.77 # AWS g6e.48xlarge: 30.13 for 8
  committed_chip_hour: 2.64 # assumed: 30% off, as TPUs are
  committed_3y_chip_hour: 1.70 # assumed: 55% off, as TPUs are
  spot_chip_hour: 1.13 # assumed: 70% off, as H100 is
  purchase: 12000 # assumed
power:
  chip_idle: 70W # assumed: a fifth of its TDP
  chip_busy: 287W # assumed: 82% of its 350 W TDP, as A100 draws
  host_idle: 57W # assumed for every preset: 20% of a busy chip
  host_busy: 115W # assumed for every preset: 40%
  network_idle: 23W # assumed: four fifths of busy
  network_busy: 29W # assumed: 10% of a busy chip, for NICs and a fat tree
assumed: [cost.committed_chip_hour, cost.committed_3y_chip_hour, cost.spot_chip_hour, cost.purchase,
  power.chip_idle, power.chip_busy, power.host_idle, power.host_busy, power.network_idle,
  power.network_busy, failures.mtbf]
