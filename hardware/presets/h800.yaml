# NVIDIA HGX H800: the H100's silicon with 8 of its 18 NVLinks.
# [AC] NVIDIA, ai-dynamo/aiconfigurator, pull request 968.
# What is not given here is assumed to be as in h100.yaml.
version: 1
base: h100
name: h800
description: NVIDIA H800 SXM, 8 to a node on NVSwitch at 200 GB/s, 400 Gb/s InfiniBand each
node:
  links: [2, 2, 2, 2] # 200 GB/s in all [AC]; dealt evenly over the switches, as assumed
cost:
  chip_hour: 1.25 # CNY 8.88 at one Chinese cloud, at an assumed 7.1 to the dollar
  committed_chip_hour: 0.88 # assumed: 30% off, as TPUs are
  committed_3y_chip_hour: 0.56 # assumed: 55% off, as TPUs are
  spot_chip_hour: 0.38 # assumed: 70% off, as H100 is
  purchase: 40000 # assumed
assumed: [cost.chip_hour, cost.committed_chip_hour, cost.committed_3y_chip_hour,
  cost.spot_chip_hour, cost.purchase, power.chip_idle, power.chip_busy, power.host_idle,
  power.host_busy, power.network_idle, power.network_busy, failures.mtbf]
