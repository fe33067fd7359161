# What network.kind: infiniband gives the keys that a system leaves out.
# [DS] "Insights into DeepSeek-V3", ISCA 2025, Table 5.
nic:
  efficiency: 97.5% # assumed; the headers of 4 KiB packets and their acknowledgements take the rest
  latency: 0.45us # of one switch and cable [DS]
network:
  latency: 0.45us # [DS]
  congestion: 4% # assumed; as on Slingshot
nccl:
  network_step: 2.75us # fitted
  all_to_all_efficiency: 94% # assumed from one source; read from one cluster
cost: # assumed for every kind, after Wang and others, arXiv:2307.12169
  switch_port: 694
  transceiver: 199
  cable: 50
power: # likewise
  switch_port: 18W
  transceiver: 9W
