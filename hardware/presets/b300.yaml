# NVIDIA HGX B300 nodes. Peaks are dense and bandwidths are one way.
# [ML] Stas Bekman, ml-engineering, compute/accelerator and network.
# [AC] NVIDIA, ai-dynamo/aiconfigurator, systems/b300_sxm.yaml. [IX] SemiAnalysis, InferenceX.
# What is not given here is assumed to be as in b200.yaml.
version: 1
base: b200
name: b300
description: NVIDIA B300, 8 to a node on NVSwitch, 800 Gb/s InfiniBand each
chip: # [AC]
  flops:
    int8: 153.5TFLOP/s
    fp4: 14000TFLOP/s
  hbm_capacity: 288GB
  hbm_bandwidth: 7750GB/s
pcie:
  bandwidth: 126GB/s # Gen6 x16
  sized_for: 800Gb/s
nic:
  bandwidth: 800Gb/s # [IX]
cost:
  chip_hour: 15.00 # Oracle; AWS rents it only in reserved blocks, at 16.15
  committed_chip_hour: 10.50 # assumed: 30% off, as TPUs are
  committed_3y_chip_hour: 6.75 # assumed: 55% off, as TPUs are
  spot_chip_hour: 4.50 # assumed: 70% off, as H100 is
  purchase: 68000 # assumed
power:
  chip_idle: 220W # assumed: a fifth of its TDP
  chip_busy: 902W # assumed: 82% of its 1100 W TDP, as A100 draws
  host_idle: 180W # assumed for every preset: 20% of a busy chip
  host_busy: 361W # assumed for every preset: 40%
  network_idle: 144W # assumed: four fifths of busy
  network_busy: 180W # assumed: 20% of a busy chip, for NVSwitches, NICs and a fat tree
assumed: [cost.committed_chip_hour, cost.committed_3y_chip_hour, cost.spot_chip_hour, cost.purchase,
  power.chip_idle, power.chip_busy, power.host_idle, power.host_busy, power.network_idle,
  power.network_busy, failures.mtbf]
