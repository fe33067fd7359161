# AWS Trainium2: an instance is 4x4x1, and an UltraServer 4x4x4. Bandwidths are one way.
# [NE] AWS Neuron documentation, neuron-hardware/trainium2 and trn2-arch.
# [ML] Stas Bekman, ml-engineering, compute/accelerator and network.
# Its collectives are assumed to act as XLA's on a TPU.
version: 1
name: trainium2
description: AWS Trainium2, 4x4 torus of 16, and four of those in an UltraServer
fabric: torus
size: 4x4x1
max_chips: 64 # one UltraServer [NE]
slice:
  axes: 3
  shapes: [2x2x1, 4x2x1, 4x4x1, 4x4x4] # the first two are parts of an instance
  wrap_length: 4
  twists: false
chip: # [NE]
  flops:
    fp32: 181TFLOP/s
    tf32: 667TFLOP/s
    bf16: 667TFLOP/s
    fp16: 667TFLOP/s
    fp8: 1299TFLOP/s
  hbm_capacity: 96GiB
  hbm_bandwidth: 2900GB/s
  kind: systolic
  matrix_units: 8
  array_side: 128
  block: 16MB # assumed
  compute_efficiency: 85% # assumed
  attention_efficiency: 60% # assumed
  training_efficiency: 90% # assumed
  hbm_efficiency: 80% # assumed
  decode_efficiency: 50% # assumed
  kernel_latency: 3us # assumed
link:
  kind: neuronlink
  bandwidth: 128GB/s # [ML]
  axis_factors: [1, 1, 0.5] # 64 GB/s between instances [ML]
  efficiency: 85% # assumed
  latency: 1us # assumed
node:
  chips: 16 # [NE]
pcie:
  bandwidth: 32GB/s # assumed
nic:
  count: 16
  bandwidth: 200Gb/s # 3,200 Gb/s of EFA an instance [NE]
  efficiency: 90% # assumed
  latency: 5us # assumed
network:
  latency: 1us # assumed
collectives: # assumed as on TPU7x
  library: xla
  launch: 11us
  step: 0.25us
  reduce_traffic: 3
cost:
  chip_hour: 2.235 # AWS rents it in reserved blocks
power:
  chip_idle: 100W # assumed: a fifth of its TDP
  chip_busy: 410W # assumed: 82% of a guessed 500 W TDP, as A100 draws
  host_idle: 82W # assumed for every preset: 20% of a busy chip
  host_busy: 164W # assumed for every preset: 40%
  network_idle: 16W # assumed: four fifths of busy
  network_busy: 20W # assumed: 5% of a busy chip, for NICs and switches
failures:
  mtbf: 50700h # assumed: as H100, since published rates count different things
assumed: [power.chip_idle, power.chip_busy, power.host_idle, power.host_busy, power.network_idle,
  power.network_busy, failures.mtbf]
