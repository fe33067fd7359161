# Two pods of four nodes, with two rails.
base: h100
node: {chips: 2}
nic: {count: 2}
graph:
  nodes: 8
  switches: {spine: 4, leaf: 8, core: 2}
  links: [nic0 leaf0, nic1 leaf1, nic2 leaf0, nic3 leaf1, nic4 leaf2,
    nic5 leaf3, nic6 leaf2, nic7 leaf3, nic8 leaf4, nic9 leaf5,
    nic10 leaf4, nic11 leaf5, nic12 leaf6, nic13 leaf7, nic14 leaf6,
    nic15 leaf7, leaf0 spine0, leaf0 spine1, leaf1 spine0, leaf1 spine1,
    leaf2 spine0, leaf2 spine1, leaf3 spine0, leaf3 spine1, leaf4 spine2,
    leaf4 spine3, leaf5 spine2, leaf5 spine3, leaf6 spine2, leaf6 spine3,
    leaf7 spine2, leaf7 spine3, spine0 core0 2x, spine1 core1 2x, spine2 core0 2x,
    spine3 core1 2x]
