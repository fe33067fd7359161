"""No output replaces a database, or a file that the command reads, by any path or link."""

import os
import sqlite3
from contextlib import closing

import pytest

from trace_files import chakra, collective

RING = "collective all-reduce --system torus:4 --size 1MB"
LOG = """# nThread 1 nGpus 1 minBytes 1048576 maxBytes 1048576 step: 2(factor)
#  Rank  0 Group  0 Pid 1 on a device  0 [0x18] NVIDIA H100
#  Rank  1 Group  0 Pid 2 on a device  1 [0x19] NVIDIA H100
# size count type redop root time algbw busbw #wrong time algbw busbw #wrong
1048576 262144 float sum -1 100.0 10.49 10.49 0 100.0 10.49 10.49 0
"""


@pytest.fixture
def files(podsim):
    podsim.write("base.yaml", "base: torus")
    podsim.write("mine.yaml", "base: base.yaml")
    podsim.write("run.yaml", "command: collective\nop: all-reduce\nsystem: torus:4\nsize: 1MB")
    podsim.write("stack.yaml", "base: megatron")
    podsim.write("model/config.json", """{"model_type": "llama", "hidden_size": 256,
        "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 512,
        "vocab_size": 1024}""")
    podsim.write("nccl.log", LOG)
    for rank in range(2):
        podsim.write(f"set/t.{rank}.et", chakra([collective(1, 0, 1000)]))
    podsim.write("set/comm_group.json", '{"0": [0, 1]}')
    with closing(sqlite3.connect(podsim.folder / "other.db")) as other:
        other.execute("CREATE TABLE t (x)")
    return lambda: {path: path.read_bytes() for path in podsim.folder.rglob("*") if path.is_file()}


TRAIN = "train --model model/ --system h100:2 --batch 2 --seq-len 128"


@pytest.mark.parametrize("command, target", [
    (RING + " --timeline", "other.db"),
    ("report --output", "other.db"),
    ("calibrate nccl.log --system h100 --output", "other.db"),
    ("calibrate nccl.log --system h100 --output", "nccl.log"),
    ("run run.yaml --timeline", "run.yaml"),
    (RING.replace("torus", "mine.yaml") + " --timeline", "base.yaml"),
    (TRAIN + " --timeline", "model/config.json"),
    (TRAIN + " --stack stack.yaml --timeline", "stack.yaml"),
    ("replay set --system torus:2 --timeline", "set/t.1.et"),
    ("replay set/t --system torus:2 --timeline", "set/comm_group.json"),
])
def test_what_must_be_kept_is_refused_as_an_output(podsim, files, command, target):
    os.symlink(target, podsim.folder / "soft")
    os.link(podsim.folder / target, podsim.folder / "hard")
    before = files()
    for name in (target, f"set/../{target}", "soft", "hard"):
        assert "left untouched" in podsim.error(command, name)
        assert files() == before


@pytest.mark.parametrize("flags", [
    "--timeline podsim.db", "--timeline dangling", "--timeline podsim.db-journal",
    "--timeline other.db-wal", "--db other.db-journal", "--db notes", "--db run.yaml"])
def test_a_database_and_its_journal_keep_their_names(podsim, files, flags):
    os.symlink("podsim.db", podsim.folder / "dangling")
    podsim.write("notes-journal", "Monday: rain")
    before = files()
    podsim.error(RING, flags)
    assert files() == before


def test_standard_output_cannot_go_into_a_database(podsim, files):
    before = files()
    with open(podsim.folder / "other.db", "ab") as database:
        assert "standard output" in podsim.error(RING, "--csv", stdout=database)
    assert files() == before


def test_a_file_that_only_a_trial_run_reads_is_kept(podsim, files):
    podsim.run(RING.replace("torus", "mine.yaml"))
    podsim.error("report 1 --explain --output base.yaml")
    assert (podsim.folder / "base.yaml").read_text() == "base: torus"


def test_an_earlier_output_is_replaced(podsim):
    old = podsim.write("t.json", "old")
    podsim.run(RING, "--timeline t.json")
    assert "traceEvents" in old.read_text()
