# NVIDIA DGX H200: the H100's silicon and network with more memory.
# [ML] Stas Bekman, ml-engineering, compute/accelerator.
# What is not given here is assumed to be as in h100.yaml.
version: 1
base: h100
name: h200
description: NVIDIA H200 SXM, 8 to a node on NVSwitch, 400 Gb/s InfiniBand each
chip: # [ML]
  hbm_capacity: 141GiB
  hbm_bandwidth: 4800GB/s
  hbm_efficiency: 84% # assumed
  decode_efficiency: 90.2% # fitted
cost:
  chip_hour: 7.91 # AWS p5en.48xlarge: 63.30 for 8
  committed_chip_hour: 5.54 # assumed: 30% off, as TPUs are
  committed_3y_chip_hour: 3.56 # assumed: 55% off, as TPUs are
  spot_chip_hour: 2.37 # assumed: 70% off, as H100 is
  purchase: 43000 # assumed
assumed: [cost.committed_chip_hour, cost.committed_3y_chip_hour, cost.spot_chip_hour, cost.purchase,
  power.chip_idle, power.chip_busy, power.host_idle, power.host_busy, power.network_idle,
  power.network_busy, failures.mtbf]
