# Builds podsim without root. docs/install.md has the commands.
name: podsim
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - make
  - pkg-config
  - openmpi
  - libevent
  - libsqlite
  - jansson
  - yaml
  - zlib
  - libmagic
  - protobuf-c
  - yajl
  - expat
  - python
