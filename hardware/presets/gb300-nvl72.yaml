# NVIDIA GB300 NVL72 racks. Peaks are dense and bandwidths are one way.
# [AC] NVIDIA, ai-dynamo/aiconfigurator, systems/gb300.yaml.
# What is not given here is assumed to be as in gb200-nvl72.yaml.
version: 1
base: gb200-nvl72
name: gb300-nvl72
description: NVIDIA GB300 NVL72, 72 to a rack on NVSwitch, 800 Gb/s InfiniBand each
chip: # [AC]
  flops:
    int8: 165TFLOP/s
    fp4: 15000TFLOP/s
  hbm_capacity: 284208MiB
  training_efficiency: 100% # fitted to measurements/training.csv
pcie:
  bandwidth: 126GB/s # Gen6 x16
  sized_for: 800Gb/s
nic:
  bandwidth: 800Gb/s # [AC]
cost:
  chip_hour: 18.00 # Oracle
  committed_chip_hour: 12.60 # assumed: 30% off, as TPUs are
  committed_3y_chip_hour: 8.10 # assumed: 55% off, as TPUs are
  spot_chip_hour: 5.40 # assumed: 70% off, as H100 is
  purchase: 62000 # assumed
power:
  chip_idle: 280W # assumed: a fifth of its TDP
  chip_busy: 1148W # assumed: 82% of its 1400 W TDP, as A100 draws
  host_idle: 230W # assumed for every preset: 20% of a busy chip
  host_busy: 459W # assumed for every preset: 40%
  network_idle: 184W # assumed: four fifths of busy
  network_busy: 230W # assumed: 20% of a busy chip, for NVSwitches, NICs and a fat tree
assumed: [cost.committed_chip_hour, cost.committed_3y_chip_hour, cost.spot_chip_hour, cost.purchase,
  power.chip_idle, power.chip_busy, power.host_idle, power.host_busy, power.network_idle,
  power.network_busy, failures.mtbf]
