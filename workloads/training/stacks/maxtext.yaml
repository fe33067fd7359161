# MaxText on JAX and XLA.
sequence_parallel: true
shards_optimizer: false
overlaps_tensor: true
overlaps_gradients: true
overlaps_pipeline: true
prunes_recomputation: true
shards_over_cp: true
overlaps_context: false # it gathers the keys and values first
stores_quantized: true

offload: 64GiB # assumed
runtime: 512MiB # assumed; XLA plans the rest, so nothing fragments
logit_bytes: 6 # in 16 bits, and once in fp32
logit_tile: 4GiB # assumed: num_vocab_tiling is raised as far as is needed

# "Fitted" is to measurements/training.csv.
matmul_speed: 100% # the chips' training_efficiency takes it in
attention_speed: 108% # fitted
expert_speed: 73% # fitted
vector_traffic: 0.90 # fitted
routing_traffic: 4.9 # assumed: as nemo
cast_traffic: 1 # fitted
launch: 0us # the step is compiled whole
interference: 53% # fitted
noise: 2.2% # fitted
