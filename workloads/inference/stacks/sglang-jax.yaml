# SGLang-JAX, on TPUs. XLA compiles every step whole, collectives included.
prefills_first: true
max_batch: 4096
step_tokens: 8192
reserved_output: 40% # assumed, as in SGLang
pays_for_drafts: true

# "Fitted" is to measurements/serving.csv.
host_step: 2ms # fitted
host_request: 10us # fitted
host_hidden: 70% # assumed
front_end: 10ms # fitted
handoff: 100ms # fitted
front_end_token: 4us # assumed: a tokenizer's 250,000 tokens a second
matmul_speed: 90% # fitted
expert_speed: 70% # fitted
expert_stream_speed: 100% # fitted
routing_traffic: 2 # fitted
routing_latency: 3 # fitted
routing_variety: 90% # fitted
