# NVIDIA DGX A100 with the 40 GB part. Figures are from NVIDIA's product page.
# What is not given here is assumed to be as in a100.yaml.
version: 1
base: a100
name: a100-40gb
description: NVIDIA A100 SXM 40 GB, 8 to a node on NVSwitch, 200 Gb/s InfiniBand each
chip:
  hbm_capacity: 40GiB
  hbm_bandwidth: 1555GB/s
  training_efficiency: 94.9% # fitted to measurements/training.csv
  hbm_efficiency: 85% # assumed
  decode_efficiency: 85% # assumed
cost:
  chip_hour: 2.74 # AWS p4d.24xlarge: 21.96 for 8
  committed_chip_hour: 1.92 # assumed: 30% off, as TPUs are
  committed_3y_chip_hour: 1.23 # assumed: 55% off, as TPUs are
  spot_chip_hour: 0.82 # assumed: 70% off, as H100 is
  purchase: 18000 # assumed
assumed: [cost.committed_chip_hour, cost.committed_3y_chip_hour, cost.spot_chip_hour, cost.purchase,
  power.chip_idle, power.host_idle, power.host_busy, power.network_idle, power.network_busy,
  failures.mtbf]
