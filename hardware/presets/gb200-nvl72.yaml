# NVIDIA GB200 NVL72 racks. A "node" is one rack: 72 GPUs in one NVLink domain.
# Peaks are dense and bandwidths are one way. "Fitted" is to measurements/collectives.csv.
# [ML] Stas Bekman, ml-engineering, compute/accelerator and network. [NV] NVIDIA's product pages.
# [SG] "How to Scale Your Model", gpus.md.
# What is not given here is assumed to be as in b200.yaml.
version: 1
base: b200
name: gb200-nvl72
description: NVIDIA GB200 NVL72, 72 to a rack on NVSwitch, 400 Gb/s InfiniBand each
size: 72
chip: # [ML]
  flops:
    fp32: 80TFLOP/s
    tf32: 1250TFLOP/s
    bf16: 2500TFLOP/s
    fp16: 2500TFLOP/s
    fp8: 5000TFLOP/s
    int8: 5000TFLOP/s
    fp4: 10000TFLOP/s
  hbm_capacity: 186GiB
  matrix_units: 152 # assumed
  compute_efficiency: 76% # assumed from one source
  training_efficiency: 83.7% # fitted to measurements/training.csv
link:
  efficiency: 77.7% # fitted
node:
  chips: 72
  even_chips: 64 # assumed: how jobs of 128, 256 or 512 GPUs are usually placed
  links: [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1] # [SG]
pcie:
  sockets: [2] # two GPUs to a Grace CPU [ML]
nic:
  count: 72 # [ML]
network:
  rails: 4 # one for each GPU of a tray [NV]
nccl: # fitted
  nvls_efficiency: 78.3% # fitted
  nvls_tree_efficiency: 82%
cost:
  chip_hour: 16.00 # Oracle BM.GPU.GB200.4; AWS rents it only in reserved blocks, and Azure asks 27.04
  committed_chip_hour: 11.20 # assumed: 30% off, as TPUs are
  committed_3y_chip_hour: 7.20 # assumed: 55% off, as TPUs are
  spot_chip_hour: 4.80 # assumed: 70% off, as H100 is
  purchase: 55000 # assumed
power:
  chip_idle: 240W # assumed: a fifth of its TDP
  chip_busy: 984W # assumed: 82% of its 1200 W TDP, as A100 draws
  host_idle: 197W # assumed for every preset: 20% of a busy chip
  host_busy: 394W # assumed for every preset: 40%
  network_idle: 157W # assumed: four fifths of busy
  network_busy: 197W # assumed: 20% of a busy chip, for NVSwitches, NICs and a fat tree
failures:
  chips: 4 # one tray
assumed: [cost.committed_chip_hour, cost.committed_3y_chip_hour, cost.spot_chip_hour, cost.purchase,
  power.chip_idle, power.chip_busy, power.host_idle, power.host_busy, power.network_idle,
  power.network_busy, failures.mtbf]
