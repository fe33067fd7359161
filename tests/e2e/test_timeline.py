"""--timeline writes the Trace Event Format."""

import json
from collections import defaultdict

from pytest import approx

STEP = "train --model gpt2 --system torus:4x4 --batch 16 --micro-batch 1 --pp 4 --tp 2 --fsdp 2"


def events_in(podsim, phase):
    events = json.loads((podsim.folder / "trace.json").read_text())["traceEvents"]
    return [event for event in events if event["ph"] == phase]


def chips_in(podsim):
    return [event["args"]["name"] for event in events_in(podsim, "M") if event["name"] == "process_name"]


def test_a_step_shows_every_stage_and_agrees_with_the_statistics(podsim):
    result = podsim.one(STEP, "--timeline trace.json")
    assert result["digest"] == podsim.one(STEP, "--no-db")["digest"]
    assert len(chips_in(podsim)) == 4
    slices = events_in(podsim, "X")
    assert {"forward", "backward", "optimizer", "all-reduce", "all-gather", "send"} <= {s["name"] for s in slices}
    assert max(s["ts"] + s["dur"] for s in slices) == approx(result["time_s"] * 1e6, rel=0.01)
    assert sum(s["dur"] for s in slices if s["cat"] == "compute") == approx(4 * result["compute_s"] * 1e6)

    end_us = defaultdict(float)
    for piece in slices:
        assert piece["ts"] >= end_us[piece["tid"]] - 1e-6
        end_us[piece["tid"]] = piece["ts"] + piece["dur"]


def test_the_file_is_the_same_folded_and_across_ranks(podsim):
    podsim.run(STEP, "--timeline folded.json")
    podsim.run(STEP, "--timeline trace.json --fold off", ranks=2)
    assert (podsim.folder / "folded.json").read_bytes() == (podsim.folder / "trace.json").read_bytes()


def test_a_slow_chip_is_shown(podsim):
    podsim.run("train --model gpt2 --system torus:8 --dp 8 --fault chip5=80% --timeline trace.json")
    assert chips_in(podsim) == ["chip0", "chip5"]


def test_a_collective_is_one_slice(podsim):
    result = podsim.one("collective all-reduce --system torus:8 --size 1MiB --timeline trace.json")
    (piece,) = events_in(podsim, "X")
    assert piece["name"] == "all-reduce" and piece["dur"] == approx(result["time_s"] * 1e6)
