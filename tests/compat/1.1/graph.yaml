base: torus
fabric: graph
graph:
  chips: 2
  switches: {leaf: 1}
  links: [chip0 leaf0, chip1 leaf0 2x 400Gb/s 500ns]
