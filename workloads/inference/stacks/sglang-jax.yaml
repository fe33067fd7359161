# SGLang-JAX, on TPUs. XLA compiles every step whole, collectives included.
prefills_first: true
max_batch: 4096
step_tokens: 8192
reserved_output: 40% # assumed, as in SGLang
pays_for_drafts: true

# "Fitted" is to measurements/serving.csv, most of it for all engines together.
host_step: 1.04ms # fitted
host_request: 15.9us # fitted
host_hidden: 70% # assumed
front_end: 3.39ms # fitted
front_end_token: 4us # assumed: a tokenizer's 250,000 tokens a second
handoff: 14.2ms # fitted
matmul_speed: 76.9% # fitted
expert_speed: 37.8% # fitted
expert_stream_speed: 79.8% # fitted
routing_variety: 64.6% # fitted
routing_traffic: 0.5 # fitted
routing_latency: 2.78 # fitted
