# Three leaves of four chips.
base: torus
graph:
  chips: 12
  switches: {leaf: 3, spine: 2}
  links: [chip0 leaf0, chip1 leaf0, chip2 leaf0, chip3 leaf0, chip4 leaf1,
    chip5 leaf1, chip6 leaf1, chip7 leaf1, chip8 leaf2, chip9 leaf2,
    chip10 leaf2, chip11 leaf2, leaf0 spine0, leaf0 spine1, leaf1 spine0,
    leaf1 spine1, leaf2 spine0, leaf2 spine1]
