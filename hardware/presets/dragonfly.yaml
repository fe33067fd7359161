version: 1
base: torus
name: dragonfly
description: Ideal dragonfly of P chips a router, A routers a group and G groups
fabric: dragonfly
size: 2x4x9
