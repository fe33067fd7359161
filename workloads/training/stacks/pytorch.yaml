# Eager PyTorch with FSDP.
sequence_parallel: true
shards_optimizer: false
overlaps_tensor: false
overlaps_gradients: true
overlaps_pipeline: true
prunes_recomputation: true

runtime: 2GiB # assumed
fragmentation: 25% # assumed: as torchtitan
logit_bytes: 10 # in 16 bits, and twice in fp32

# "Fitted" is to measurements/training.csv.
matmul_speed: 91% # fitted
attention_speed: 58% # fitted
expert_speed: 85% # assumed
vector_traffic: 1.83 # fitted
routing_traffic: 5 # assumed: as nemo before 2025-07
routing_stall: 1ms # assumed, likewise
image_traffic: 220 # assumed: as nemo
launch: 30us # assumed
interference: 44% # fitted
noise: 0.4% # fitted
