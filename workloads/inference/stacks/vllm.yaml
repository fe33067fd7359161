# vLLM, on GPUs and TPUs.
prefills_first: false
max_batch: 1024
step_tokens: 8192
graph_tokens: 512 # the largest of its piecewise graphs
reserved_output: 0%
overlaps_experts: true # dual-batch overlap
pays_for_drafts: true

# "Fitted" is to measurements/serving.csv.
host_step: 1.54ms # fitted
host_request: 20us # assumed
host_hidden: 70% # assumed
launch: 60us # assumed
front_end: 2.83ms # fitted
handoff: 102ms # fitted
front_end_token: 4us # assumed: a tokenizer's 250,000 tokens a second
matmul_speed: 68.6% # fitted
stream_speed: 115% # fitted
expert_speed: 60.5% # fitted
expert_stream_speed: 73.8% # fitted
routing_traffic: 2.14 # fitted
routing_latency: 2.12 # fitted
kernel_latency: 0.841 # fitted
routing_variety: 77.1% # fitted
all_reduce_latency: 4.83us # fitted
all_reduce_bandwidth: 300GB/s # fitted
all_reduce_limit: 8MiB # the largest that vLLM gives its custom all-reduce by default
dispatch_latency: 34us # what the low-latency kernels of DeepEP take beyond their bytes

before:
  2025-12: # asynchronous scheduling, and the JAX back end for TPUs, were not yet the rule
    host_hidden: 0%
    host_step: 2.2ms # fitted
    host_request: 11.5us # fitted
    launch: 77.5us # fitted
    tpu_decode_speed: 50% # assumed from one source
