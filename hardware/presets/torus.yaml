# No overheads and free reductions, so that closed forms hold exactly.
version: 1
name: torus
description: Ideal torus of one to six dimensions, all of which wrap
fabric: torus
size: 4x4x4
chip:
  flops:
    fp32: 100TFLOP/s
    tf32: 100TFLOP/s
    bf16: 100TFLOP/s
    fp16: 100TFLOP/s
    fp8: 100TFLOP/s
    int8: 100TFLOP/s
    fp4: 100TFLOP/s
  hbm_capacity: 100GiB
  hbm_bandwidth: 1TB/s
link:
  kind: link
  bandwidth: 100GB/s
  latency: 1us
# Round figures, so that bills have closed forms too. Its chips never fail.
cost:
  chip_hour: 1
power:
  chip_idle: 100W
  chip_busy: 300W
  pue: 1
assumed: [cost.chip_hour, power.chip_idle, power.chip_busy, power.pue]
