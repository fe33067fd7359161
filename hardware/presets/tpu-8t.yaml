# Announced and not yet on sale: every figure may change, and no price is public.
# [JX] JAX, jax/_src/tpu_info.py
# [HC] Google at Hot Chips 2026, as shef/booksim2 reads it in doc/systems
# What is not given here is assumed to be as in tpu-v7x.yaml, its power too.
version: 1
base: tpu-v7x
name: tpu-8t
description: Google TPU 8t (announced), 3D torus of optically switched cubes
announced: true
max_chips: 9600 # [HC]
slice:
  names: []
  cores_per_chip: 1 # assumed
  devices_per_chip: 1 # assumed
chip: # [JX]
  flops:
    bf16: 996.1TFLOP/s
    fp8: 5976.9TFLOP/s
    fp4: 12600TFLOP/s # Google's announcement
  hbm_capacity: 231GB
  hbm_bandwidth: 6400GB/s
  matrix_units: 2 # assumed
  decode_efficiency: 45% # assumed, as on v6e
link:
  bandwidth: 200GB/s # [HC]
nic:
  bandwidth: 800Gb/s # 400 Gb/s a chip: Virgo has up to four times TPU7x's
cost:
  chip_hour: none
  committed_chip_hour: none
  committed_3y_chip_hour: none
  purchase: none
assumed: [power.chip_idle, power.chip_busy, power.host_idle, power.host_busy, power.network_idle,
  power.network_busy, failures.mtbf]
