# NVIDIA DGX-1 with V100 32 GB. No collective timings of it are fitted: NCCL's constants are the
# A100's. Peaks are dense and bandwidths are one way. [NV] NVIDIA's product pages and DGX-1 guide.
# [SG] "How to Scale Your Model", gpus.md. [NC] NCCL 2.30, src/graph.
version: 1
name: dgx1-v100
description: NVIDIA V100 SXM2, 8 to a node in a hybrid cube mesh, four 100 Gb/s NICs
fabric: cluster
size: 8
chip: # [SG] [NV]
  flops:
    fp32: 15.7TFLOP/s
    fp16: 125TFLOP/s
  hbm_capacity: 32GiB
  hbm_bandwidth: 900GB/s
  kind: gpu
  matrix_units: 80 # the maker's architecture guide
  block: 5MB # 60 KB a multiprocessor, fitted for all GPUs
  compute_efficiency: 78% # assumed
  attention_efficiency: 50% # assumed
  training_efficiency: 90% # assumed
  hbm_efficiency: 85% # assumed
  decode_efficiency: 85% # assumed
  kernel_latency: 4.5us # assumed
link:
  kind: nvlink
  bandwidth: 25GB/s # [NV]
  efficiency: 86% # assumed; NCCL plans with 80% [NC]
  latency: 0.5us # assumed
node:
  chips: 8
  wiring: matrix
  links: # as nvidia-smi topo -m prints it [NV]
    - [0, 1, 1, 2, 2, 0, 0, 0]
    - [1, 0, 2, 1, 0, 2, 0, 0]
    - [1, 2, 0, 2, 0, 0, 1, 0]
    - [2, 1, 2, 0, 0, 0, 0, 1]
    - [2, 0, 0, 0, 0, 1, 1, 2]
    - [0, 2, 0, 0, 1, 0, 2, 1]
    - [0, 0, 1, 0, 1, 2, 0, 2]
    - [0, 0, 0, 1, 2, 1, 2, 0]
pcie:
  bandwidth: 16GB/s # Gen3 x16
  efficiency: 75% # NCCL plans with 12 GB/s [NC]
  latency: 0.3us # assumed
  switches: [2] # two GPUs and a NIC on each [NV]
  sockets: [4]
  cpu_efficiency: 59.5% # assumed as on the A100
  socket_bandwidth: 6GB/s # what NCCL plans with over QPI [NC]
  sized_for: 100Gb/s
nic:
  count: 4 # [NV]
  bandwidth: 100Gb/s
network:
  kind: infiniband
  switch_ports: 36 # EDR InfiniBand [NV]
collectives:
  library: nccl
  launch: 8.5us
  step: 0.6us
nccl:
  fill: 55us
cost:
  chip_hour: 3.90 # AWS p3dn.24xlarge: 31.21 for 8 of 32 GB
  committed_chip_hour: 2.73 # assumed: 30% off, as TPUs are
  committed_3y_chip_hour: 1.76 # assumed: 55% off, as TPUs are
  spot_chip_hour: 1.17 # assumed: 70% off, as H100 is
  purchase: 15000 # assumed
power:
  chip_idle: 60W # assumed: a fifth of its TDP
  chip_busy: 246W # assumed: 82% of its 300 W TDP, as A100 draws
  host_idle: 49W # assumed for every preset: 20% of a busy chip
  host_busy: 98W # assumed for every preset: 40%
  network_idle: 20W # assumed: four fifths of busy
  network_busy: 25W # assumed: 10% of a busy chip, for NICs and a fat tree
failures:
  mtbf: 50700h # assumed: as H100, since published rates count different things
assumed: [cost.committed_chip_hour, cost.committed_3y_chip_hour, cost.spot_chip_hour, cost.purchase,
  power.chip_idle, power.chip_busy, power.host_idle, power.host_busy, power.network_idle,
  power.network_busy, failures.mtbf]
