# TensorRT-LLM.
prefills_first: false
max_batch: 2048
step_tokens: 8192
reserved_output: 60% # assumed: one of its policies reserves all of an answer, and the other none
overlaps_experts: false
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
routing_latency: 2.68 # fitted
kernel_latency: 1.04 # fitted
launch: 40us # assumed: an eager PyTorch operator, with its share of the Python around it
expert_launch: 1.86ms # fitted
all_reduce_latency: 7.02us # fitted
all_reduce_bandwidth: 284GB/s # fitted
all_reduce_limit: 8MiB # assumed, after the default of vLLM's custom all-reduce
dispatch_latency: 34us # what DeepEP's low-latency kernels take beyond their bytes, by its docs

before:
  2025-01: # compiled engines under a runtime in C++, whose benchmarks have no front end
    reserved_output: 100%
    host_hidden: 0%
    host_step: 0.5ms # assumed
    host_request: 3.31us # fitted
    launch: 15us # assumed
    expert_launch: 0ms
    expert_speed: 85% # assumed
    front_end: 0ms
    front_end_token: 0us
    dispatch_latency: 0us
