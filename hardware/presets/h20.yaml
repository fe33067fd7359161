# NVIDIA HGX H20. Peaks are dense and bandwidths are one way.
# [IS] Alibaba, InferSim, hardware/gpu.py.
# What is not given here is assumed to be as in h100.yaml.
version: 1
base: h100
name: h20
description: NVIDIA H20, 8 to a node on NVSwitch, 400 Gb/s InfiniBand each
chip: # [IS]
  flops:
    fp32: 40TFLOP/s # assumed: the H100's, for 78 of its 132 multiprocessors
    tf32: 74TFLOP/s # assumed: half of bf16
    bf16: 148TFLOP/s
    fp16: 148TFLOP/s
    fp8: 296TFLOP/s
    int8: 296TFLOP/s
  hbm_capacity: 96GiB
  hbm_bandwidth: 4096GB/s
  matrix_units: 78
  block: 5MB # 60 KB a multiprocessor, fitted for all GPUs
  compute_efficiency: 93% # assumed: neither power nor memory holds its slow units back
  training_efficiency: 100% # assumed, likewise
cost:
  chip_hour: 0.98 # CNY 6.98 at one Chinese cloud, at an assumed 7.1 to the dollar
  committed_chip_hour: 0.69 # assumed: 30% off, as TPUs are
  committed_3y_chip_hour: 0.44 # assumed: 55% off, as TPUs are
  spot_chip_hour: 0.29 # assumed: 70% off, as H100 is
  purchase: 18000 # assumed
power:
  chip_idle: 80W # assumed: a fifth of its TDP
  chip_busy: 328W # assumed: 82% of its 400 W TDP, as A100 draws
  host_idle: 66W # assumed for every preset: 20% of a busy chip
  host_busy: 131W # assumed for every preset: 40%
  network_idle: 53W # assumed: four fifths of busy
  network_busy: 66W # assumed: 20% of a busy chip, for NVSwitches, NICs and a fat tree
assumed: [cost.chip_hour, cost.committed_chip_hour, cost.committed_3y_chip_hour,
  cost.spot_chip_hour, cost.purchase, power.chip_idle, power.chip_busy, power.host_idle,
  power.host_busy, power.network_idle, power.network_busy, failures.mtbf]
