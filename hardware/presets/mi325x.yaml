# AMD Instinct MI325X: the MI300X's silicon with more memory.
# [ML] Stas Bekman, ml-engineering, compute/accelerator and network.
# [IX] SemiAnalysis, InferenceX.
# What is not given here is assumed to be as in mi300x.yaml.
version: 1
base: mi300x
name: mi325x
description: AMD MI325X, 8 to a node in a full mesh, 400 Gb/s each
chip: # [IX]
  flops:
    fp8: 2615TFLOP/s
    int8: 2615TFLOP/s
  hbm_capacity: 256GiB
  hbm_bandwidth: 6000GB/s
  compute_efficiency: 60% # from the best matmul found [ML]
cost:
  chip_hour: none # no list price was found
  committed_chip_hour: none
  committed_3y_chip_hour: 1.80 # an estimate [IX]
  spot_chip_hour: none
  purchase: 33000 # assumed
power:
  chip_idle: 200W # assumed: a fifth of its TDP
  chip_busy: 820W # assumed: 82% of its 1000 W TDP, as A100 draws
  host_idle: 164W # assumed for every preset: 20% of a busy chip
  host_busy: 328W # assumed for every preset: 40%
  network_idle: 66W # assumed: four fifths of busy
  network_busy: 82W # assumed: 10% of a busy chip, for NICs and a fat tree
assumed: [cost.committed_3y_chip_hour, cost.purchase, power.chip_idle, power.chip_busy,
  power.host_idle, power.host_busy, power.network_idle, power.network_busy, failures.mtbf]
