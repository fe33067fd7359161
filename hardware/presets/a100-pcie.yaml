# A server of eight A100 PCIe cards without bridges. Its layout and NICs are assumed.
# What is not given here is assumed to be as in a100.yaml.
version: 1
base: a100
name: a100-pcie
description: NVIDIA A100 PCIe 80 GB, 8 to a node with no NVLink
chip:
  hbm_bandwidth: 1935GB/s # NVIDIA's product page; the peaks are the SXM part's
  compute_efficiency: 76% # assumed: held back by its power limit
  attention_efficiency: 72% # assumed
  decode_efficiency: 78% # assumed
node:
  wiring: pcie
pcie:
  switches: [1]
nic:
  count: 2
cost:
  chip_hour: 2.75 # assumed: four fifths of the SXM part
  committed_chip_hour: 1.92 # assumed: 30% off, as TPUs are
  committed_3y_chip_hour: 1.24 # assumed: 55% off, as TPUs are
  spot_chip_hour: 0.82 # assumed: 70% off, as H100 is
  purchase: 16000 # assumed
power:
  chip_idle: 60W # assumed: a fifth of its TDP
  chip_busy: 246W # assumed: 82% of its 300 W TDP, as A100 draws
  host_idle: 49W # assumed for every preset: 20% of a busy chip
  host_busy: 98W # assumed for every preset: 40%
  network_idle: 20W # assumed: four fifths of busy
  network_busy: 25W # assumed: 10% of a busy chip, for NICs and a fat tree
assumed: [cost.chip_hour, cost.committed_chip_hour, cost.committed_3y_chip_hour,
  cost.spot_chip_hour, cost.purchase, power.chip_idle, power.chip_busy, power.host_idle,
  power.host_busy, power.network_idle, power.network_busy, failures.mtbf]
