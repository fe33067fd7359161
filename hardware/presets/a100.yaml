# NVIDIA DGX A100 nodes in a SuperPOD.
# Peaks are dense and bandwidths are one way. "Fitted" is to measurements/collectives.csv.
# [ML] Stas Bekman, ml-engineering, compute/accelerator and network. [NV] NVIDIA's product pages.
# [SG] "How to Scale Your Model", gpus.md. [NC] NCCL 2.30, src/graph.
version: 1
name: a100
description: NVIDIA A100 SXM 80 GB, 8 to a node on NVSwitch, 200 Gb/s InfiniBand each
fabric: cluster
size: 8
chip: # [ML]
  flops:
    fp32: 19.5TFLOP/s
    tf32: 156TFLOP/s
    bf16: 312TFLOP/s
    fp16: 312TFLOP/s
    int8: 624TFLOP/s
  hbm_capacity: 80GiB
  hbm_bandwidth: 2039GB/s
  kind: gpu
  matrix_units: 108 # the maker's architecture guide
  block: 6MB # 60 KB a multiprocessor, fitted for all GPUs
  compute_efficiency: 84.8% # fitted to measurements/matmul.csv
  attention_efficiency: 80% # assumed
  training_efficiency: 94.9% # fitted to measurements/training.csv
  hbm_efficiency: 78% # assumed from one source
  decode_efficiency: 90.2% # fitted to measurements/serving.csv
  kernel_latency: 3.6us # assumed from one source
link:
  kind: nvlink
  bandwidth: 25GB/s # [ML]
  efficiency: 78.9% # fitted; NCCL plans with 80% [NC]
  latency: 0.25us # assumed; the rest of a step is in collectives.step
node:
  chips: 8
  wiring: switch
  links: [2, 2, 2, 2, 2, 2] # [SG]
pcie:
  bandwidth: 31.5GB/s # Gen4 x16
  efficiency: 80% # assumed
  latency: 0.3us # assumed
  unswitched_up_to: 4 # the four-GPU HGX board hangs straight on the CPU [NV]
  sockets: [4] # assumed
  cpu_efficiency: 59.5% # fitted
  socket_bandwidth: 16GB/s # what NCCL plans with on AMD hosts [NC]
  sized_for: 200Gb/s
nic:
  count: 8 # assumed from the DGX A100's design
  bandwidth: 200Gb/s
network:
  kind: infiniband
  switch_ports: 64 # assumed, so that units are the size of the H100's
collectives:
  library: nccl
  launch: 7.92us # fitted
  step: 0.69us # fitted
nccl: # fitted
  fill: 71.4us # fitted
  network_efficiency: 97% # assumed; read from one cluster
cost:
  chip_hour: 3.43 # AWS p4de.24xlarge: 27.45 for 8
  committed_chip_hour: 2.40 # assumed: 30% off, as TPUs are
  committed_3y_chip_hour: 1.54 # assumed: 55% off, as TPUs are
  spot_chip_hour: 1.03 # assumed: 70% off, as H100 is
  purchase: 22000 # assumed
power:
  chip_idle: 80W # assumed: a fifth of its TDP
  chip_busy: 327W # 273 to 380 W on MLPerf training (arXiv:2304.01433)
  host_idle: 65W # assumed for every preset: 20% of a busy chip
  host_busy: 131W # assumed for every preset: 40%
  network_idle: 52W # assumed: four fifths of busy
  network_busy: 65W # assumed: 20% of a busy chip, for NVSwitches, NICs and a fat tree
failures:
  mtbf: 50700h # assumed: as H100, since published rates count different things
assumed: [cost.committed_chip_hour, cost.committed_3y_chip_hour,
  cost.spot_chip_hour, cost.purchase, power.chip_idle, power.host_idle, power.host_busy,
  power.network_idle, power.network_busy, failures.mtbf]
