# torchtitan: compiled PyTorch with FSDP2.
# "Fitted" is to measurements/training.csv.
sequence_parallel: true
shards_optimizer: false
shards_over_cp: true
overlaps_tensor: true # async TP
overlaps_gradients: true
overlaps_pipeline: true
prunes_recomputation: true
selective_matmuls: 33% # every other matmul: k and one of the MLP's two, in Llama 3
fp32_gradients: true
fp32_reduction: true
stores_quantized: true

runtime: 2GiB # assumed
fragmentation: 25% # fitted
logit_bytes: 10 # in 16 bits, and twice in fp32

matmul_speed: 91% # fitted
attention_speed: 60% # fitted
expert_speed: 70% # assumed
vector_traffic: 1.2 # fitted
routing_traffic: 5 # assumed: as nemo before 2025-07
routing_stall: 1ms # assumed, likewise
cast_traffic: 2 # fitted
image_traffic: 220 # assumed: as nemo
launch: 30us # assumed
interference: 30% # fitted
noise: 0.8% # fitted
