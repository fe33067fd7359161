# Six chips under two leaves of unequal size, with two spines and a short cut.
base: torus
fabric: graph
graph:
  chips: 6
  switches: {leaf: 2, spine: 2}
  links:
    - chip0 leaf0
    - chip1 leaf0
    - chip2 leaf0
    - chip3 leaf0
    - chip4 leaf1
    - chip5 leaf1
    - chip0 chip1 200GB/s 100ns
    - leaf0 spine0 2x
    - leaf0 spine1
    - leaf1 spine0
    - leaf1 spine1 50GB/s
