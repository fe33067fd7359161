# AMD Instinct MI355X platforms. Peaks are dense and bandwidths are one way.
# [ML] Stas Bekman, ml-engineering, compute/accelerator and network.
# [IX] SemiAnalysis, InferenceX. [PR] AMD-AGI/Primus, hardware_configs/mi355x.yaml.
# What is not given here is assumed to be as in mi300x.yaml.
version: 1
base: mi300x
name: mi355x
description: AMD MI355X, 8 to a node in a full mesh, 400 Gb/s each
chip: # [IX]
  flops:
    fp32: 157.3TFLOP/s # [ML]
    tf32: 1258TFLOP/s # assumed: half of bf16
    bf16: 2516TFLOP/s
    fp16: 2516TFLOP/s
    fp8: 5033TFLOP/s
    int8: 5033TFLOP/s
    fp4: 10066TFLOP/s
  hbm_capacity: 288GiB
  hbm_bandwidth: 8000GB/s
  matrix_units: 256 # the maker's architecture guide
  block: 15MB # 60 KB a multiprocessor, fitted for all GPUs
  compute_efficiency: 63% # from the best matmul found [ML]
  attention_efficiency: 51% # assumed: the MI300X's share of that
link:
  bandwidth: 76.8GB/s # [PR]
cost:
  chip_hour: 8.60 # Oracle
  committed_chip_hour: 6.02 # assumed: 30% off, as TPUs are
  committed_3y_chip_hour: 3.87 # assumed: 55% off, as TPUs are
  spot_chip_hour: 2.58 # assumed: 70% off, as H100 is
  purchase: 45000 # assumed
power:
  chip_idle: 280W # assumed: a fifth of its TDP
  chip_busy: 1148W # assumed: 82% of its 1400 W TDP, as A100 draws
  host_idle: 230W # assumed for every preset: 20% of a busy chip
  host_busy: 459W # assumed for every preset: 40%
  network_idle: 92W # assumed: four fifths of busy
  network_busy: 115W # assumed: 10% of a busy chip, for NICs and a fat tree
assumed: [cost.committed_chip_hour, cost.committed_3y_chip_hour, cost.spot_chip_hour, cost.purchase,
  power.chip_idle, power.chip_busy, power.host_idle, power.host_busy, power.network_idle,
  power.network_busy, failures.mtbf]
