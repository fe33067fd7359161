version: 1
base: torus
name: mesh
description: Ideal mesh of one to six dimensions, none of which wraps
fabric: mesh
size: 4x4
