# vLLM, on GPUs and TPUs.
prefills_first: false
max_batch: 1024
step_tokens: 8192
graph_tokens: 512 # the largest of its piecewise graphs
reserved_output: 0%
overlaps_experts: true # dual-batch overlap
pays_for_drafts: true

# "Fitted" is to measurements/serving.csv, most of it for all engines together.
host_step: 1.12ms # fitted
host_request: 16us # fitted
host_hidden: 70% # assumed
front_end: 3.96ms # fitted
front_end_token: 4us # assumed: a tokenizer's 250,000 tokens a second
handoff: 5.09ms # fitted
matmul_speed: 77% # fitted
expert_speed: 36.3% # fitted
routing_variety: 91.2% # fitted
routing_latency: 2.07 # fitted
kernel_latency: 1.04 # fitted
launch: 40us # assumed: an eager PyTorch operator, with its share of the Python around it
expert_launch: 0.5ms # fitted
all_reduce_latency: 7.02us # fitted
all_reduce_bandwidth: 284GB/s # fitted
all_reduce_limit: 8MiB # assumed, after the default of vLLM's custom all-reduce
dispatch_latency: 34us # what DeepEP's low-latency kernels take beyond their bytes, by its docs

before:
  2025-12: # asynchronous scheduling, and the JAX back end for TPUs, were not yet the rule
    host_hidden: 0%
    tpu_decode_speed: 50% # assumed from one source
