# Megatron-LM of 2021 to 2023, alone or with DeepSpeed.
# "Fitted" is to measurements/training.csv.
sequence_parallel: false
shards_optimizer: false
reduces_before_sharding: true
overlaps_tensor: false
overlaps_gradients: false
overlaps_pipeline: false
recomputes_some_layers: true # --recompute-method block
prunes_recomputation: false

runtime: 2GiB # assumed
fragmentation: 26.1% # fitted
logit_bytes: 6 # in 16 bits, and once in fp32

matmul_speed: 89.5% # fitted
attention_speed: 100% # assumed: as nemo
attention_limit: 241TFLOP/s # fitted; FlashAttention 2 is written for the A100
expert_speed: 85% # assumed
vector_traffic: 1.09 # fitted
routing_traffic: 6.45 # fitted
bias_traffic: 4.45 # fitted
cast_traffic: 0.587 # fitted
image_traffic: 207 # fitted
launch: 152us # fitted
routing_launch: 20.4us # fitted
interference: 0% # nothing overlaps
noise: 0.831% # fitted
host_noise: 3.62ms # fitted
