"""Includes run one way through the layers, and MPI and SQLite each stay behind one door."""

import re

from harness import ROOT

LAYERS = ["base", "sim", "hardware", "topology", "collectives", "workloads", "traces", "run",
          "analysis", "web", "api", "cli"]


def includes():
    for layer in LAYERS:
        for path in (ROOT / layer).rglob("*.[ch]"):
            for header in re.findall(r'^#include ([<"].*)[>"]', path.read_text(), re.MULTILINE):
                yield path.relative_to(ROOT), header


def test_a_layer_includes_only_from_those_below_it():
    assert [(str(path), header) for path, header in includes() if header[0] == '"'
            and header[1:].split("/")[0] not in LAYERS[:LAYERS.index(path.parts[0]) + 1]] == []


def test_one_file_knows_mpi():
    assert [str(path) for path, header in includes() if header == "<mpi.h"] == ["sim/ranks.c"]


def test_only_the_store_knows_sqlite():
    assert {path.parts[0] for path, header in includes() if header == "<sqlite3.h"} == {"run"}
