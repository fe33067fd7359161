# NVIDIA DGX H100 nodes in a SuperPOD.
# Peaks are dense and bandwidths are one way. "Fitted" is to measurements/collectives.csv.
# [ML] Stas Bekman, ml-engineering, compute/accelerator and network. [NV] NVIDIA's product pages.
# [SG] "How to Scale Your Model", gpus.md. [NC] NCCL 2.30, src/graph.
version: 1
name: h100
description: NVIDIA H100 SXM, 8 to a node on NVSwitch, 400 Gb/s InfiniBand each
fabric: cluster
size: 8
chip: # [ML]
  flops:
    fp32: 67TFLOP/s
    tf32: 494.5TFLOP/s
    bf16: 989TFLOP/s
    fp16: 989TFLOP/s
    fp8: 1979TFLOP/s
    int8: 1979TFLOP/s
  hbm_capacity: 80GiB
  hbm_bandwidth: 3350GB/s
  kind: gpu
  matrix_units: 132 # the maker's architecture guide
  block: 8MB # 60 KB a multiprocessor, fitted for all GPUs
  compute_efficiency: 86.2% # fitted to measurements/matmul.csv
  attention_efficiency: 78% # assumed
  training_efficiency: 81.7% # fitted to measurements/training.csv
  hbm_efficiency: 86.1% # fitted to measurements/matmul.csv
  decode_efficiency: 90.2% # fitted to measurements/serving.csv
  kernel_latency: 2.73us # fitted to measurements/matmul.csv
link:
  kind: nvlink
  bandwidth: 25GB/s # [ML]
  efficiency: 81.3% # fitted; NCCL plans with 82% [NC]
  latency: 0.25us # assumed; the rest of a step is in collectives.step
node:
  chips: 8
  wiring: switch
  links: [5, 4, 4, 5] # [SG]
pcie:
  bandwidth: 63GB/s # Gen5 x16 [ML]
  efficiency: 80% # assumed
  latency: 0.3us # assumed
  sockets: [4] # assumed
  cpu_efficiency: 59.5% # assumed as on the A100
  sized_for: 400Gb/s
nic:
  count: 8 # [ML]
  bandwidth: 400Gb/s
network:
  kind: infiniband
  switch_ports: 64 # Quantum-2 [ML]
collectives:
  library: nccl
  launch: 5.51us # fitted
  step: 0.235us # fitted
nccl: # fitted
  fill: 27.3us # fitted
  nvls_efficiency: 84.7% # fitted
  nvls_tree_efficiency: 100% # fitted
  nvls_latency: 43.8us # fitted
  network_efficiency: 83.9% # fitted
cost:
  chip_hour: 6.88 # AWS p5.48xlarge: 55.04 for 8
  committed_chip_hour: 4.82 # assumed: 30% off, as TPUs are
  committed_3y_chip_hour: 3.10 # assumed: 55% off, as TPUs are
  spot_chip_hour: 2.05 # Google Cloud, the middle of its range (skypilot-catalog)
  purchase: 40000 # assumed
power:
  chip_idle: 140W # assumed: a fifth of its TDP
  chip_busy: 574W # assumed: 82% of its 700 W TDP, as A100 draws
  host_idle: 115W # assumed for every preset: 20% of a busy chip
  host_busy: 230W # assumed for every preset: 40%
  network_idle: 92W # assumed: four fifths of busy
  network_busy: 115W # assumed: 20% of a busy chip, for NVSwitches, NICs and a fat tree
failures:
  mtbf: 50700h # 419 stops in 54 days on 16,384 GPUs (Llama 3, arXiv:2407.21783)
assumed: [cost.committed_chip_hour, cost.committed_3y_chip_hour, cost.purchase, power.chip_idle,
  power.chip_busy, power.host_idle, power.host_busy, power.network_idle, power.network_busy]
