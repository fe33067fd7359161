# Eager PyTorch: FSDP, or a framework such as nanotron.
# "Fitted" is to measurements/training.csv.
sequence_parallel: true
shards_optimizer: false
reduces_before_sharding: true
overlaps_tensor: false
overlaps_gradients: true
overlaps_pipeline: true
balances_stages: true
prunes_recomputation: true

runtime: 2GiB # assumed
fragmentation: 26.1% # fitted
logit_bytes: 10 # in 16 bits, and twice in fp32

matmul_speed: 89.5% # fitted
attention_speed: 100% # assumed: as nemo
attention_limit: 241TFLOP/s # fitted; FlashAttention 2 is written for the A100
expert_speed: 85% # assumed
vector_traffic: 1.74 # fitted
routing_traffic: 6.45 # fitted
bias_traffic: 4.45 # fitted
cast_traffic: 0.587 # fitted
image_traffic: 207 # fitted
launch: 152us # fitted
routing_launch: 20.4us # fitted
interference: 68.3% # fitted
noise: 0.831% # fitted
host_noise: 3.62ms # fitted
