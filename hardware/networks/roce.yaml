# What network.kind: roce gives the keys that a system leaves out.
# [DS] "Insights into DeepSeek-V3", ISCA 2025, Table 5.
nic:
  efficiency: 96% # assumed; Ethernet, IP and UDP add 1.5% to InfiniBand's headers
  latency: 0.85us # InfiniBand's, and half of the 0.8 us more under one leaf [DS]
network:
  latency: 1us # half of the 2 us between leaves [DS]
  congestion: 8% # assumed; twice that of the networks that route adaptively
nccl:
  network_step: 3us # assumed; the same verbs as on InfiniBand, and a slower flush
  all_to_all_efficiency: 85% # assumed; as on EFA
cost: # assumed for every kind, after Wang and others, arXiv:2307.12169
  switch_port: 694
  transceiver: 199
  cable: 50
power: # likewise
  switch_port: 18W
  transceiver: 9W
