# What network.kind: slingshot gives the keys that a system leaves out.
nic:
  efficiency: 95% # assumed
  latency: 0.6us # assumed; the rest of a step is in nccl.network_step
network:
  latency: 0.45us # assumed; as on InfiniBand
  congestion: 4% # assumed; read from one cluster
nccl:
  network_step: 8.64us # fitted; read from one cluster
  all_to_all_efficiency: 52% # assumed from one source; read from one cluster
cost: # assumed for every kind, after Wang and others, arXiv:2307.12169
  switch_port: 694
  transceiver: 199
  cable: 50
power: # likewise
  switch_port: 18W
  transceiver: 9W
