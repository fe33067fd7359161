# AMD Instinct MI325X platforms: the MI300X's silicon and links with more memory.
# [ML] Stas Bekman, ml-engineering, compute/accelerator. [IX] SemiAnalysis, InferenceX.
# What is not given here is assumed to be as in mi300x.yaml.
version: 1
base: mi300x
name: mi325x
description: AMD MI325X, 8 to a node in a full mesh, 400 Gb/s each
chip: # [IX]
  hbm_capacity: 256GiB
  hbm_bandwidth: 6000GB/s
  compute_efficiency: 60% # from the best multiply found [ML]
cost:
  chip_hour: 6.90 # assumed: no list price is published; above MI300X as H200 is above H100
  committed_chip_hour: 4.83 # assumed: 30% off, as TPUs are
  committed_3y_chip_hour: 3.10 # assumed: 55% off, as TPUs are
  spot_chip_hour: 2.07 # assumed: 70% off, as H100 is
  purchase: 33000 # assumed
power:
  chip_idle: 200W # assumed: a fifth of its TDP
  chip_busy: 820W # assumed: 82% of its 1000 W TDP, as A100 draws
  host_idle: 164W # assumed for every preset: 20% of a busy chip
  host_busy: 328W # assumed for every preset: 40%
  network_idle: 66W # assumed: four fifths of busy
  network_busy: 82W # assumed: 10% of a busy chip, for NICs and a fat tree
assumed: [cost.chip_hour, cost.committed_chip_hour, cost.committed_3y_chip_hour,
  cost.spot_chip_hour, cost.purchase, power.chip_idle, power.chip_busy, power.host_idle,
  power.host_busy, power.network_idle, power.network_busy, failures.mtbf]
