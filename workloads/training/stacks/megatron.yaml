# Megatron-LM of 2021 to 2023.
sequence_parallel: false
shards_optimizer: false
overlaps_tensor: false
overlaps_gradients: false
overlaps_pipeline: false
prunes_recomputation: false

runtime: 2GiB # assumed
fragmentation: 25% # fitted
logit_bytes: 6 # in 16 bits, and once in fp32

# "Fitted" is to measurements/training.csv.
matmul_speed: 92% # fitted
attention_speed: 78% # fitted
expert_speed: 85% # assumed
vector_traffic: 0.95 # fitted
routing_traffic: 5 # assumed: as nemo before 2025-07
routing_stall: 1ms # assumed, likewise
image_traffic: 220 # assumed: as nemo
launch: 127us # fitted
interference: 0% # nothing overlaps
noise: 1.2% # fitted
