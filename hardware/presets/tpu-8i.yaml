# Announced and not yet on sale: every figure may change, and no price is public.
# [JX] JAX, jax/_src/tpu_info.py
# [HC] Google at Hot Chips 2026, as shef/booksim2 reads it in doc/systems
# What is not given here is assumed to be as in tpu-8t.yaml.
version: 1
base: tpu-8t
name: tpu-8i
description: Google TPU 8i (announced), Boardfly of trays, groups and optical switches
fabric: boardfly # [HC]
size: 4
max_chips: 1024 # of 1,152, the rest being spares [HC]
chip: # [JX]
  flops:
    bf16: 1101TFLOP/s
    fp8: 8808TFLOP/s
    fp4: 10100TFLOP/s # Google's announcement
  hbm_capacity: 309GB
  hbm_bandwidth: 8600GB/s
