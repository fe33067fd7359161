# NVIDIA DGX B200 nodes in a SuperPOD.
# Peaks are dense and bandwidths are one way. "Fitted" is to measurements/collectives.csv.
# [ML] Stas Bekman, ml-engineering, compute/accelerator and network. [NV] NVIDIA's product pages.
# [SG] "How to Scale Your Model", gpus.md. [NC] NCCL 2.30, src/graph.
# What is not given here is assumed to be as in h100.yaml.
version: 1
base: h100
name: b200
description: NVIDIA B200, 8 to a node on NVSwitch, 400 Gb/s InfiniBand each
chip: # [ML]
  flops:
    fp32: 80TFLOP/s
    tf32: 1125TFLOP/s
    bf16: 2250TFLOP/s
    fp16: 2250TFLOP/s
    fp8: 4500TFLOP/s
    int8: 4500TFLOP/s
    fp4: 9000TFLOP/s
  hbm_capacity: 180GiB
  hbm_bandwidth: 8000GB/s
  matrix_units: 148 # the maker's architecture guide
  block: 9MB # 60 KB a multiprocessor, fitted for all GPUs
  compute_efficiency: 77.6% # fitted to measurements/matmul.csv
  attention_efficiency: 70% # assumed
  training_efficiency: 76.3% # fitted to measurements/training.csv
  hbm_efficiency: 69.2% # fitted to measurements/matmul.csv
  vector_efficiency: 92.5% # fitted to measurements/training.csv
  decode_efficiency: 83.4% # fitted
  kernel_latency: 2.07us # fitted to measurements/matmul.csv
link:
  bandwidth: 50GB/s # [ML]
  efficiency: 76.5% # fitted; NCCL plans with 80% [NC]
node:
  links: [9, 9] # [SG]
collectives:
  launch: 8.55us # fitted
  step: 0.83us # fitted
nccl:
  fill: 32.9us # fitted
  nvls_efficiency: 77% # fitted
  nvls_latency: 101us # fitted
  network_efficiency: 98% # four nodes reach 382 of 400 GB/s [ML]
cost:
  chip_hour: 14.24 # AWS p6-b200.48xlarge: 113.93 for 8
  committed_chip_hour: 9.97 # assumed: 30% off, as TPUs are
  committed_3y_chip_hour: 6.41 # assumed: 55% off, as TPUs are
  spot_chip_hour: 4.27 # assumed: 70% off, as H100 is
  purchase: 62000 # assumed
power:
  chip_idle: 200W # assumed: a fifth of its TDP
  chip_busy: 820W # assumed: 82% of its 1000 W TDP, as A100 draws
  host_idle: 164W # assumed for every preset: 20% of a busy chip
  host_busy: 328W # assumed for every preset: 40%
  network_idle: 131W # assumed: four fifths of busy
  network_busy: 164W # assumed: 20% of a busy chip, for NVSwitches, NICs and a fat tree
assumed: [cost.committed_chip_hour, cost.committed_3y_chip_hour, cost.spot_chip_hour, cost.purchase,
  power.chip_idle, power.chip_busy, power.host_idle, power.host_busy, power.network_idle,
  power.network_busy, failures.mtbf]
