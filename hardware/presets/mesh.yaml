version: 1
base: torus
name: mesh
description: Ideal mesh of one to three dimensions, none of which wraps
fabric: mesh
size: 4x4
