# torchtitan: compiled PyTorch with FSDP2.
# "Fitted" is to measurements/training.csv.
sequence_parallel: true
shards_optimizer: false
shards_over_cp: true
overlaps_tensor: true # async TP
overlaps_gradients: true
overlaps_pipeline: true
has_zero_bubble: true # the schedules of torch.distributed.pipelining
has_etp: true
prunes_recomputation: true
keeps_attention: true
selective_matmuls: 50% # it saves every other matmul

fp32_gradients: true
fp32_reduction: true
stores_quantized: true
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
launch: 30us # assumed
routing_launch: 20.4us # fitted
interference: 68.3% # fitted
noise: 0.831% # fitted
host_noise: 3.62ms # fitted
