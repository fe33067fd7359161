# AMD Instinct MI300X platforms. RCCL is modelled as NCCL, from which it descends.
# Peaks are dense and bandwidths are one way. "Fitted" is to measurements/collectives.csv.
# [ML] Stas Bekman, ml-engineering, compute/accelerator and network.
version: 1
name: mi300x
description: AMD MI300X, 8 to a node in a full mesh, 400 Gb/s each
fabric: cluster
size: 8
chip: # [ML]
  flops:
    fp32: 163.4TFLOP/s
    tf32: 653.7TFLOP/s
    bf16: 1307TFLOP/s
    fp16: 1307TFLOP/s
    fp8: 2610TFLOP/s
    int8: 2610TFLOP/s
  hbm_capacity: 192GiB
  hbm_bandwidth: 5300GB/s
  kind: gpu
  matrix_units: 304 # the maker's architecture guide
  block: 18MB # 60 KB a multiprocessor, fitted for all GPUs
  compute_efficiency: 52% # from the best matmul found [ML]
  attention_efficiency: 42% # assumed
  training_efficiency: 78% # assumed from one source
  hbm_efficiency: 72% # assumed
  decode_efficiency: 71.5% # fitted
  kernel_latency: 4us # assumed
link:
  kind: xgmi
  bandwidth: 64GB/s # [ML]
  efficiency: 71.2% # fitted
  latency: 0.3us # assumed; the rest of a step is in collectives.step
node:
  chips: 8
  wiring: mesh
  links: [1] # [ML]
pcie:
  bandwidth: 63GB/s # Gen5 x16
  efficiency: 80% # assumed
  latency: 0.3us # assumed
  sockets: [4] # assumed
  cpu_efficiency: 59.5% # assumed as on the A100
  sized_for: 400Gb/s
nic: # assumed as on the H100
  count: 8
  bandwidth: 400Gb/s
network:
  kind: infiniband
collectives:
  library: nccl
  launch: 7us # fitted
  step: 0.301us # fitted
nccl:
  fill: 30us # fitted
  network_efficiency: 95% # assumed; read from one cluster
cost:
  chip_hour: 6.00 # Azure ND96is_MI300X_v5: 48.00 for 8; AWS has none
  committed_chip_hour: 4.20 # assumed: 30% off, as TPUs are
  committed_3y_chip_hour: 2.70 # assumed: 55% off, as TPUs are
  spot_chip_hour: 1.80 # assumed: 70% off, as H100 is
  purchase: 30000 # assumed
power:
  chip_idle: 150W # assumed: a fifth of its TDP
  chip_busy: 615W # assumed: 82% of its 750 W TDP, as A100 draws
  host_idle: 123W # assumed for every preset: 20% of a busy chip
  host_busy: 246W # assumed for every preset: 40%
  network_idle: 49W # assumed: four fifths of busy
  network_busy: 62W # assumed: 10% of a busy chip, for NICs and a fat tree
failures:
  mtbf: 50700h # assumed: as H100, since published rates count different things
assumed: [cost.committed_chip_hour, cost.committed_3y_chip_hour, cost.spot_chip_hour, cost.purchase,
  power.chip_idle, power.chip_busy, power.host_idle, power.host_busy, power.network_idle,
  power.network_busy, failures.mtbf]
