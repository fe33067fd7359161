# SGLang-JAX, on TPUs. XLA compiles every step whole, collectives included.
prefills_first: true
max_batch: 4096
step_tokens: 8192
reserved_output: 40% # assumed, as in SGLang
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
