version: 1
base: torus
name: switch
description: Ideal non-blocking switch with one link to each chip
fabric: switch
size: 16
