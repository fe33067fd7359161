# MaxText on JAX and XLA.
# "Fitted" is to measurements/training.csv.
sequence_parallel: true
shards_optimizer: false
shards_over_cp: true
overlaps_tensor: true
overlaps_gradients: true
overlaps_pipeline: true
overlaps_context: false # it gathers the keys and values first
reorders_axes: true # mesh_axes
prunes_recomputation: true

stores_quantized: true
offload: 64GiB # assumed
runtime: 512MiB # assumed; XLA plans the rest, so nothing fragments
logit_bytes: 6 # in 16 bits, and once in fp32
logit_tile: 4GiB # assumed: num_vocab_tiling is raised as far as is needed

matmul_speed: 100% # the chips' training_efficiency takes it in
attention_speed: 159% # fitted
image_attention_speed: 76.7% # fitted; that is MaxDiffusion
expert_speed: 92.5% # fitted
vector_traffic: 1.12 # fitted
routing_traffic: 6.45 # fitted
bias_traffic: 4.45 # fitted
cast_traffic: 0.587 # fitted
launch: 0us # the step is compiled whole
interference: 68.3% # fitted
noise: 0.831% # fitted
