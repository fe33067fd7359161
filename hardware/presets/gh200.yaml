# NVIDIA GH200 (96 GB) in nodes of four, as in CSCS's Alps. Bandwidths are one way.
# [ML] Stas Bekman, ml-engineering, compute/accelerator and network.
# [DS] De Sensi and others, arXiv:2408.14090.
# What is not given here is assumed to be as in h100.yaml. Alps itself is a dragonfly: for that,
# set network.topology.
version: 1
base: h100
name: gh200
description: NVIDIA GH200, 4 to a node in a full mesh, 200 Gb/s Slingshot each
size: 4
chip: # [ML]
  hbm_capacity: 96GiB
  hbm_bandwidth: 4000GB/s
node:
  chips: 4
  wiring: mesh
  links: [6] # [DS]
nic: # [DS]
  count: 4
  bandwidth: 200Gb/s
network:
  kind: slingshot
nccl:
  nvls_efficiency: 0 # it has no NVSwitch
cost:
  chip_hour: 1.49 # Lambda, 2025
  committed_chip_hour: 1.04 # assumed: 30% off, as TPUs are
  committed_3y_chip_hour: 0.67 # assumed: 55% off, as TPUs are
  spot_chip_hour: 0.45 # assumed: 70% off, as H100 is
  purchase: 42000 # assumed
power:
  chip_idle: 140W # assumed: a fifth of its TDP
  chip_busy: 574W # assumed: 82% of the H100's 700 W TDP, as A100 draws
  host_idle: 115W # assumed for every preset: 20% of a busy chip
  host_busy: 230W # assumed for every preset: 40%
  network_idle: 46W # assumed: four fifths of busy
  network_busy: 57W # assumed: 10% of a busy chip, for NICs and switches
assumed: [cost.committed_chip_hour, cost.committed_3y_chip_hour, cost.spot_chip_hour, cost.purchase,
  power.chip_idle, power.chip_busy, power.host_idle, power.host_busy, power.network_idle,
  power.network_busy, failures.mtbf]
