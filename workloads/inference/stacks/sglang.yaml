# SGLang.
prefills_first: true
max_batch: 4096
step_tokens: 8192
reserved_output: 40% # assumed: its estimate falls from 70% to 10% while nothing is retracted
overlaps_experts: true # two-batch overlap
pays_for_drafts: true

# "Fitted" is to measurements/serving.csv.
host_step: 2ms # fitted
host_request: 10us # fitted
host_hidden: 70% # assumed
launch: 60us # fitted
front_end: 10ms # fitted
handoff: 100ms # fitted
front_end_token: 4us # assumed: a tokenizer's 250,000 tokens a second
matmul_speed: 90% # fitted
stream_speed: 100% # fitted
expert_speed: 70% # fitted
expert_stream_speed: 100% # fitted
routing_traffic: 2 # fitted
routing_latency: 3 # fitted
kernel_latency: 1 # fitted
routing_variety: 90% # fitted
all_reduce_latency: 6us # fitted
all_reduce_limit: 8MiB # the largest that vLLM gives its custom all-reduce by default
dispatch_latency: 34us # what the low-latency kernels of DeepEP take beyond their bytes
