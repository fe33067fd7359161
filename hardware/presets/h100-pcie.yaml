# A server of eight H100 PCIe cards without bridges. Its layout and NICs are assumed.
# Peaks are dense and bandwidths are one way. "Fitted" is to measurements/collectives.csv.
# [ML] Stas Bekman, ml-engineering, compute/accelerator and network. [NV] NVIDIA's product pages.
# What is not given here is assumed to be as in h100.yaml.
version: 1
base: h100
name: h100-pcie
description: NVIDIA H100 PCIe, 8 to a node with no NVLink
chip: # [ML]
  flops:
    fp32: 51TFLOP/s
    tf32: 378TFLOP/s
    bf16: 756TFLOP/s
    fp16: 756TFLOP/s
    fp8: 1513TFLOP/s
    int8: 1513TFLOP/s
  hbm_bandwidth: 2000GB/s
  matrix_units: 114 # the maker's architecture guide
  block: 7MB # 60 KB a multiprocessor, fitted for all GPUs
  compute_efficiency: 66% # assumed: held back by its power limit
  attention_efficiency: 62% # assumed
  decode_efficiency: 86% # assumed
node:
  wiring: pcie
pcie:
  switches: [1]
  cpu_efficiency: 40.5% # fitted to the rows of h100-nvl, which inherits it
  socket_bandwidth: 22GB/s # what NCCL 2.30 plans with on Sapphire Rapids (src/graph/topo.h)
nic:
  count: 2
nccl:
  nvls_efficiency: 0 # it has no NVSwitch
cost:
  chip_hour: 5.5 # assumed: four fifths of the SXM part
  committed_chip_hour: 3.85 # assumed: 30% off, as TPUs are
  committed_3y_chip_hour: 2.48 # assumed: 55% off, as TPUs are
  spot_chip_hour: 1.65 # assumed: 70% off, as H100 is
  purchase: 30000 # assumed
power:
  chip_idle: 70W # assumed: a fifth of its TDP
  chip_busy: 287W # assumed: 82% of its 350 W TDP, as A100 draws
  host_idle: 57W # assumed for every preset: 20% of a busy chip
  host_busy: 115W # assumed for every preset: 40%
  network_idle: 23W # assumed: four fifths of busy
  network_busy: 29W # assumed: 10% of a busy chip, for NICs and a fat tree
assumed: [cost.chip_hour, cost.committed_chip_hour, cost.committed_3y_chip_hour,
  cost.spot_chip_hour, cost.purchase, power.chip_idle, power.chip_busy, power.host_idle,
  power.host_busy, power.network_idle, power.network_busy, failures.mtbf]
